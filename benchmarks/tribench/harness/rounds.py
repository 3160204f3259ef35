"""`run`: rounds of fresh workers, until the times are precise enough."""

import contextlib
import random
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from time import monotonic

from tribench.harness.measuring import WorkloadRound
from tribench.harness.session import Session
from tribench.harness.starting import start_workers
from tribench.planning.cells import Cell
from tribench.planning.specs import Spec
from tribench.results.records import CellResult
from tribench.results.summary import excess_width
from tribench.timing.machine import Load
from tribench.workers.messages import CellFailure
from tribench.workers.pool import Pool

QUICK_WARNING = (
    "--quick compiles the frameworks side by side, which can lengthen their first calls."
)
BUSY_WARNING = (
    "The machine was busy with other work. Close it and run again before you trust these times."
)


def measure(session: Session) -> None:
    with _empty_cache() as cache:
        rounds = Rounds(session, cache)
        rounds.take_the_fewest()
        rounds.add_until_precise()
    frameworks = {cell.implementation.framework.name for cell in session.cells}
    warnings = session.recorder.results.warnings  # a resumed run may have some already
    if session.options.quick and len(frameworks) > 1 and QUICK_WARNING not in warnings:
        warnings.append(QUICK_WARNING)
    if rounds.load.was_busy() and BUSY_WARNING not in warnings:
        warnings.append(BUSY_WARNING)


class Rounds:
    def __init__(self, session: Session, cache: Path) -> None:
        self.session, self.cache, self.recorder = session, cache, session.recorder
        self.load, self.began = Load(), monotonic()
        # What the last round took to start its workers, and then for each workload.
        self.starting_seconds, self.seconds = 0.0, dict.fromkeys(session.groups, 0.0)

    def take_the_fewest(self) -> None:
        session, numbers = self.session, range(self.recorder.results.rounds)
        session.progress.expect(
            sum(self.recorder.needs(c, n) for n in numbers for c in session.cells)
        )
        for number in numbers:
            self._take(dict.fromkeys(session.groups, number))

    def add_until_precise(self) -> None:
        """A workload's cells all get a further round if one needs it, so that they stay paired."""
        while wanted := self._that_fit_in_the_time(self._imprecise()):
            self.session.progress.expect_more(sum(len(self._timed(spec)) for spec in wanted))
            self._take({spec: self._rounds_of(spec) for spec in wanted})

    def _timed(self, spec: Spec) -> list[CellResult]:
        records = (self.recorder.records[cell] for cell in self.session.groups[spec])
        return [record for record in records if record.rounds]

    def _rounds_of(self, spec: Spec) -> int:
        return min(len(record.rounds) for record in self._timed(spec))

    def _imprecise(self) -> list[Spec]:
        """First the one whose intervals, taken together, are farthest from the precision."""
        precision, most = self.recorder.results.precision, self.session.options.most_rounds
        specs = (s for s in self.session.groups if self._timed(s) and self._rounds_of(s) < most)
        excess = {s: excess_width(self._timed(s), precision) for s in specs} if precision else {}
        return sorted(filter(excess.get, excess), key=lambda spec: -excess[spec])

    def _that_fit_in_the_time(self, specs: list[Spec]) -> list[Spec]:
        left = self.session.options.seconds_for_precision - (monotonic() - self.began)
        left, fitting = left - self.starting_seconds, []
        for spec in specs:
            if self.seconds[spec] < left:
                fitting.append(spec)
                left -= self.seconds[spec]
        return fitting

    def _take(self, numbers: dict[Spec, int]) -> None:
        """The round of this number, for each of these workloads."""
        session, needs = self.session, self.recorder.needs
        due = {s: [c for c in session.groups[s] if needs(c, n)] for s, n in numbers.items()}
        if not (everyone := [cell for cells in due.values() for cell in cells]):
            return
        with session.new_pool(self.cache) as pool:
            began = monotonic()
            if not session.options.startup:
                start_workers(session, pool, everyone)
            self.starting_seconds = monotonic() - began
            for spec in filter(due.get, due):
                began = monotonic()
                if session.options.startup:
                    self._each_alone(due[spec], numbers[spec])
                else:
                    WorkloadRound(session, pool, numbers[spec], self.load).run(due[spec])
                self.seconds[spec] = monotonic() - began
            if 0 in numbers.values():
                self._measure_peaks(pool, everyone)

    def _each_alone(self, cells: list[Cell], number: int) -> None:
        for cell in random.sample(cells, len(cells)):
            with _empty_cache() as cache, self.session.new_pool(cache) as pool:
                WorkloadRound(self.session, pool, number, self.load).run([cell])
                self._measure_peaks(pool, [cell])

    def _measure_peaks(self, pool: Pool, cells: list[Cell]) -> None:
        """After the samples: its large matrices would change how the allocator behaves."""
        for cell in {(cell.implementation, cell.process): cell for cell in cells}.values():
            with contextlib.suppress(CellFailure):
                if pool.has_worker(cell):
                    self.recorder.note_peak(cell.process, pool.worker(cell)[0].host.peak_flops())


@contextlib.contextmanager
def _empty_cache() -> Iterator[Path]:
    with TemporaryDirectory(prefix="tribench-", ignore_cleanup_errors=True) as folder:
        yield Path(folder)
