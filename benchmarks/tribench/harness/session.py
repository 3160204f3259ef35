"""What every command does first: build a cell in its worker, and check it."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np

from tribench.agreement.findings import Fault, Finding
from tribench.agreement.judge import CellJudge
from tribench.agreement.judges import judge_for
from tribench.agreement.solution import certified_digits
from tribench.harness.exercises import require_no_called_answer, require_no_imported_answer
from tribench.harness.live import LiveCell
from tribench.harness.ports import Ports
from tribench.harness.progress import Progress
from tribench.harness.recorder import Recorder
from tribench.harness.user_checks import UserChecks
from tribench.options import Options
from tribench.planning.cells import Cell
from tribench.planning.specs import Spec
from tribench.results.records import Reach
from tribench.timing.quiet import wait_until_quiet
from tribench.workers.hosted import START_UP_CALLS
from tribench.workers.messages import CellFailure
from tribench.workers.pool import Pool, cache_name


class Session:
    def __init__(
        self, options: Options, cells: list[Cell], progress: Progress, path: Path | None
    ) -> None:
        self.options, self.cells, self.progress = options, cells, progress
        self.groups: dict[Spec, list[Cell]] = {}
        for cell in cells:
            self.groups.setdefault(cell.spec, []).append(cell)
        self.problems = {spec: spec.build() for spec in self.groups}
        workloads = {spec: problem.workload for spec, problem in self.problems.items()}
        shipped = ((spec, w) for spec, w in workloads.items() if not spec.task.folder)
        self.judges = {s: judge_for(s.task.kind, w, s.checked_steps) for s, w in shipped}
        self.ports = Ports(options, cells, progress, self.new_pool)
        self.recorder = Recorder(options, cells, workloads, path)
        self.user_checks = UserChecks(options.command, cells, progress, self.new_pool)
        for reading in self.recorder.results.readings:
            progress.say(reading)
        self.passed: dict[Cell, Finding] = {}  # the cells that have agreed in some process
        self.compiler_starts: dict[str, float] = {}  # seconds, by the name of the cache
        self.log: IO[bytes]

    def new_pool(self, cache: Path | None = None) -> Pool:
        on_print = self.progress.show_printed if self.options.command == "check" else None
        pool = Pool(self.log, self.options.worker_timeout, cache, on_print)
        pool.times_imports = self.options.startup
        return pool

    def start_compiler(self, pool: Pool, cell: Cell) -> float:
        """Gives the seconds that this took in the first worker, which found the cache empty."""
        worker, _ = pool.worker(cell)
        if cell.mode == "eager":
            return 0.0
        name = cache_name(cell.implementation, cell.process)
        return self.compiler_starts.setdefault(name, worker.host.warm_compiler())

    def check(self, pool: Pool, cell: Cell) -> LiveCell | None:
        """None where the cell does not agree; either way its verdict is noted."""
        self.progress.show(cell.name)
        reach: list[Reach] = []
        with self.catching_failure(cell, reach):
            if cell.spec.task.folder:
                return self._check_port(pool, cell, reach)
            self._check_users_file(cell, reach)
            return self._check_cell(pool, cell, reach, [self.judges[cell.spec]])
        return None

    @contextmanager
    def catching_failure(self, cell: Cell, reach: list[Reach] | None = None) -> Iterator[None]:
        """Whatever goes wrong in here costs this cell, and no other."""
        try:
            with np.errstate(all="ignore"):  # an overflow is a finding, not a warning
                yield
        except Fault as fault:
            self.recorder.note_verdict(cell, fault.finding, reach)
            self.recorder.save()
        except CellFailure as failure:
            finding = Finding(failure.verdict, failure.reason, details=failure.details)
            self.recorder.note_verdict(cell, finding, reach).full_error = failure.full_error
            self.recorder.save()

    def _check_users_file(self, cell: Cell, reach: list[Reach]) -> None:
        user, earlier = cell.implementation.user, self.recorder.records.get(cell)
        if user is None or earlier:  # in a later round, it has passed these
            return
        if user.open_blank:
            raise CellFailure("error", user.open_blank)
        require_no_imported_answer(user)
        judge = self.judges[cell.spec]
        if not judge.workload.widened:  # an exercise's own check is all of it, in float64
            self.user_checks.follow(cell, judge, reach)
        if cell.mode == "fused":
            self.user_checks.unfused(cell, judge, reach)

    def _check_port(self, pool: Pool, cell: Cell, reach: list[Reach]) -> LiveCell | None:
        compared, finding, live = self.ports.compared(cell), self.ports.finding(cell), None
        if finding.verdict != "agrees" or self.ports.covers(cell):
            if self.ports.covers(cell):
                self.recorder.note_software(cell, compared.started)
            self.recorder.note_verdict(cell, finding, reach)
        else:
            judges = self.ports.judges(cell, self.problems[cell.spec].workload)
            is_checked = cell in self.recorder.records  # in an earlier round
            live = self._check_cell(pool, cell, reach, judges[: 1 if is_checked else None])
        check, comparison = self.recorder.records[cell].check, compared.comparison
        check.differences, check.notes = comparison.differences, comparison.notes
        check.initialisers_replaced = check.original != cell.implementation.name
        check.update_steps = comparison.followed_steps
        return live

    def _with_earlier_verdict(
        self, pool: Pool, cell: Cell, judge: CellJudge[Any]
    ) -> LiveCell | None:
        """A later round reuses the verdict if the cell begins as it did when it was checked."""
        earlier = self.passed.get(cell)
        if earlier is None or len(earlier.losses) <= START_UP_CALLS:
            return None
        live = LiveCell(pool, cell, judge)
        return live if live.repeats(earlier) else None

    def _check_cell(
        self, pool: Pool, cell: Cell, reach: list[Reach], judges: Sequence[CellJudge[Any]]
    ) -> LiveCell | None:
        """The first judge gets the cell itself, and any other gets a copy of it."""
        worker, started = pool.worker(cell)
        self.recorder.note_software(cell, started)
        is_timed = self.options.command == "run" and not self.options.startup
        compiler_start = self.start_compiler(pool, cell) if is_timed else 0.0
        wait_until_quiet()
        worker.watch_memory = self.options.startup
        live = None
        try:
            if is_timed and (same := self._with_earlier_verdict(pool, cell, judges[0])):
                return same
            live = LiveCell(pool, cell, judges[0])
            live.compiler_start_seconds = compiler_start
            finding = live.check_first_steps()
            for judge in judges[1:] if finding.verdict == "agrees" else ():
                finding = LiveCell(pool, cell, judge).check_first_steps()
        except Fault as fault:
            finding = fault.finding
        is_users_task_file = cell.implementation.user and not cell.spec.task.folder
        if live and finding.verdict == "agrees" and is_users_task_file:
            self.user_checks.note_eager(cell, finding)
            if live.judge.workload.widened:
                require_no_called_answer(live)
            elif cell.mode == "compiled" and "compiled" in live.hosted.describe().changed:
                self.user_checks.follow(cell, self.judges[cell.spec], reach, mode="compiled")
        reach.append(Reach(cell.process.dtype, cell.mode, finding.steps))

        record = self.recorder.note_verdict(cell, finding, reach)
        if live:
            description = live.hosted.describe()
            record.kernel, record.check.lent = description.kernel, description.lent
            record.graph_breaks = description.graph_breaks if cell.mode == "compiled" else None
            certified = self.problems[cell.spec].certified
            if certified is not None and finding.error is not None:
                weights = live.hosted.latest().weights
                record.check.certified_digits = certified_digits(weights, certified)
        if record.verdict == "agrees" and live:
            self.passed[cell] = live.finding
            return live
        self.recorder.save()
        return None
