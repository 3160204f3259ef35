"""A GRU over eight time steps, with Adam."""

from collections.abc import Mapping
from typing import Any

import numpy as np

ORIGINAL = "in_torch.py"
SETTINGS = {"batch_size": 32, "epochs": 10, "learning_rate": 3e-3}


def data(settings: Mapping[str, Any]) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(0)
    x = rng.normal(size=(1024, 8, 3))
    return x, x[:, -4:, 0].sum(axis=1, keepdims=True)
