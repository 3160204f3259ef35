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
from tribench.results.summary import widest_interval
from tribench.timing.machine import Load
from tribench.workers.messages import CellFailure
from tribench.workers.pool import Pool


def measure(session: Session) -> None:
    with _empty_cache() as cache:
        rounds = Rounds(session, cache)
        rounds.take_the_fewest()
        rounds.add_until_precise()
    if warning := rounds.load.warning():
        session.recorder.results.warnings.append(warning)


class Rounds:
    def __init__(self, session: Session, cache: Path) -> None:
        self.session, self.cache, self.recorder = session, cache, session.recorder
        self.load, self.began = Load(), monotonic()
        self.seconds: dict[Spec, float] = {}  # that each workload's last round took

    def take_the_fewest(self) -> None:
        session, numbers = self.session, range(self.recorder.results.rounds)
        session.progress.expect(
            sum(self.recorder.needs(c, n) for n in numbers for c in session.cells)
        )
        for number in numbers:
            self._take(dict.fromkeys(session.groups, number), deadline=None)

    def add_until_precise(self) -> None:
        """A workload's cells all get a further round if one needs it, so that they stay paired."""
        precision, options = self.recorder.results.precision, self.session.options
        while precision:
            widths, numbers = {}, {}
            for spec, cells in self.session.groups.items():
                timed = [r for cell in cells if (r := self.recorder.records[cell]).rounds]
                numbers[spec] = min((len(record.rounds) for record in timed), default=0)
                if timed and numbers[spec] < options.most_rounds:
                    widths[spec] = widest_interval(timed)
            wanted = sorted((s for s in widths if widths[s] > precision), key=lambda s: -widths[s])
            deadline = self.began + options.seconds_for_precision
            if not self._take({spec: numbers[spec] for spec in wanted}, deadline):
                break

    def _take(self, numbers: dict[Spec, int], deadline: float | None) -> bool:
        """One round of each of these workloads that there is time for. Gives whether any was."""
        session, taken = self.session, False
        due = {
            s: [c for c in session.groups[s] if self.recorder.needs(c, n)]
            for s, n in numbers.items()
        }
        with session.new_pool(self.cache) as pool:
            if not session.options.startup:
                start_workers(session, pool, [cell for cells in due.values() for cell in cells])
            for spec, number in numbers.items():
                cells = due[spec]
                began = monotonic()
                if not cells or (deadline and began + self.seconds.get(spec, 0) > deadline):
                    continue
                if session.options.startup:
                    self._each_alone(cells, number)
                else:
                    WorkloadRound(session, pool, number, self.load).run(cells)
                self.seconds[spec], taken = monotonic() - began, True
            if 0 in numbers.values():
                self._measure_peaks(pool)
        return taken

    def _each_alone(self, cells: list[Cell], number: int) -> None:
        for cell in random.sample(cells, len(cells)):
            with _empty_cache() as cache, self.session.new_pool(cache) as pool:
                WorkloadRound(self.session, pool, number, self.load).run([cell])
                self._measure_peaks(pool)

    def _measure_peaks(self, pool: Pool) -> None:
        """After the samples: its large matrices would change how the allocator behaves."""
        for (_, process), (worker, _) in pool.workers.items():
            with contextlib.suppress(CellFailure):
                if worker.alive:
                    self.recorder.note_peak(process, worker.host.peak_flops())


@contextlib.contextmanager
def _empty_cache() -> Iterator[Path]:
    with TemporaryDirectory(prefix="tribench-", ignore_cleanup_errors=True) as folder:
        yield Path(folder)
