"""The check of a whole recipe, norm-wise: over thousands of steps, single losses get very small."""

from functools import cached_property

import numpy as np

from tribench.agreement.findings import Fault, Finding
from tribench.agreement.precision import Precision, distance, diverges, length, ratio
from tribench.agreement.runs import ReferenceRuns
from tribench.workers.messages import Progress


class Recipe:
    def __init__(self, runs: ReferenceRuns, is_convex: bool) -> None:
        self.runs, self.steps, self.is_convex = runs, runs.workload.steps, is_convex
        self.disturbed: float | None = None

    @cached_property
    def exact(self) -> Progress:
        return self.runs.train(self.steps)

    def judge(self, trained: Progress, precision: Precision) -> Finding | None:
        """None where rounding alone parts the trajectories, so that single steps must be judged."""
        if diverges(self.exact.losses):
            reason = "training diverges, in the reference too; lower the learning_rate"
            return Finding("inconclusive", reason)
        error = self._distance(trained)
        if error <= precision.tolerance:
            return Finding("agrees", error=error, steps=self.steps)
        if self.disturbed is None:
            self.disturbed = self._distance(self.runs.train(self.steps, precision.arithmetic))
        # On a convex problem rounding adds up, but nothing amplifies it.
        most = precision.tolerance + 3 * self.disturbed if self.is_convex else np.inf
        if error < most and self.disturbed > precision.tolerance / 10:
            return None
        apart = ~np.isclose(trained.losses, self.exact.losses, 10 * precision.tolerance, atol=0)
        step = int(np.argmax(apart)) if apart.any() else self.steps - 1
        raise Fault("update", "the whole recipe", step, f"ends off by {error:.1e}, norm-wise")

    def _distance(self, trained: Progress) -> float:
        of_losses = ratio(length(trained.losses - self.exact.losses), length(self.exact.losses))
        start = self.runs.workload.weights
        return max(of_losses, distance(trained.weights, self.exact.weights, start))
