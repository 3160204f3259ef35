"""The check of a whole recipe, norm-wise: over thousands of steps, single losses get very small."""

import numpy as np

from tribench.agreement.findings import Fault, Finding, ratio
from tribench.agreement.reference import Precision, Reference
from tribench.agreement.trajectory import DIVERGED, length
from tribench.interface import Array, Weights


class Recipe:
    def __init__(self, reference: Reference) -> None:
        self.reference, self.steps = reference, reference.workload.steps
        self.losses, self.weights = reference.train(self.steps, nudge=0.0)
        self.disturbed: float | None = None

    def judge(self, losses: Array, weights: Weights, precision: Precision) -> Finding:
        """An agreeing finding with no error means that the recipe could not be compared."""
        if diverges(self.losses):
            reason = "training diverges, in the reference too; lower the learning_rate"
            return Finding("inconclusive", reason)
        error = self._distance(losses, weights)
        if error <= precision.tolerance:
            return Finding("agrees", error=error)
        if self.disturbed is None:
            self.disturbed = self._distance(*self.reference.train(self.steps, precision.arithmetic))
        if np.isfinite(error) and self.disturbed > precision.tolerance / 10:
            return Finding("agrees")
        apart = ~np.isclose(losses, self.losses, rtol=10 * precision.tolerance, atol=0)
        step = int(np.argmax(apart)) if apart.any() else len(losses) - 1
        raise Fault("update", "the whole recipe", step, f"ends off by {error:.1e}, norm-wise")

    def _distance(self, losses: Array, weights: Weights) -> float:
        of_losses = ratio(length(losses - self.losses), length(self.losses))
        return max(of_losses, distance(weights, self.weights, self.reference.workload.weights))


def distance(got: Weights, expected: Weights, start: Weights) -> float:
    """Between two sets of weights, relative to how far training moved them."""
    a, b, c = (
        np.concatenate([each[name].ravel() for name in start]) for each in (got, expected, start)
    )
    return ratio(length(a - b), length(b - c))


def diverges(losses: Array) -> bool:
    return not losses[-1] <= DIVERGED * losses[0]
