"""One workload in one round: its cells are prepared, and then take turns to be timed."""

import random
from dataclasses import dataclass
from statistics import median

from tribench.harness.live import LiveCell
from tribench.harness.session import Session
from tribench.planning.cells import Cell
from tribench.results.records import Round
from tribench.results.summary import grouped
from tribench.timing import spells
from tribench.timing.machine import Load
from tribench.timing.quiet import wait_until_quiet
from tribench.timing.sampling import SAMPLES, SampleSize, warm_up
from tribench.workers.pool import Pool


@dataclass
class WarmCell:
    live: LiveCell
    size: SampleSize


class WorkloadRound:
    """Its samples are saved together, so that they stay paired."""

    def __init__(self, session: Session, pool: Pool, number: int, load: Load) -> None:
        self.session, self.pool, self.number, self.load = session, pool, number, load
        self.recorder = session.recorder
        self.warm: dict[Cell, WarmCell] = {}

    def run(self, cells: list[Cell]) -> None:
        self.cells = cells
        self.session.progress.advance(len(cells))
        self.prepare_side_by_side()
        # A crash takes the other cells of its worker along; those start again in a new one.
        while True:
            while waiting := [cell for cell in self.remaining() if not self.is_warm(cell)]:
                self.warm_up(self.session.check(self.pool, waiting[0]))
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

    def prepare_side_by_side(self) -> None:
        """Only cells whose first call has already been timed, in an earlier round."""
        session = self.session
        known = [cell for cell in self.cells if cell in session.passed]
        if session.options.startup or not known:
            return

        def prepare(cells: list[Cell]) -> list[LiveCell | None]:
            return [session.check(self.pool, cell) for cell in cells]

        # One framework's workers stay in turn, since each counts its compilations in the same log.
        frameworks = grouped(known, lambda cell: cell.implementation.framework.name)
        for prepared in self.pool.side_by_side(prepare, frameworks.values()):
            for live in prepared:
                self.warm_up(live)

    def warm_up(self, live: LiveCell | None) -> None:
        if live and live.worker.alive:
            wait_until_quiet()
            with self.session.catching_failure(live.cell):
                if earlier := self.recorder.records[live.cell].rounds:
                    size = SampleSize(earlier[0].steps_per_sample, len(earlier[0].samples))
                    live.hosted.sample(size.steps)
                else:
                    size = warm_up(live.hosted.sample, live.hosted.describe().steps_per_call)
                self.warm[live.cell] = WarmCell(live, size)

    def interleave(self) -> tuple[dict[Cell, list[float]], float]:
        self.session.progress.show(f"{self.cells[0].spec.name}: timing, round {self.number + 1}")
        samples: dict[Cell, list[float]] = {cell: [] for cell in self.remaining()}
        controls, workers = [], self.pool.living()

        def take_turn(cells: list[Cell]) -> None:
            controls.append(self.load.control())
            for cell in random.sample(cells, len(cells)):
                live, steps = self.warm[cell].live, self.warm[cell].size.steps
                if live.worker.alive:
                    with self.session.catching_failure(cell):
                        samples[cell].append(live.hosted.sample(steps) / steps)

        def met_a_spell(cell: Cell) -> bool:
            earlier = self.recorder.records[cell].rounds
            return self.is_warm(cell) and spells.needs_more(earlier, samples[cell])

        patience = self.load.wait_for_calm(self.session.options.patience)
        with self.load.watching(lambda: sum(worker.cpu_seconds() for worker in workers)):
            for turn in range(SAMPLES):
                take_turn([c for c in self.remaining() if turn < self.warm[c].size.samples])
            for _ in range(spells.MOST_FURTHER_TURNS):
                if not (again := list(filter(met_a_spell, self.remaining()))) or patience <= 0:
                    break
                patience = self.load.wait_for_calm(patience)
                take_turn(again)
        return samples, median(controls)

    def finish(self, warm: WarmCell, samples: list[float], control: float) -> Round:
        live, startup = warm.live, self.session.options.startup
        about = live.hosted.describe()
        if live.cell.implementation.user:
            live.judge.require_work(live.hosted, live.precision, warm.size.steps)
        times = (live.started.import_seconds, about.build_seconds, about.first_call_seconds)
        cold = startup or self.number == 0
        measured = Round(self.number, warm.size.steps, samples, control, *times, cold)
        measured.compiler_start_seconds = live.compiler_start_seconds
        if startup:
            measured.peak_host_bytes = live.worker.peak_bytes
            measured.peak_gpu_bytes = live.peak_gpu_bytes
        return measured
