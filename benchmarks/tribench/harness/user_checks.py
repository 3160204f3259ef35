"""What a user's file must pass before any of its cells is checked. Each check is made once."""

import math
from collections import Counter
from collections.abc import Callable, Hashable
from dataclasses import replace
from typing import Any

from tribench.agreement.findings import Fault, Finding
from tribench.agreement.judge import Judge
from tribench.agreement.judges import judge_for
from tribench.agreement.runs import widened
from tribench.harness.exercises import require_no_called_answer
from tribench.harness.live import LiveCell
from tribench.harness.progress import Progress
from tribench.interface import Process
from tribench.planning.cells import Cell
from tribench.results.records import Reach
from tribench.terms import Command, Mode
from tribench.workers.messages import CellFailure
from tribench.workers.pool import Pool

FOLLOWED_SECONDS = 30.0  # for one file, shared among its workloads
TIMED_STEPS = 2000  # timing goes on past the end of a short recipe, so `run` follows this far


class UserChecks:
    """Its methods raise a `Fault` or a `CellFailure`, and add to `reach` either way."""

    def __init__(
        self, command: Command, cells: list[Cell], progress: Progress, new_pool: Callable[[], Pool]
    ) -> None:
        self.command, self.progress, self.new_pool = command, progress, new_pool
        workloads = {(cell.implementation, cell.spec.name) for cell in cells}
        self.workload_counts = Counter(implementation for implementation, _ in workloads)
        self.outcomes: dict[Hashable, Finding | Fault | CellFailure] = {}

    def follow(
        self,
        cell: Cell,
        judge: Judge[Any],
        reach: list[Reach],
        whole: bool = False,
        mode: Mode = "eager",
    ) -> None:
        """Step by step through the recipe, in float64, where rounding hides no mistake."""
        steps = max(judge.workload.steps, judge.steps, TIMED_STEPS * (self.command == "run"))
        seconds = FOLLOWED_SECONDS / self.workload_counts[cell.implementation]
        process = Process("cpu", "float64", cell.process.threads, tf32=False)
        followed = replace(cell, mode=mode, process=process)

        def check(pool: Pool) -> Finding:
            self.progress.show(
                f"{cell.spec.name} {cell.implementation.label}: following in float64"
            )
            exact = judge_for(cell.spec.task.kind, widened(judge.workload), judge.steps)
            live = LiveCell(pool, followed, exact)
            found = exact.follow(live.hosted, live.precision, steps, math.inf if whole else seconds)
            require_no_called_answer(live)
            return found

        try:
            self._once((cell.implementation, cell.spec.name, whole, mode), followed, check, reach)
        except CellFailure as failure:
            if cell.process.dtype == "float64" or not failure.details:
                raise
            details = (
                f"{failure.details}\nThis was in float64, in which every file is checked first."
            )
            raise CellFailure(
                failure.verdict, failure.reason, details, failure.full_error
            ) from None

    def unfused(self, cell: Cell, judge: Judge[Any], reach: list[Reach]) -> None:
        """A tuned kernel stands in for the file's own layers, so those are checked apart."""
        eager = replace(cell, mode="eager", process=replace(cell.process, tuned=False))

        def check(pool: Pool) -> Finding:
            return LiveCell(pool, eager, judge).check_first_steps()

        self._once((cell.implementation, cell.spec, eager.process), eager, check, reach)

    def note_eager(self, cell: Cell, finding: Finding) -> None:
        """Spares `unfused` the check that this cell has passed."""
        if cell.mode == "eager":
            self.outcomes[cell.implementation, cell.spec, cell.process] = finding

    def _once(
        self, key: Hashable, checked: Cell, check: Callable[[Pool], Finding], reach: list[Reach]
    ) -> None:
        if key not in self.outcomes:
            with self.new_pool() as pool:  # so that nothing is warm for a cell's first call
                try:
                    self.outcomes[key] = check(pool)
                except (Fault, CellFailure) as failure:
                    self.outcomes[key] = failure
        outcome = self.outcomes[key]
        if not isinstance(outcome, CellFailure):
            finding = outcome.finding if isinstance(outcome, Fault) else outcome
            reach.append(Reach(checked.process.dtype, checked.mode, finding.steps))
        if isinstance(outcome, Exception):
            raise outcome
