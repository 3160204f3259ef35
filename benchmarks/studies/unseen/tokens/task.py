"""The mean of sixteen embeddings and a dense layer, with AdamW."""

from collections.abc import Mapping
from typing import Any

import numpy as np

ORIGINAL = "in_torch.py"
SETTINGS = {"batch_size": 64, "epochs": 10, "learning_rate": 0.01}


def data(settings: Mapping[str, Any]) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(0)
    x = rng.integers(0, 300, (2048, 16))
    return x, (x < 150).sum(axis=1) // 6
