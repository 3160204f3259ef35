"""Gives the cells of one workload their verdicts."""

import hashlib
import pickle
from collections.abc import Callable
from functools import cached_property

import numpy as np

from tribench.agreement.findings import Fault, Finding, mismatch, require_form
from tribench.agreement.recipe import Recipe, distance, diverges
from tribench.agreement.reference import Precision, Reference
from tribench.agreement.solution import Solution
from tribench.agreement.stepwise import Stepwise
from tribench.agreement.trajectory import Trajectory, largest, relative
from tribench.interface import Array, Process, Weights, Workload
from tribench.workers.messages import Trace

Tracer = Callable[[int, bool], Trace]  # for so many steps; with every step diagnosed, or the first


class Judge:
    """Its methods raise the first `Fault`, or give a finding that is not `disagrees`."""

    def __init__(self, workload: Workload, steps: int) -> None:
        self.workload, self.steps = workload, steps
        self.reference = Reference(workload)
        self.settled: dict[tuple[bytes, Precision], Finding] = {}
        self.finals: dict[int, list[Weights]] = {}

    @cached_property
    def trajectory(self) -> Trajectory:
        return Trajectory(self.reference, self.steps)

    @cached_property
    def solution(self) -> Solution:
        return Solution(self.reference)

    @cached_property
    def recipe(self) -> Recipe:
        return Recipe(self.reference)

    def form(self, weights: Weights) -> None:
        require_form("forward pass", 0, weights, self.workload.weights, self.workload.dtype)

    def first_steps(self, tracer: Tracer, process: Process) -> Finding:
        precision, trace = Precision.of(process), tracer(self.steps, False)
        with np.errstate(all="ignore"):  # an overflow is a finding, not a warning
            if self.workload.closed_form:
                return self._closed_form(trace, precision, self.workload.settings["method"])
            self._require_whole(trace)
            errors = self.trajectory.errors(trace, precision)
            if max(errors) <= precision.tolerance and self.trajectory.is_evidence(precision):
                finding = Finding("agrees", None, max(errors), "trajectory", errors)
            else:
                finding = self._step_by_step(trace, tracer, precision)
            if finding.verdict == "agrees":
                self._require_same_at_once(trace, precision)
            return finding

    def final_weights(self, weights: Weights, steps: int, process: Process) -> Finding:
        """All that a peer shows. It may be as far off as rounding takes the reference itself."""
        precision, start = Precision.of(process), self.workload.weights
        if self.workload.closed_form:
            return self._closed_form(Trace([weights]), precision, method="library")
        if steps not in self.finals:
            self.finals[steps] = [
                self.reference.train(steps, nudge)[1] for nudge in (0.0, precision.arithmetic)
            ]
        require_form("update", steps - 1, weights, start, self.workload.dtype)
        exact, disturbed = self.finals[steps]
        error = distance(weights, exact, start)
        if not error <= precision.tolerance + 3 * distance(disturbed, exact, start):
            raise Fault("update", "the final weights", steps - 1, f"off by {error:.1e}")
        return Finding("agrees", None, error, "final weights")

    def whole_recipe(
        self, first_steps: Finding, losses: Array, weights: Weights, process: Process
    ) -> Finding:
        with np.errstate(all="ignore"):  # an overflow is a finding, not a warning
            if first_steps.method != "trajectory" and not diverges(losses):
                return Finding("agrees")  # it parted from the reference within the first steps
            return self.recipe.judge(losses, weights, Precision.of(process))

    def _closed_form(self, trace: Trace, precision: Precision, method: str) -> Finding:
        try:
            findings = [
                self.solution.judge(weights, precision, method) for weights in trace.weights
            ]
        except np.linalg.LinAlgError as error:
            return Finding("inconclusive", f"in {self.workload.dtype}, {error}")
        return max(findings, key=lambda finding: finding.error or 0)

    def _step_by_step(self, trace: Trace, tracer: Tracer, precision: Precision) -> Finding:
        # A fresh process that gives the same bits needs no second hearing.
        key = hashlib.sha256(pickle.dumps((trace.losses, trace.weights))).digest(), precision
        if key not in self.settled:
            diagnosed = tracer(self.steps, True)
            finding = Stepwise(self.reference, precision, diagnosed).judge()
            if finding.verdict == "agrees" and not self._same(trace, diagnosed, precision):
                finding.verdict = "inconclusive"
                finding.reason = "two runs from the same start differ, so neither speaks for both"
            self.settled[key] = finding
        return self.settled[key]

    def _same(self, one: Trace, other: Trace, precision: Precision) -> bool:
        return relative(np.array(one.losses), np.array(other.losses)) <= precision.tolerance

    def _require_whole(self, trace: Trace) -> None:
        dtype, expected, got = self.workload.dtype, self.trajectory.first, trace.diagnoses[0]
        for name, start in self.workload.weights.items():
            if not np.array_equal(trace.weights[0][name], start):
                what = "not loaded: `weights` must give the model's own tensors, not copies"
                raise Fault("forward pass", name, 0, what, "names")
        named = {"predictions": got.predictions}
        require_form("forward pass", 0, named, {"predictions": expected.predictions}, dtype)
        require_form("loss", 0, {"loss": got.loss}, {"loss": expected.loss}, dtype)
        for losses in (np.array(trace.losses), np.asarray(trace.losses_at_once)):
            require_form("loss", 0, {"losses": losses}, {"losses": self.trajectory.losses}, dtype)
        require_form("gradient", 0, got.gradients, expected.gradients, dtype)
        for weights in (trace.weights[-1], trace.weights_at_once):
            require_form("update", 0, weights, self.workload.weights, dtype)

    def _require_same_at_once(self, trace: Trace, precision: Precision) -> None:
        """The timed call takes many steps, and must give what single steps gave."""
        losses, first, last = np.array(trace.losses), trace.weights[0], trace.weights[-1]
        at_once = np.asarray(trace.losses_at_once)
        wrong = ~(np.abs(at_once - losses) <= precision.tolerance * losses)
        if wrong.any():
            step, tensor = int(np.argmax(wrong)), "the loss of steps taken in one call"
            raise mismatch("update", tensor, step, at_once[step], losses[step], wrong[step], "loop")
        for name in self.workload.weights:
            got, off = trace.weights_at_once[name], trace.weights_at_once[name] - last[name]
            if not largest(off) <= precision.tolerance * largest(last[name] - first[name]):
                raise mismatch("update", name, self.steps - 1, got, last[name], abs(off), "loop")
