"""How finely a dtype can follow the reference, and how differences are measured."""

from dataclasses import dataclass

import numpy as np

from tribench.interface import Array, Process, Weights

RESOLVED = 100  # roundings that a tensor must move by, for its movement to be evidence
DIVERGED = 100  # times the first loss


@dataclass(frozen=True)
class Precision:
    tolerance: float  # relative: a thousand roundings in float32, half a million in float64
    arithmetic: float  # the spacing of the numbers that are multiplied
    storage: float  # and of those that are stored
    shrinkage: float = 0.0  # of every product alike, where operands are cut off and not rounded

    @classmethod
    def of(cls, process: Process) -> "Precision":
        spacing = float(np.finfo(process.dtype).eps)
        tolerance = tolerance_for(process.dtype, process.tf32)
        if process.tf32:  # ten bits in a product's operands; their sum stays float32
            return cls(tolerance, 2.0**-14, spacing, 2.0**-10)
        return cls(tolerance, spacing, spacing)


def tolerance_for(dtype: str, tf32: bool) -> float:
    return 1e-2 if tf32 else 1e-4 if dtype == "float32" else 1e-10


def largest(values: Array) -> float:
    return float(np.abs(values).max())


def length(values: Array) -> float:
    return float(np.linalg.norm(values))


def ratio(error: float, scale: float) -> float:
    """A relative error, where zero matches only zero and NaN matches nothing."""
    if not np.isfinite(error):
        return np.inf
    return float(error / scale) if scale > 0 else np.inf if error else 0.0


def relative(got: Array, expected: Array) -> float:
    return ratio(largest(got - expected), largest(expected))


def distance(got: Weights, expected: Weights, start: Weights) -> float:
    """Between two sets of weights, relative to how far training moved them."""
    a, b, c = (
        np.concatenate([each[name].ravel() for name in start]) for each in (got, expected, start)
    )
    return ratio(length(a - b), length(b - c))


def diverges(losses: Array) -> bool:
    return not losses[-1] <= DIVERGED * losses[0]
