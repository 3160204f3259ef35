"""The second check: is each step right, given the cell's own weights before it?

Rounding cannot build up here, so this stays sharp where trajectories part, and it finds the very
place where a mistake begins.
"""

from itertools import islice

import numpy as np

from tribench.agreement.findings import Fault, Finding, mismatch, ratio
from tribench.agreement.reference import Precision, Reference
from tribench.agreement.trajectory import DIVERGED, RESOLVED, largest, length
from tribench.interface import Array
from tribench.workers.messages import Trace

PLACES = ("forward pass", "loss", "gradient", "update")
PROBES = 6
BLUNT = 0.05  # a comparison that allows more than this, relative, tests nothing


class Stepwise:
    def __init__(self, reference: Reference, precision: Precision, trace: Trace) -> None:
        self.reference, self.precision, self.trace = reference, precision, trace
        names = reference.workload.weights
        self.rules = {name: reference.task.optimizer(reference.settings) for name in names}
        self.tested: set[str] = set()
        self.errors: list[float] = []

    def judge(self) -> Finding:
        """Raises the first `Fault`."""
        first_loss = self.reference.diagnose(self.trace.weights[0], 0).loss
        overflow = float(np.finfo(self.reference.workload.dtype).max) ** 0.5
        ceiling = min(DIVERGED**4 * float(first_loss), overflow)
        for step in range(len(self.trace.losses)):
            self.errors.append(0.0)
            loss = self._check_step(step, ceiling)
            if not loss <= ceiling:
                break
        finding = Finding("agrees", None, max(self.errors), "step by step", self.errors)
        if not loss <= min(DIVERGED * first_loss, ceiling):
            finding.reason = (
                f"training diverges, in the reference too: the loss goes from {first_loss:.3g} to "
                f"{loss:.3g} by step {step}; lower the learning_rate"
            )
        elif untested := [place for place in PLACES if place not in self.tested]:
            finding.reason = f"nothing to test: the {untested[0]} is zero, or is lost in rounding"
        finding.verdict = "inconclusive" if finding.reason else "agrees"
        return finding

    def _check_step(self, step: int, ceiling: float) -> Array:
        weights, got = self.trace.weights[step], self.trace.diagnoses[step]
        weights = {name: weights[name] for name in self.rules}
        exact = self.reference.diagnose(weights, step)
        if not exact.loss <= ceiling:
            return exact.loss
        # How far rounding alone can move each result is measured on the reference.
        disturbed = self.reference.disturbed(weights, step, self.precision.arithmetic)
        probes = list(islice(disturbed, PROBES))
        if self.precision.shrinkage:
            probes.append(self.reference.shrunk(weights, step, self.precision.shrinkage))

        noise = _noise([probe.predictions for probe in probes], exact.predictions)
        self._compare("forward pass", "predictions", got.predictions, exact.predictions, noise)
        noise = _noise([probe.loss for probe in probes], exact.loss)
        self._compare("loss", "loss", got.loss, exact.loss, noise)
        self._compare(
            "loss", "the step's loss", self.trace.losses[step], exact.loss, noise, "batch"
        )
        doubts = {}
        for name in self.rules:
            expected = exact.gradients[name]
            doubts[name] = _noise([probe.gradients[name] for probe in probes], expected)
            self._compare("gradient", name, got.gradients[name], expected, doubts[name])

        after = self.trace.weights[step + 1]
        for name in after.keys() - self.rules.keys():
            if not np.array_equal(after[name], self.trace.weights[0][name]):
                raise Fault("update", name, step, "trains, but is no weight of the model", "extra")
        for name, rule in self.rules.items():
            # From the cell's own gradients, since Adam makes much of the rounding in tiny ones.
            expected = rule.update(got.gradients[name].astype(float))
            stored = self.precision.storage * np.maximum(abs(weights[name]), abs(after[name]))
            moved = after[name].astype(float) - weights[name]
            self._compare("update", name, moved, expected, rule.doubt(doubts[name]) + stored)
        return exact.loss

    def _compare(
        self,
        place: str,
        tensor: str,
        got: Array,
        expected: Array,
        noise: Array | float,
        kind: str = "",
    ) -> None:
        scale, error = largest(expected), np.abs(got - expected)
        # Frameworks flush numbers that are too small to be normal.
        flushed = RESOLVED * float(np.finfo(self.reference.workload.dtype).tiny)
        allowed = self.precision.tolerance * scale + noise + flushed
        if not np.all(error <= allowed) or not np.isfinite(got).all():
            step = len(self.errors) - 1
            raise mismatch(place, tensor, step, got, expected, error / allowed, kind)
        sharp = np.broadcast_to(allowed <= BLUNT * scale, np.shape(error))
        if sharp.any():
            self.tested.add(place)
            self.errors[-1] = max(self.errors[-1], ratio(length(error[sharp]), length(expected)))


def _noise(probes: list[Array], exact: Array) -> float:
    return 2 * max(largest(probe - exact) for probe in probes)
