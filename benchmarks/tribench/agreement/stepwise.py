"""The second check: is each step right, given the cell's own weights before it?

Rounding cannot build up here, so this stays sharp where trajectories part, and it finds the very
place where a mistake begins.
"""

from collections.abc import Callable
from copy import copy
from itertools import islice

import numpy as np

from tribench.agreement import causes
from tribench.agreement.findings import Fault, Finding, mismatch, require_form
from tribench.agreement.precision import DIVERGED, RESOLVED, Precision, largest, length, ratio
from tribench.agreement.runs import Evaluation, ReferenceRuns
from tribench.interface import Array, Weights
from tribench.terms import Place, Symptom
from tribench.workers.messages import Diagnosis, Progress

PLACES: tuple[Place, ...] = ("forward pass", "loss", "gradient", "update")
PROBES = 6
TOO_LOOSE = 0.05  # a comparison that allows more than this, relative, tests nothing

Diagnose = Callable[[Weights, int], Diagnosis]  # the cell, at these weights, on this step's batch


class Stepwise:
    """Takes the cell's steps in order. Its methods raise the first `Fault`."""

    def __init__(
        self, runs: ReferenceRuns, precision: Precision, diagnose: Diagnose, start: Weights
    ) -> None:
        self.runs, self.precision, self.diagnose = runs, precision, diagnose
        self.start = self.weights = start
        self.rules = {name: runs.reference.update_rule() for name in runs.workload.weights}
        self.tested: set[Place] = set()
        self.errors: list[float] = []
        self.step = 0
        self.gradients: Weights = {}  # of the step before
        self.noise: dict[str, float] = {}  # in the loss and each gradient, when last measured
        self.cancellation: dict[str, float] = {}  # more noise, in a run that is followed far

        self.first_loss = self.loss = float(runs.gradients(self._own(start), 0)[0])
        overflow = float(np.finfo(runs.workload.dtype).max) ** 0.5
        self.ceiling = min(DIVERGED**4 * self.first_loss, overflow)

    @property
    def overflowed(self) -> bool:
        return not self.loss <= self.ceiling

    def judge(self, taken: Progress, quickly: bool = False) -> None:
        """One more step. Quickly: by its loss and update alone, unless one of them looks wrong."""
        if self.overflowed:
            return
        self.errors.append(0.0)
        require_losses(taken, self.step, 1, self.runs.workload.dtype)
        require_form("update", self.step, taken.weights, self._own(self.start), self._dtype)
        for name in taken.weights.keys() - self.rules.keys():
            if not np.array_equal(taken.weights[name], self.start.get(name, taken.weights[name])):
                what = "trains, but is no weight of the model"
                raise Fault("update", name, self.step, what, "extra")
        if not (quickly and self.noise and self._is_plainly_right(taken)):
            self._judge_thoroughly(taken)
        if quickly and self.step == 0:
            # Near the optimum a gradient is a small difference of sums as large as the first one.
            roundings = 4 * self.runs.workload.batch_size**0.5 * self.precision.arithmetic
            self.cancellation = {n: roundings * largest(g) for n, g in self.gradients.items()}
        self.weights, self.step = taken.weights, self.step + 1

    def judge_without_update(self, step: int, before: Weights, taken: Progress) -> None:
        """A step whose earlier steps, and so the optimiser's state, are not known."""
        self.errors.append(0.0)
        self.step, self.weights = step, before
        require_losses(taken, step, 1, self._dtype)
        self._judge_gradients(self.runs.evaluate(self._own(before), step), taken)
        if all(np.array_equal(taken.weights[name], before[name]) for name in self.rules):
            moves = [copy(self.rules[name]).update(g) for name, g in self.gradients.items()]
            if max(map(largest, moves)) > RESOLVED * self.precision.storage * self._size(before):
                raise Fault("update", "the weights", step, "zero")

    def finding(self) -> Finding:
        errors, steps = self.errors, len(self.errors)
        finding = Finding("agrees", None, max(errors), "step by step", errors, steps)
        if not self.loss <= min(DIVERGED * self.first_loss, self.ceiling):
            finding.reason = (
                f"training diverges, in the reference too: the loss goes from "
                f"{self.first_loss:.3g} to {self.loss:.3g} by step {steps - 1}; "
                "lower the learning_rate"
            )
        elif untested := [place for place in PLACES if place not in self.tested]:
            finding.reason = f"nothing to test: the {untested[0]} is zero, or is lost in rounding"
        finding.verdict = "inconclusive" if finding.reason else "agrees"
        return finding

    @property
    def _dtype(self) -> str:
        return self.runs.workload.dtype

    def _own(self, weights: Weights) -> Weights:
        """Without any that the reference does not have."""
        return {name: weights[name] for name in self.rules}

    def _size(self, weights: Weights) -> float:
        return max(map(largest, self._own(weights).values()))

    def _is_plainly_right(self, taken: Progress) -> bool:
        """Within the noise that was last measured, which spares the probes and the diagnosis."""
        loss, gradients = self.runs.gradients(self._own(self.weights), self.step)
        rules = {name: copy(rule) for name, rule in self.rules.items()}
        if not loss <= self.ceiling:
            return False
        try:
            self._compare("loss", "the step's loss", taken.losses[0], loss, self.noise[" loss"])
            self._judge_update(taken.weights, gradients)
        except Fault:
            self.rules = rules
            return False
        self.loss, self.gradients = float(loss), gradients
        return True

    def _judge_thoroughly(self, taken: Progress) -> None:
        exact = self.runs.evaluate(self._own(self.weights), self.step)
        self.loss, earlier = float(exact.loss), self.gradients
        if self.overflowed:
            return
        self._judge_gradients(exact, taken)
        rules = {name: copy(rule) for name, rule in self.rules.items()}
        try:
            self._judge_update(taken.weights, self.gradients)
        except Fault as fault:
            before, after = self._own(self.weights), self._own(taken.weights)
            update = causes.Update(self.step, before, after, self.gradients, earlier, rules)
            raise fault.because(causes.of_update(update, self.runs.workload.settings)) from None

    def _judge_gradients(self, exact: Evaluation, taken: Progress) -> None:
        """And all that leads up to them."""
        weights, step = self._own(self.weights), self.step
        got = self.diagnose(weights, step)
        require_whole(got, exact, step, self._dtype)
        # How far rounding alone can move each result is measured on the reference.
        probes = list(islice(self.runs.disturbed(weights, step, self.precision.arithmetic), PROBES))
        if self.precision.shrinkage:
            probes.append(self.runs.shrunk(weights, step, self.precision.shrinkage))
        self.noise = {" loss": _noise([probe.loss for probe in probes], exact.loss)}
        for name, expected in exact.gradients.items():
            self.noise[name] = _noise([probe.gradients[name] for probe in probes], expected)

        noise = _noise([probe.predictions for probe in probes], exact.predictions)
        try:
            self._compare("forward pass", "predictions", got.predictions, exact.predictions, noise)
        except Fault as fault:
            again = self.diagnose(weights, step)
            raise fault.because(causes.of_predictions(got, again, exact)) from None
        in_step: Symptom = "step's loss" if self.runs.workload.batches is None else "batch"
        losses = [("loss", got.loss, None), ("the step's loss", taken.losses[0], in_step)]
        for name, loss, symptom in losses:
            try:
                self._compare("loss", name, loss, exact.loss, self.noise[" loss"], symptom)
            except Fault as fault:
                is_random = not np.array_equal(self.diagnose(weights, step).loss, got.loss)
                evidence = (self.runs, step, weights, self._own(taken.weights))
                cause = causes.RANDOM if is_random else causes.of_loss(float(loss), *evidence)
                raise fault.because(cause) from None

        # The update is judged from the cell's own gradients: Adam makes much of their rounding.
        self.gradients = exact.gradients
        if got.gradients is not None:
            for name, expected in exact.gradients.items():
                self._compare("gradient", name, got.gradients[name], expected, self.noise[name])
            self.gradients = {name: got.gradients[name].astype(float) for name in self.rules}
        else:
            self.tested.add("gradient")  # by way of the update

    def _judge_update(self, after: Weights, gradients: Weights) -> None:
        for name, rule in self.rules.items():
            before, expected = self.weights[name], rule.update(gradients[name])
            stored = self.precision.storage * np.maximum(abs(before), abs(after[name]))
            moved = np.subtract(after[name], before, dtype=float)
            noise = rule.error_bound(self.noise[name] + self.cancellation.get(name, 0)) + stored
            self._compare("update", name, moved, expected, noise)

    def _compare(
        self,
        place: Place,
        tensor: str,
        got: Array,
        expected: Array,
        noise: Array | float,
        symptom: Symptom | None = None,
    ) -> None:
        scale, error = largest(expected), np.abs(got - expected)
        # Frameworks flush numbers that are too small to be normal.
        flushed = RESOLVED * float(np.finfo(self._dtype).tiny)
        allowed = self.precision.tolerance * scale + noise + flushed
        if not np.all(error <= allowed) or not np.isfinite(got).all():
            raise mismatch(place, tensor, self.step, got, expected, error / allowed, symptom)
        sharp = np.broadcast_to(allowed <= TOO_LOOSE * scale, np.shape(error))
        if sharp.any():
            self.tested.add(place)
            self.errors[-1] = max(self.errors[-1], ratio(length(error[sharp]), length(expected)))


def require_whole(got: Diagnosis, exact: Evaluation, step: int, dtype: str) -> None:
    named = {"predictions": got.predictions}
    require_form("forward pass", step, named, {"predictions": exact.predictions}, dtype)
    require_form("loss", step, {"loss": got.loss}, {"loss": exact.loss}, dtype)
    if got.gradients is not None:
        require_form("gradient", step, got.gradients, exact.gradients, dtype)


def require_losses(taken: Progress, step: int, count: int, dtype: str) -> None:
    if len(taken.losses) != count:
        what = f"{len(taken.losses)} losses for {count} step{'s' * (count > 1)}"
        raise Fault("update", "the loop", step, what, "loop")
    require_form("loss", step, {"losses": taken.losses}, {"losses": np.empty(count)}, dtype)


def _noise(probes: list[Array], exact: Array) -> float:
    return 2 * max(largest(probe - exact) for probe in probes)
