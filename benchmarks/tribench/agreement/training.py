"""Gives the cells of one trained workload their verdicts."""

import hashlib
import pickle
from dataclasses import replace
from functools import cached_property
from time import monotonic

import numpy as np

from tribench.agreement.findings import Fault, Finding, mismatch, require_form
from tribench.agreement.judge import Judge
from tribench.agreement.precision import Precision, distance, largest, relative
from tribench.agreement.reference import Reference
from tribench.agreement.runs import ReferenceRuns, in_float64
from tribench.agreement.stepwise import Stepwise, require_losses, require_whole
from tribench.agreement.trajectory import Trajectory
from tribench.interface import Array, Weights, Workload
from tribench.workers.hosted import HostedTrainer
from tribench.workers.messages import Progress

MOST_BYTES = 2**26  # of weights, in one reply of a worker
EPOCH_PATIENCE = 10  # times the usual seconds, that are given to reach the end of an epoch


class TrainingJudge(Judge[HostedTrainer]):
    def __init__(self, reference: Reference, workload: Workload, steps: int) -> None:
        super().__init__(reference, workload, steps)
        self.runs = ReferenceRuns(reference, workload)
        self.verdicts: dict[tuple[bytes, Precision], Finding] = {}
        self.finals: dict[int, list[Weights]] = {}

    @cached_property
    def trajectory(self) -> Trajectory:
        return Trajectory(self.runs, self.steps)

    def before_first_call(self, cell: HostedTrainer) -> None:
        weights = cell.latest().weights
        require_form("forward pass", 0, weights, self.workload.weights, self.workload.dtype)
        for name, start in self.workload.weights.items():
            if not np.array_equal(weights[name], start):
                what = "not loaded: `weights` must give the model's own tensors, not copies"
                raise Fault("forward pass", name, 0, what, "names")

    def first_steps(self, cell: HostedTrainer, precision: Precision) -> Finding:
        """Half of them one at a time, and the rest in one call, as they are when timed."""
        together, dtype = self.steps // 2, self.workload.dtype
        calls = [cell.latest(), *cell.advance_singly(self.steps - together - 1)]
        counts = [1] * len(calls) + [together] * bool(together)
        calls += [cell.advance(together)] if together else []
        first = cell.diagnose(self.workload.weights, 0)
        require_whole(first, self.trajectory.first, 0, dtype)
        for step, (call, count) in enumerate(zip(calls, counts, strict=True)):
            require_losses(call, step, count, dtype)
            require_form("update", step, call.weights, self.workload.weights, dtype)

        errors = self.trajectory.errors(calls, first, precision)
        if max(errors) <= precision.tolerance and self.trajectory.is_evidence(precision):
            found = Finding("agrees", None, max(errors), "trajectory", errors, self.steps)
            return replace(found, losses=_losses(calls))
        # Reuse the verdict when a later round gives identical results.
        key = hashlib.sha256(pickle.dumps((calls, first))).digest(), precision
        if key not in self.verdicts:
            self.verdicts[key] = self._step_by_step(cell, calls, precision)
        return replace(self.verdicts[key], losses=_losses(calls))

    def follow(
        self, cell: HostedTrainer, precision: Precision, steps: int, seconds: float
    ) -> Finding:
        stepwise = Stepwise(self.runs, precision, cell.diagnose, cell.latest().weights)
        has_own_loop, began = "fit" in cell.describe().changed, monotonic()
        seconds *= 0.6 if has_own_loop else 1  # the rest is for taking the steps again
        epoch = -(-len(self.workload.x) // self.workload.batch_size)
        most = max(MOST_BYTES // sum(w.nbytes for w in self.workload.weights.values()), 1)
        losses: list[Array] = []
        count = 1
        while stepwise.step < steps and not stepwise.overflowed:
            patience = EPOCH_PATIENCE if stepwise.step <= max(epoch, 2) else 1
            if (now := monotonic()) - began > patience * seconds:
                break
            for taken in cell.advance_singly(min(count, most, steps - stepwise.step)):
                stepwise.judge(taken, quickly=True)
                losses.append(taken.losses[0])
            count *= 2 if monotonic() - now < 0.5 else 1
        if has_own_loop and not stepwise.overflowed:
            cell.restart()
            singly = Progress(np.array(losses), stepwise.weights)
            self._require_same(cell.advance(len(losses)), singly, 0, precision)
        if cell.remembers():
            what = "a second step from the same weights runs less code than the first"
            raise Fault("update", "the step", len(losses), what, "remembered")
        self._require_use_of_batch(cell, precision)
        return stepwise.finding()

    def require_work(self, cell: HostedTrainer, precision: Precision, steps: int) -> None:
        if cell.slackens(steps):
            what = f"a call of {steps:,} steps runs less code for each than a short call does"
            raise Fault("update", "the loop", cell.steps_taken(), what, "remembered")
        self._judge_from_start(cell, self.runs, precision, cell.steps_taken())

    def final_weights(self, weights: Weights, steps: int, precision: Precision) -> Finding:
        """They may be as far off as rounding takes the reference itself."""
        start = self.workload.weights
        if steps not in self.finals:
            nudges = (0.0, precision.arithmetic)
            self.finals[steps] = [self.runs.train(steps, nudge).weights for nudge in nudges]
        require_form("update", steps - 1, weights, start, self.workload.dtype)
        exact, disturbed = self.finals[steps]
        error = distance(weights, exact, start)
        if not error <= precision.tolerance + 3 * distance(disturbed, exact, start):
            raise Fault("update", "the final weights", steps - 1, f"off by {error:.1e}")
        return Finding("agrees", None, error, "final weights", steps=steps)

    def predict(self, weights: Weights, x: Array) -> Array:
        return self.reference.predict(in_float64(weights), x)

    def _require_use_of_batch(self, cell: HostedTrainer, precision: Precision) -> None:
        """A step could work from sums over the data that were made before the clock started."""
        other = replace(self.workload, x=self.workload.x / 2, y=1 - self.workload.y)
        cell.feed(other)
        try:
            self._judge_from_start(cell, ReferenceRuns(self.reference, other), precision, step=0)
        except Fault as fault:
            cause = (
                "This was on other data: the step must do its work on the batch that it is given"
            )
            raise fault.because(cause) from None

    def _judge_from_start(
        self, cell: HostedTrainer, runs: ReferenceRuns, precision: Precision, step: int
    ) -> None:
        """One more step, from the first weights."""
        cell.sample(1)
        start = self.workload.weights
        Stepwise(runs, precision, cell.diagnose, start).judge_without_update(
            step, start, cell.latest()
        )

    def _step_by_step(
        self, cell: HostedTrainer, calls: list[Progress], precision: Precision
    ) -> Finding:
        """The same steps again, all singly, so that each can be judged from the one before."""
        cell.restart()
        stepwise = Stepwise(self.runs, precision, cell.diagnose, cell.latest().weights)
        again = cell.advance_singly(self.steps)
        for taken in again:
            stepwise.judge(taken)
        finding, single = stepwise.finding(), len(calls) - 1
        if finding.verdict != "agrees":
            return finding
        one, other = _losses(calls[:single] or calls), _losses(again[:single] or again)
        if not relative(one, other) <= precision.tolerance:
            reason = (
                "two runs from the same start differ, so checking one says nothing of the other"
            )
            return replace(finding, verdict="inconclusive", reason=reason)
        singly = Progress(_losses(again[single:]), again[-1].weights)
        self._require_same(calls[-1], singly, single, precision)
        return finding

    def _require_same(
        self, at_once: Progress, singly: Progress, first: int, precision: Precision
    ) -> None:
        """The timed call takes many steps, and must give what single steps gave."""
        require_losses(at_once, first, len(singly.losses), self.workload.dtype)
        wrong = ~(np.abs(at_once.losses - singly.losses) <= precision.tolerance * singly.losses)
        if wrong.any():
            i, tensor = int(np.argmax(wrong)), "the loss of steps taken in one call"
            got, expected = at_once.losses[i], singly.losses[i]
            raise mismatch("update", tensor, first + i, got, expected, wrong[i], "loop")
        for name, start in self.workload.weights.items():
            got, expected = at_once.weights[name], singly.weights[name]
            if not largest(got - expected) <= precision.tolerance * largest(expected - start):
                last = first + len(singly.losses) - 1
                raise mismatch("update", name, last, got, expected, abs(got - expected), "loop")


def _losses(calls: list[Progress]) -> Array:
    return np.concatenate([call.losses for call in calls])
