"""What every command does first: build a cell in its worker, and prove it right."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import IO, Any

from tribench.agreement.findings import Fault, Finding
from tribench.agreement.judge import Judge
from tribench.agreement.solution import certified_digits
from tribench.harness.ledger import Ledger
from tribench.harness.progress import Progress
from tribench.options import Options
from tribench.planning.cells import Cell
from tribench.planning.specs import Spec
from tribench.results.provenance import data_hash
from tribench.results.records import CellResult
from tribench.timing.quiet import wait_until_quiet
from tribench.workers.messages import CellFailure
from tribench.workers.pool import Pool
from tribench.workers.process import Worker


@dataclass
class Proven:
    """A cell that agrees, alive in its worker."""

    cell: Cell
    worker: Worker
    finding: Finding
    record: CellResult
    import_seconds: float
    build_seconds: float
    first_call_seconds: float

    def call(self, method: str, *arguments: Any) -> Any:
        return self.worker.call(method, self.cell.name, *arguments)


class Session:
    def __init__(self, options: Options, cells: list[Cell], progress: Progress) -> None:
        self.options, self.cells, self.progress = options, cells, progress
        self.groups: dict[Spec, list[Cell]] = {}
        for cell in cells:
            self.groups.setdefault(cell.spec, []).append(cell)
        self.problems = {spec: spec.build() for spec in self.groups}
        self.judges = {s: Judge(p.workload, s.checked_steps) for s, p in self.problems.items()}
        hashes = {spec: data_hash(problem.workload) for spec, problem in self.problems.items()}
        self.ledger = Ledger(options, cells, {cell: hashes[cell.spec] for cell in cells})
        self.log: IO[bytes]

    def prove(self, pool: Pool, cell: Cell) -> Proven | None:
        """None where the cell does not agree; either way its verdict is noted."""
        self.progress.show(cell.name)
        with self.blaming(cell):
            return self._prove(pool, cell)
        return None

    @contextmanager
    def blaming(self, cell: Cell) -> Iterator[None]:
        """Whatever goes wrong in here costs this cell, and no other."""
        try:
            yield
        except (CellFailure, Fault) as failure:
            if isinstance(failure, Fault):
                finding = failure.finding
            else:
                finding = Finding(failure.verdict, failure.reason, details=failure.details)
            earlier = self.ledger.records.get(cell)
            self.ledger.note_verdict(cell, finding, earlier.kernel if earlier else None)
            self.ledger.save()

    def _prove(self, pool: Pool, cell: Cell) -> Proven | None:
        worker, started = pool.worker(cell)
        self.ledger.note_software(cell, started)
        problem, judge, user = self.problems[cell.spec], self.judges[cell.spec], cell.entrant.user
        call: Callable[..., Any] = lambda method, *more: worker.call(method, cell.name, *more)  # noqa: E731

        worker.watch_memory = self.options.startup
        if cell.mode != "eager" and self.options.command == "run" and not self.options.startup:
            worker.call("warm_compiler")
        wait_until_quiet()
        source = (str(user.path), user.source) if user else None
        kernel, build_seconds = call("build", problem.workload, cell.mode, source)
        try:
            if not problem.workload.closed_form:
                judge.form(call("first_weights"))
            first_call_seconds = call("first_call")
            worker.watch_memory = False  # the check's own copies are not the framework's doing
            finding = judge.first_steps(partial(call, "trace"), cell.process)
        except Fault as fault:
            finding = fault.finding

        record = self.ledger.note_verdict(cell, finding, kernel)
        certified, own_model = problem.table.certified, cell.spec.dataset.model.items()
        if certified is not None and problem.workload.closed_form:  # noqa: SIM102
            if own_model <= cell.spec.settings.items() and finding.error is not None:
                solution = call("outcome")[1]["coefficients"]
                record.check.certified_digits = certified_digits(solution, certified)
        if finding.verdict != "agrees":
            self.ledger.save()
            return None
        times = (started.import_seconds, build_seconds, first_call_seconds)
        return Proven(cell, worker, finding, record, *times)
