"""Watches the machine itself: its drift, and other work on it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from statistics import median
from time import perf_counter, process_time, sleep

import numpy as np
import psutil

from tribench.timing.spells import SLOW_CONTROL

BUSY_CORES = 0.25
CONTROLS, PAUSE = 5, 0.2  # in each look at the machine, and the seconds between two looks


def control_seconds() -> float:
    """A fixed mixture of interpreter, vector and matrix work, too small to use threads.

    Saved results are compared through it, so it must not change within a format.
    """
    np.empty(
        2**20
    )  # once glibc has freed a large block, it keeps small ones, which halves the time
    matrix, vector = np.full((48, 48), 0.5), np.linspace(0, 1, 20_000)
    fastest = np.inf
    for _ in range(3):
        began = perf_counter()
        for _ in range(20):
            np.sqrt(vector * vector + 1).sum()
            for _ in range(10):
                matrix @ matrix
            sum(i * i for i in range(1000))
        fastest = min(fastest, perf_counter() - began)
    return fastest


class Load:
    """Slow spells, and how many cores other programs used while samples were taken."""

    def __init__(self) -> None:
        self.seconds = self.others = 0.0
        self.fastest_control = np.inf
        self.patience = 0.0  # the seconds that may still be spent waiting

    def control(self) -> float:
        seconds = control_seconds()
        self.fastest_control = min(self.fastest_control, seconds)
        return seconds

    def is_calm(self) -> bool:
        return (
            median(self.control() for _ in range(CONTROLS)) <= SLOW_CONTROL * self.fastest_control
        )

    def wait_for_calm(self) -> bool:
        """Until a slow spell is over, or the patience is spent. Gives whether it is over."""
        while not (is_calm := self.is_calm()) and self.patience > 0:
            sleep(PAUSE)
            self.patience -= PAUSE
        return is_calm

    @contextmanager
    def watching(self, workers_cpu: Callable[[], float]) -> Iterator[None]:
        began, others = perf_counter(), _busy_seconds() - process_time() - workers_cpu()
        yield
        self.seconds += perf_counter() - began
        self.others += _busy_seconds() - process_time() - workers_cpu() - others

    def was_busy(self) -> bool:
        return self.others / max(self.seconds, 1) >= max(BUSY_CORES, 0.05 * psutil.cpu_count())


def _busy_seconds() -> float:
    times = psutil.cpu_times()
    return sum(getattr(times, kind, 0.0) for kind in ("user", "nice", "system", "steal"))
