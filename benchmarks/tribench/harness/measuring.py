"""`run`: rounds of fresh workers, in which the cells of a workload take turns."""

import contextlib
import random
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from tribench.harness.session import Proven, Session
from tribench.planning.cells import Cell
from tribench.results.records import Round
from tribench.timing.machine import Load, control_seconds
from tribench.timing.quiet import wait_until_quiet
from tribench.timing.sampling import SAMPLES, warm_up
from tribench.workers.messages import CellFailure
from tribench.workers.pool import Pool


def measure(session: Session) -> None:
    ledger, load = session.ledger, Load()
    rounds = range(ledger.results.rounds)
    session.progress.expect(sum(ledger.needs(c, n) for n in rounds for c in session.cells))
    with _empty_cache() as cache:
        for number in rounds:
            with Pool(session.log, session.options.worker_timeout, cache) as pool:
                for group in session.groups.values():
                    cells = [cell for cell in group if ledger.needs(cell, number)]
                    if session.options.startup:
                        _each_alone(session, cells, number, load)
                    elif cells:
                        Heat(session, pool, number, load).run(cells)
    if warning := load.warning():
        ledger.results.warnings.append(warning)


def _each_alone(session: Session, cells: list[Cell], number: int, load: Load) -> None:
    for cell in random.sample(cells, len(cells)):
        with (
            _empty_cache() as cache,
            Pool(session.log, session.options.worker_timeout, cache) as pool,
        ):
            Heat(session, pool, number, load).run([cell])


@contextlib.contextmanager
def _empty_cache() -> Iterator[Path]:
    with TemporaryDirectory(prefix="tribench-", ignore_cleanup_errors=True) as folder:
        yield Path(folder)


class Heat:
    """One workload in one round. Its samples are saved together, so that they stay paired."""

    def __init__(self, session: Session, pool: Pool, number: int, load: Load) -> None:
        self.session, self.pool, self.number, self.load = session, pool, number, load
        self.ready: dict[Cell, tuple[Proven, int, int]] = {}  # steps in a sample, and samples

    def run(self, cells: list[Cell]) -> None:
        self.cells = cells
        # A crash takes the other cells of its worker along; those start again in a new one.
        while True:
            while waiting := [cell for cell in self.standing() if not self.is_ready(cell)]:
                self.prepare(waiting[0])
            samples, control = self.interleave()
            if all(map(self.is_ready, self.standing())):
                break
        for cell in self.standing():
            with self.session.blaming(cell):
                self.record(cell, samples[cell], control)
        self.session.ledger.save()
        for worker in self.pool.living():
            with contextlib.suppress(CellFailure):  # it is replaced when it is next needed
                worker.call("release")

    def standing(self) -> list[Cell]:
        return [cell for cell in self.cells if self.session.ledger.needs(cell, self.number)]

    def is_ready(self, cell: Cell) -> bool:
        return cell in self.ready and self.ready[cell][0].worker.alive

    def prepare(self, cell: Cell) -> None:
        if cell not in self.ready:
            self.session.progress.advance()
        if proven := self.session.prove(self.pool, cell):
            wait_until_quiet()
            with self.session.blaming(cell):
                timer = partial(proven.call, "sample")
                self.ready[cell] = (proven, *warm_up(timer, proven.stride))
                self.session.ledger.note_peak(cell, proven.worker.call("peak_flops"))

    def interleave(self) -> tuple[dict[Cell, list[float]], float]:
        self.session.progress.show(f"{self.cells[0].spec.name}: timing, round {self.number + 1}")
        samples: dict[Cell, list[float]] = {cell: [] for cell in self.cells}
        controls, workers = [], self.pool.living()
        with self.load.watching(lambda: sum(worker.cpu_seconds() for worker in workers)):
            for turn in range(SAMPLES):
                controls.append(control_seconds())
                for cell in random.sample(self.standing(), len(self.standing())):
                    proven, steps, count = self.ready[cell]
                    if turn < count and proven.worker.alive:
                        with self.session.blaming(cell):
                            samples[cell].append(proven.call("sample", steps) / steps)
        return samples, median(controls)

    def record(self, cell: Cell, samples: list[float], control: float) -> None:
        proven, steps, _ = self.ready[cell]
        startup = self.session.options.startup
        times = (proven.import_seconds, proven.build_seconds, proven.first_call_seconds)
        measured = Round(self.number, steps, samples, control, *times, startup or self.number == 0)
        if startup:
            measured.peak_host_bytes = proven.worker.peak_bytes
            measured.peak_gpu_bytes = proven.peak_gpu_bytes
        self.session.ledger.records[cell].rounds.append(measured)
