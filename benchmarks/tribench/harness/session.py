"""What every command does first: build a cell in its worker, and prove it right."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import IO, Any

from tribench.agreement.findings import Fault, Finding
from tribench.agreement.judge import Judge
from tribench.agreement.solution import certified_digits
from tribench.harness.ledger import Ledger
from tribench.harness.progress import Progress
from tribench.interface import Array
from tribench.options import Options
from tribench.planning.cells import Cell
from tribench.planning.specs import Spec
from tribench.shapes import peer_steps
from tribench.timing.quiet import wait_until_quiet
from tribench.workers.messages import CellFailure
from tribench.workers.pool import Pool
from tribench.workers.process import Worker


@dataclass
class Proven:
    """A cell alive in its worker. Only one that agrees leaves this module."""

    cell: Cell
    worker: Worker
    import_seconds: float
    build_seconds: float = 0.0
    first_call_seconds: float = 0.0
    peak_gpu_bytes: int | None = None
    kernel: str | None = None
    stride: int = 1  # a sample takes a multiple of so many steps
    finding: Finding = field(init=False)

    def call(self, method: str, *arguments: Any) -> Any:
        return self.worker.call(method, self.cell.name, *arguments)

    def first_call(self) -> None:
        """Memory counts up to here: what the check and the harness take is not the cell's doing."""
        self.first_call_seconds = self.call("first_call", self.stride)
        if self.worker.watch_memory:
            self.worker.watch_memory = False
            self.peak_gpu_bytes = self.worker.call("peak_gpu_bytes")


class Session:
    def __init__(self, options: Options, cells: list[Cell], progress: Progress) -> None:
        self.options, self.cells, self.progress = options, cells, progress
        self.groups: dict[Spec, list[Cell]] = {}
        for cell in cells:
            self.groups.setdefault(cell.spec, []).append(cell)
        self.problems = {spec: spec.build() for spec in self.groups}
        self.judges = {s: Judge(p.workload, s.checked_steps) for s, p in self.problems.items()}
        self.ledger = Ledger(options, cells, {s: p.workload for s, p in self.problems.items()})
        for reading in self.ledger.results.readings:
            progress.say(reading)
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
        if cell.entrant.user and cell.entrant.user.open_blank:
            raise CellFailure("error", cell.entrant.user.open_blank)
        worker, started = pool.worker(cell)
        self.ledger.note_software(cell, started)
        if cell.mode != "eager" and self.options.command == "run" and not self.options.startup:
            worker.call("warm_compiler")
        wait_until_quiet()
        worker.watch_memory = self.options.startup
        live = Proven(cell, worker, started.import_seconds)
        try:
            live.finding = self._check_peer(live) if cell.entrant.peer else self._check(live)
        except Fault as fault:
            live.finding = fault.finding

        record = self.ledger.note_verdict(cell, live.finding, live.kernel)
        if live.finding.error is not None and (certified := self._certified(cell.spec)) is not None:
            solution = live.call("outcome")[1]["coefficients"]
            record.check.certified_digits = certified_digits(solution, certified)
        if record.verdict == "agrees":
            return live
        self.ledger.save()
        return None

    def _check(self, live: Proven) -> Finding:
        cell, user = live.cell, live.cell.entrant.user
        judge, source = self.judges[cell.spec], (str(user.path), user.source) if user else None
        live.kernel, live.build_seconds = live.call("build", judge.workload, cell.mode, source)
        if not judge.workload.closed_form:
            judge.form(live.call("first_weights"))
        live.first_call()
        return judge.first_steps(partial(live.call, "trace"), cell.process)

    def _check_peer(self, live: Proven) -> Finding:
        cell, judge = live.cell, self.judges[live.cell.spec]
        live.kernel, live.build_seconds = live.call("build_peer", judge.workload, cell.entrant.peer)
        live.stride = peer_steps(judge.workload)
        live.first_call()
        weights = live.call("weights_after", live.stride)
        return judge.final_weights(weights, live.stride, cell.process)

    def _certified(self, spec: Spec) -> Array | None:
        """Published coefficients, which hold only for the model that was published with them."""
        same_model = spec.task.closed_form and spec.dataset.model.items() <= spec.settings.items()
        return self.problems[spec].table.certified if same_model else None
