"""A narrow MLP with layer normalisation, on large batches, with Adam."""

from collections.abc import Mapping
from typing import Any

import numpy as np

ORIGINAL = "in_torch.py"
SETTINGS = {"batch_size": 512, "epochs": 20, "learning_rate": 3e-3}


def data(settings: Mapping[str, Any]) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(0)
    x = rng.normal(size=(4096, 6))
    return x, np.sin(x[:, :1]) * x[:, 1:2]
