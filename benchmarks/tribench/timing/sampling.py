"""Sizes a sample by time, and warms up until it is steady."""

import math
from collections.abc import Callable

SAMPLE_SECONDS = 0.04  # long beside the cost of one call, short beside the machine's drift
SAMPLES = 7
FEWEST_SAMPLES, SLOW_SECONDS = 3, 0.25  # where a single step takes that long
MOST_WARM_UPS = 6
STEADY = 0.95  # a warm-up that is less than 5% faster than the best so far is the last

Timer = Callable[[int], float]  # seconds for so many steps


def warm_up(timer: Timer) -> tuple[int, int]:
    """The steps in one sample, and how many samples to take."""
    steps, seconds = 1, timer(1)
    while seconds < SAMPLE_SECONDS * 0.7:
        steps = min(math.ceil(steps * SAMPLE_SECONDS / seconds), 100 * steps)
        seconds = timer(steps)
    for _ in range(MOST_WARM_UPS):
        best, seconds = seconds, timer(steps)
        if seconds > STEADY * best:
            seconds = min(seconds, best)
            break
    steps = math.ceil(steps * SAMPLE_SECONDS / seconds)
    return steps, FEWEST_SAMPLES if steps == 1 and seconds > SLOW_SECONDS else SAMPLES
