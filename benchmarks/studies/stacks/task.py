"""Random stacks of every kind of layer that is paired without a map. All three files are right.

tribench check benchmarks/studies/stacks --set seed=0,1,2,3,4
"""

from typing import Any

import numpy as np
from drawing import SYMBOLS, draw

ORIGINAL = "in_torch.py"
SETTINGS = {"batch_size": 6, "epochs": 3, "depth": 6}
ACCEPTED = {"running variance": 0.1}


def data(settings: dict[str, Any]) -> tuple[np.ndarray, np.ndarray]:
    stack, rng = draw(settings), np.random.default_rng(settings["seed"])
    x: np.ndarray = rng.normal(size=(24, *stack.row_shape))
    if stack.layers[0].kind == "embedding":
        x = rng.integers(0, SYMBOLS, x.shape)
    return x, rng.integers(0, 3, 24) if stack.classifies else rng.normal(size=(24, 3))
