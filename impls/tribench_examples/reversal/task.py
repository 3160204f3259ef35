"""Read a sequence of symbols, and write it backwards."""

from collections.abc import Mapping
from typing import Any

import numpy as np

ORIGINAL = "in_torch.py"
SETTINGS = {
    "batch_size": 32,
    "epochs": 5,
    "learning_rate": 3e-3,
    "weight_decay": 0.01,
    "symbols": 12,
    "length": 8,
    "width": 32,
    "heads": 4,
}


def data(settings: Mapping[str, Any]) -> tuple[np.ndarray, np.ndarray]:
    sequences = np.random.default_rng(0).integers(
        0, settings["symbols"], (1024, settings["length"])
    )
    return sequences, sequences[:, ::-1]
