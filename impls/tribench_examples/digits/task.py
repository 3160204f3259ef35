"""Tell the ten digits apart, in small and noisy pictures."""

from collections.abc import Mapping
from typing import Any

import numpy as np

ORIGINAL = "in_torch.py"
SETTINGS = {"batch_size": 32, "epochs": 5, "learning_rate": 3e-3, "dropout": 0.2, "rows": 1024}

# PyTorch's running variance divides by n - 1 and the others' by n, and no argument changes that.
ACCEPTED = {"running variance": 0.01}

FONT = """
###  #  ### ### # # ### ### ### ### ###
# # ##    #   # # # #   #     # # # # #
# #  #  ### ### ### ### ###  #  ### ###
# #  #  #     #   #   # # #  #  # #   #
### ### ### ###   # ### ###  #  ### ###
"""


def data(settings: Mapping[str, Any]) -> tuple[np.ndarray, np.ndarray]:
    """Pictures of (rows, 8, 8, 1), each with a digit somewhere in it; and which digit that is."""
    ink = np.array([[sign == "#" for sign in line] for line in FONT.strip("\n").splitlines()])
    rng = np.random.default_rng(0)
    labels = rng.integers(0, 10, settings["rows"])
    pictures = rng.normal(0, 0.2, (len(labels), 8, 8, 1))
    for picture, digit in zip(pictures, labels, strict=True):
        top, left = rng.integers(0, 4), rng.integers(0, 6)
        picture[top : top + 5, left : left + 3, 0] += ink[:, 4 * digit : 4 * digit + 3]
    return pictures, labels
