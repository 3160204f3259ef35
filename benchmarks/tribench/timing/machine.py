"""Watches the machine itself: its drift, and other work on it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from time import perf_counter, process_time

import numpy as np
import psutil

from tribench.allocator import reuse_freed_memory

BUSY_CORES = 0.25


def control_seconds() -> float:
    """A fixed mixture of interpreter, vector and matrix work, too small to use threads.

    Saved results are compared through it, so it must not change within a format.
    """
    reuse_freed_memory()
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
    """How many cores other programs used while samples were taken."""

    def __init__(self) -> None:
        self.seconds = self.others = 0.0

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
