"""A wide MLP with batch normalisation, with SGD and momentum."""

from collections.abc import Mapping
from typing import Any

import numpy as np

ORIGINAL = "in_torch.py"
SETTINGS = {"batch_size": 128, "epochs": 10, "learning_rate": 0.02}
ACCEPTED = {"running variance": 0.02}  # PyTorch divides by n - 1


def data(settings: Mapping[str, Any]) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(0)
    x = rng.normal(size=(2048, 64))
    return x, x[:, :10].argmax(axis=1)
