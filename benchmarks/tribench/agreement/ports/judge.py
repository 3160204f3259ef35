"""Judges the cells of a file that has agreed with its original, in their own dtype and mode."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from tribench.agreement.findings import Fault, Finding
from tribench.agreement.judge import CellJudge
from tribench.agreement.ports.measures import VALUES
from tribench.agreement.precision import Precision, ratio
from tribench.agreement.stepwise import TOO_LOOSE, require_losses
from tribench.interface import Array, Workload
from tribench.own_models import ALL
from tribench.workers.hosted_model import HostedOwnModel
from tribench.workers.messages import Progress

CALLS = (1, 1, 1, 1, 1, 3)  # steps in each; the last is a loop, as when it is timed
RUNNING_STEPS = 5


@dataclass
class Call:
    """Each begins at the first weights, so that rounding cannot build up."""

    losses: Array
    moves: dict[str, Array]  # of the watched weights in each variable


def first_calls(
    model: HostedOwnModel, start: Array, watched: dict[str, Array], first: Progress | None = None
) -> list[Call]:
    """`first` is the first of them, if that was made already."""
    calls = []
    for number, count in enumerate(CALLS):
        taken = first if first and number == 0 else model.advance_from(start, count)
        require_losses(taken, sum(CALLS[:number]), count, start.dtype.name)
        after = taken.weights[ALL]
        calls.append(Call(taken.losses, {n: after[at] - start[at] for n, at in watched.items()}))
    return calls


class RunningJudge(CellJudge[HostedOwnModel]):
    """For a cell with its dropout on, whose numbers can be compared with nothing."""

    def first_steps(self, cell: HostedOwnModel, precision: Precision) -> Finding:
        calls = [cell.latest(), *cell.advance_singly(self.steps - 1)]
        for step, call in enumerate(calls):
            require_losses(call, step, 1, self.workload.dtype)
        losses = np.concatenate([call.losses for call in calls])
        if not np.isfinite(losses).all():
            return Finding("inconclusive", "the loss is not finite; lower the learning_rate")
        return Finding("agrees", losses=losses)

    def require_work(self, cell: HostedOwnModel, precision: Precision, steps: int) -> None:
        if cell.slackens(steps):
            what = f"a call of {steps:,} steps runs less code for each than a short call does"
            raise Fault("update", "the loop", cell.steps_taken(), what, "remembered")


class OwnModelJudge(RunningJudge):
    """Against the same file, uncompiled and in float64, which is what was compared."""

    def __init__(
        self,
        workload: Workload,
        watched: dict[str, Array],
        exact: list[Call],
        disturbed: Callable[[float], list[list[Call]]],
    ) -> None:
        """`disturbed` gives the exact calls again, from weights disturbed by so much."""
        super().__init__(replace(workload, dropout=False), sum(CALLS))
        self.watched, self.exact, self.disturbed = watched, exact, disturbed

    def first_steps(self, cell: HostedOwnModel, precision: Precision) -> Finding:
        calls = first_calls(cell, self.workload.weights[ALL], self.watched, cell.latest())
        errors = self._errors(calls, precision)
        tolerance = max(precision.tolerance, VALUES)
        allowed = {key: tolerance * (1 if key[1] == "the loss" else 10) for key in errors}
        if not all(errors[key] <= allowed[key] for key in errors):
            # A ReLU at its kink amplifies rounding. How much is measured on the exact run.
            noise = [self._errors(run, precision) for run in self.disturbed(precision.arithmetic)]
            allowed = {key: a + 3 * max(each[key] for each in noise) for key, a in allowed.items()}
        for (number, name), error in errors.items():
            if not error <= allowed[number, name]:
                what = f"off by {error:.1e} from the same file, uncompiled and in float64"
                place = "loss" if name == "the loss" else "update"
                fault = Fault(place, name, sum(CALLS[:number]), what)  # type: ignore[arg-type]
                raise fault.because("See what it does otherwise in this dtype or mode")
        if np.median(list(allowed.values())) > TOO_LOOSE:
            return Finding(
                "inconclusive", f"in {self.workload.dtype}, its steps are lost in rounding"
            )
        by_call = [max(e for (n, _), e in errors.items() if n == i) for i in range(len(CALLS))]
        return Finding("agrees", None, max(by_call), "own steps", by_call, self.steps)

    def _errors(self, calls: list[Call], precision: Precision) -> dict[tuple[int, str], float]:
        """A variable counts by its median weight, since one sign that flips is no fault."""
        errors, start = {}, self.workload.weights[ALL]
        for number, (got, expected) in enumerate(zip(calls, self.exact, strict=True)):
            gap = np.abs(got.losses - expected.losses).max()
            errors[number, "the loss"] = ratio(gap, np.abs(expected.losses).max())
            for name, positions in self.watched.items() if CALLS[number] == 1 else ():
                stored = 2 * precision.storage * np.abs(start[positions] + expected.moves[name])
                gap = np.median((np.abs(got.moves[name] - expected.moves[name]) - stored).clip(0))
                errors[number, name] = ratio(gap, np.abs(expected.moves[name]).mean())
        return errors
