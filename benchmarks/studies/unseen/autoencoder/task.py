"""An autoencoder with RMS normalisation, on small batches, with Adagrad."""

from collections.abc import Mapping
from typing import Any

import numpy as np

ORIGINAL = "in_torch.py"
SETTINGS = {"batch_size": 16, "epochs": 5, "learning_rate": 0.05}


def data(settings: Mapping[str, Any]) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(0)
    x = rng.normal(size=(1024, 8)) @ rng.normal(0, 0.3, (8, 48))
    return x, x
