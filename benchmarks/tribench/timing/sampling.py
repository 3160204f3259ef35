"""Sizes a sample by time, and warms up until it is steady."""

import math
from collections.abc import Callable
from dataclasses import dataclass

SAMPLE_SECONDS = 0.04  # long beside the cost of one call, short beside the machine's drift
PEER_SECONDS = 0.4  # entering Keras's fit takes milliseconds, which must not count against it
SAMPLES = 5
FEWEST_SAMPLES, SLOW_SECONDS = 3, 0.25  # where a sample takes that long
MOST_WARM_UPS = 6
STEADY = 0.95  # a warm-up that is less than 5% faster than the best so far is the last

Timer = Callable[[int], float]  # seconds for so many steps


@dataclass(frozen=True)
class SampleSize:
    steps: int  # in one sample
    samples: int


def warm_up(timer: Timer, steps_per_call: int = 1) -> SampleSize:
    """A sample's steps are a multiple of `steps_per_call`."""
    target = SAMPLE_SECONDS if steps_per_call == 1 else PEER_SECONDS
    calls, seconds = 1, timer(steps_per_call)
    while seconds < target * 0.7:
        calls = min(math.ceil(calls * target / seconds), 100 * calls)
        seconds = timer(calls * steps_per_call)
    for _ in range(MOST_WARM_UPS):
        best, seconds = seconds, timer(calls * steps_per_call)
        if seconds > STEADY * best:
            seconds = min(seconds, best)
            break
    steps = math.ceil(calls * target / seconds) * steps_per_call
    return SampleSize(steps, FEWEST_SAMPLES if seconds > SLOW_SECONDS else SAMPLES)
