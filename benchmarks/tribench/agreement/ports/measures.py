"""How far two float64 results may be apart, and how that is measured."""

import numpy as np

from tribench.agreement.precision import length, ratio
from tribench.interface import Array

# Keras and Flax hold some constants, and Flax attention's softmax, in float32: 1e-7 at best.
VALUES = 1e-6
DERIVED = 1e-5  # for gradients and updates, in which several such errors meet
AMPLIFIED = 100  # times a difference in the forward pass, that it may grow by in what follows


def apart(got: Array | float, expected: Array | float, least_scale: float = 0.0) -> float:
    """Norm-wise, relative to the larger of the two."""
    got, expected = np.asarray(got, float), np.asarray(expected, float)
    if got.shape != expected.shape:
        return np.inf
    return ratio(length(got - expected), max(length(got), length(expected), least_scale))


def common_factor(got: Array, expected: Array) -> float | None:
    """The number by which the one is the other multiplied, if there is one."""
    if got.shape != expected.shape or not expected.any():
        return None
    factor = float(np.vdot(got, expected) / np.vdot(expected, expected))
    return factor if abs(factor - 1) > 1e-3 and apart(got, factor * expected) < 1e-4 else None
