"""One workload in one round: its cells are prepared, and then take turns to be timed."""

import random
from dataclasses import dataclass
from time import monotonic, sleep

from tribench.harness.live import LiveCell
from tribench.harness.session import Session
from tribench.planning.cells import Cell
from tribench.planning.limits import usable_cores
from tribench.results.records import Round
from tribench.results.summary import grouped
from tribench.timing import spells
from tribench.timing.machine import Load, control_seconds
from tribench.timing.quiet import wait_until_quiet
from tribench.timing.sampling import (
    FUSED_SECONDS,
    MOST_FURTHER_SAMPLES,
    PEER_SECONDS,
    SAMPLE_SECONDS,
    SAMPLES,
    SampleSize,
    warm_up,
)
from tribench.workers.pool import Pool


@dataclass
class WarmCell:
    live: LiveCell
    size: SampleSize

    def sample(self) -> float:
        """Seconds for a step. A peer's calls have a fixed length, and are long anyway."""
        implementation, steps = self.live.cell.implementation, self.size.steps
        lead_in = 0 if implementation.peer else self.size.lead_in
        return self.live.hosted.sample(steps, lead_in, bool(implementation.user)) / steps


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

    def needs_only_a_rough_first_call(self, cell: Cell) -> bool:
        """In a quick run, but for a user's file, whose checks start workers of their own."""
        return self.session.options.quick and not cell.implementation.user

    def prepare_side_by_side(self) -> None:
        """Cells whose first call was timed in an earlier round, or need only be timed roughly."""
        session = self.session
        ready = [
            c for c in self.cells if c in session.passed or self.needs_only_a_rough_first_call(c)
        ]
        if session.options.startup or not ready:
            return

        def prepare(cells: list[Cell]) -> list[LiveCell | None]:
            return [session.check(self.pool, cell) for cell in cells]

        # One framework's workers stay in turn, since each counts its compilations in the same log.
        frameworks = grouped(ready, lambda cell: cell.implementation.framework.name).values()
        at_once = usable_cores() if session.options.quick else len(frameworks)
        for prepared in self.pool.side_by_side(prepare, frameworks, at_once):
            for live in prepared:
                self.warm_up(live)

    def warm_up(self, live: LiveCell | None) -> None:
        if live and live.worker.alive:
            wait_until_quiet()
            with self.session.catching_failure(live.cell):
                self.warm[live.cell] = WarmCell(live, self.sample_size(live))

    def sample_size(self, live: LiveCell) -> SampleSize:
        if earlier := self.recorder.records[live.cell].rounds:
            return SampleSize(earlier[0].steps_per_sample, min(earlier[0].samples))
        if (steps_per_call := live.hosted.describe().steps_per_call) > 1:
            return warm_up(live.hosted.sample, PEER_SECONDS, steps_per_call)
        is_fused = live.cell.mode == "fused"
        return warm_up(live.hosted.sample, FUSED_SECONDS if is_fused else SAMPLE_SECONDS)

    def interleave(self) -> tuple[dict[Cell, list[float]], float]:
        self.session.progress.show(f"{self.cells[0].spec.name}: timing, round {self.number + 1}")
        samples: dict[Cell, list[float]] = {cell: [] for cell in self.remaining()}
        controls, workers, patience = [], self.pool.living(), self.session.options.patience

        def take_turn(cells: list[Cell]) -> None:
            controls.append(control_seconds())
            for cell in random.sample(cells, len(cells)):
                if self.is_warm(cell):
                    with self.session.catching_failure(cell):
                        samples[cell].append(self.warm[cell].sample())

        def needs_more(cell: Cell) -> bool:
            earlier = self.recorder.records[cell].samples
            return self.is_warm(cell) and spells.needs_more(earlier, samples[cell])

        with self.load.watching(lambda: sum(worker.cpu_seconds() for worker in workers)):
            for turn in range(SAMPLES):
                take_turn([c for c in self.remaining() if turn < self.warm[c].size.samples])
            deadline = monotonic() + patience
            for _ in range(MOST_FURTHER_SAMPLES):
                again = list(filter(needs_more, self.remaining()))
                if not again or monotonic() >= deadline:
                    break
                next_turn = monotonic() + patience / MOST_FURTHER_SAMPLES  # to outlast a spell
                take_turn(again)
                sleep(max(next_turn - monotonic(), 0))
        return samples, spells.time_of(controls)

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
