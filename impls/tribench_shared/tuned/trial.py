"""A short trial between ways of doing the same work, on the machine that will do it."""

import math
from collections.abc import Callable, Sequence
from time import perf_counter

Work = Callable[[int], object]  # does it so many times, and returns when it is done

SAMPLE_SECONDS, SAMPLES = 0.01, 3
CLEARLY = 0.9  # of the first way's time; a smaller gain may be noise


def seconds_each(work: Work, count: int) -> float:
    began = perf_counter()
    work(count)
    return (perf_counter() - began) / count


def fastest(ways: Sequence[Work]) -> int:
    """The number of the way to use: the first, unless another is clearly faster."""
    for work in ways:
        work(1)  # which may compile
    best = [seconds_each(work, 1) for work in ways]
    count = math.ceil(SAMPLE_SECONDS / best[0])
    for _ in range(SAMPLES if min(best) < 10 * SAMPLE_SECONDS else 0):
        best = [min(old, seconds_each(work, count)) for old, work in zip(best, ways, strict=True)]
    return best.index(min(best)) if min(best) < CLEARLY * best[0] else 0
