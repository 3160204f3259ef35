"""Softmax regression on all the rows at once, with plain SGD."""

from collections.abc import Mapping
from typing import Any

import numpy as np

ORIGINAL = "in_torch.py"
SETTINGS = {"epochs": 300, "learning_rate": 0.5}


def data(settings: Mapping[str, Any]) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(0)
    x = rng.normal(size=(600, 30))
    return x, x[:, :5].argmax(axis=1)
