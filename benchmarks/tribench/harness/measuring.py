"""`run`: rounds of fresh workers, in which the cells of a workload take turns."""

import contextlib
import random
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from tribench.harness.live import LiveCell
from tribench.harness.session import Session
from tribench.planning.cells import Cell
from tribench.results.records import Round
from tribench.timing.machine import Load, control_seconds
from tribench.timing.quiet import wait_until_quiet
from tribench.timing.sampling import SAMPLES, SampleSize, warm_up
from tribench.workers.messages import CellFailure
from tribench.workers.pool import Pool


def measure(session: Session) -> None:
    recorder, load = session.recorder, Load()
    rounds = range(recorder.results.rounds)
    session.progress.expect(sum(recorder.needs(c, n) for n in rounds for c in session.cells))
    with _empty_cache() as cache:
        for number in rounds:
            with session.new_pool(cache) as pool:
                for group in session.groups.values():
                    cells = [cell for cell in group if recorder.needs(cell, number)]
                    if session.options.startup:
                        _each_alone(session, cells, number, load)
                    elif cells:
                        WorkloadRound(session, pool, number, load).run(cells)
                _measure_peaks(session, pool)
    if warning := load.warning():
        recorder.results.warnings.append(warning)


def _each_alone(session: Session, cells: list[Cell], number: int, load: Load) -> None:
    for cell in random.sample(cells, len(cells)):
        with _empty_cache() as cache, session.new_pool(cache) as pool:
            WorkloadRound(session, pool, number, load).run([cell])
            _measure_peaks(session, pool)


def _measure_peaks(session: Session, pool: Pool) -> None:
    """After the samples: its large matrices would change how the allocator behaves."""
    for (_, process), (worker, _) in pool.workers.items():
        with contextlib.suppress(CellFailure):
            if worker.alive:
                session.recorder.note_peak(process, worker.host.peak_flops())


@contextlib.contextmanager
def _empty_cache() -> Iterator[Path]:
    with TemporaryDirectory(prefix="tribench-", ignore_cleanup_errors=True) as folder:
        yield Path(folder)


@dataclass
class WarmCell:
    live: LiveCell
    size: SampleSize


class WorkloadRound:
    """One workload in one round. Its samples are saved together, so that they stay paired."""

    def __init__(self, session: Session, pool: Pool, number: int, load: Load) -> None:
        self.session, self.pool, self.number, self.load = session, pool, number, load
        self.recorder = session.recorder
        self.warm: dict[Cell, WarmCell] = {}

    def run(self, cells: list[Cell]) -> None:
        self.cells = cells
        # A crash takes the other cells of its worker along; those start again in a new one.
        while True:
            while waiting := [cell for cell in self.remaining() if not self.is_warm(cell)]:
                self.prepare(waiting[0])
            samples, control = self.interleave()
            if all(map(self.is_warm, self.remaining())):
                break
        rounds = {}
        for cell in self.remaining():
            with self.session.catching_failure(cell):
                rounds[cell] = self.finish(self.warm[cell], samples[cell], control)
        for cell, measured in rounds.items():
            self.recorder.records[cell].rounds.append(measured)
        self.recorder.save()
        self.pool.release_cells()

    def remaining(self) -> list[Cell]:
        """The cells that have not failed."""
        return [cell for cell in self.cells if self.recorder.needs(cell, self.number)]

    def is_warm(self, cell: Cell) -> bool:
        return cell in self.warm and self.warm[cell].live.worker.alive

    def prepare(self, cell: Cell) -> None:
        if cell not in self.warm:
            self.session.progress.advance()
        if live := self.session.check(self.pool, cell):
            wait_until_quiet()
            with self.session.catching_failure(cell):
                size = warm_up(live.hosted.sample, live.hosted.describe().steps_per_call)
                self.warm[cell] = WarmCell(live, size)

    def interleave(self) -> tuple[dict[Cell, list[float]], float]:
        self.session.progress.show(f"{self.cells[0].spec.name}: timing, round {self.number + 1}")
        samples: dict[Cell, list[float]] = {cell: [] for cell in self.cells}
        controls, workers = [], self.pool.living()
        with self.load.watching(lambda: sum(worker.cpu_seconds() for worker in workers)):
            for turn in range(SAMPLES):
                controls.append(control_seconds())
                for cell in random.sample(self.remaining(), len(self.remaining())):
                    live, size = self.warm[cell].live, self.warm[cell].size
                    if turn < size.samples and live.worker.alive:
                        with self.session.catching_failure(cell):
                            samples[cell].append(live.hosted.sample(size.steps) / size.steps)
        return samples, median(controls)

    def finish(self, warm: WarmCell, samples: list[float], control: float) -> Round:
        live, startup = warm.live, self.session.options.startup
        about = live.hosted.describe()
        if live.cell.implementation.user:
            live.judge.require_work(live.hosted, live.precision, warm.size.steps)
        times = (live.started.import_seconds, about.build_seconds, about.first_call_seconds)
        cold = startup or self.number == 0
        measured = Round(self.number, warm.size.steps, samples, control, *times, cold)
        if startup:
            measured.peak_host_bytes = live.worker.peak_bytes
            measured.peak_gpu_bytes = live.peak_gpu_bytes
        return measured
