"""Sizes a sample by time, and warms up until it is steady."""

import math
from collections.abc import Callable
from dataclasses import dataclass

# Long beside the cost of one call, and no longer: many short samples beat a few long ones.
SAMPLE_SECONDS = 0.02
FUSED_SECONDS = 0.04  # a call of a fused loop looks for changes in the model, for up to 2 ms
PEER_SECONDS = 0.4  # entering Keras's fit takes milliseconds, which must not count against it
# A worker idles between its samples, and its next 10 ms are slow. A script that trains never idles.
LEAD_IN_SECONDS, LONG_STEP_SECONDS = 0.01, 0.04
FAR_SLOWER = 2.0  # more than waking up can explain
SAMPLES, MOST_FURTHER_SAMPLES = 5, 25
FEWEST_SAMPLES, SLOW_SECONDS = 3, 0.25  # where a sample takes that long
LONGEST_SECONDS = 2.0  # of a sample, unless one step takes longer
MOST_WARM_UPS = 6
STEADY = 0.95  # a warm-up that is less than 5% faster than the best so far is the last

Timer = Callable[[int], float]  # seconds for so many steps


@dataclass(frozen=True)
class SampleSize:
    steps: int  # in one sample
    step_seconds: float  # roughly

    @property
    def samples(self) -> int:
        return FEWEST_SAMPLES if self.steps * self.step_seconds > SLOW_SECONDS else SAMPLES

    @property
    def lead_in(self) -> int:
        """The untimed steps before a sample. In a long step, the slow start does not matter."""
        is_long = self.step_seconds > LONG_STEP_SECONDS
        return 0 if is_long else math.ceil(LEAD_IN_SECONDS / self.step_seconds)


def with_lead_in(seconds: float, steps: int, lead_in_seconds: float, lead_in: int) -> float:
    """A sample's seconds, at the pace of both parts together if one was far slower than the other.

    Otherwise a cost that comes every so many steps could always fall in the same part.
    """
    if 1 / FAR_SLOWER < (lead_in_seconds / lead_in) / (seconds / steps) < FAR_SLOWER:
        return seconds
    return (seconds + lead_in_seconds) * steps / (steps + lead_in)


def warm_up(timer: Timer, target: float = SAMPLE_SECONDS, steps_per_call: int = 1) -> SampleSize:
    """A sample takes about `target` seconds, and its steps are a multiple of `steps_per_call`."""
    each_call: list[float] = []

    def seconds_for(calls: int) -> float:
        seconds = timer(calls * steps_per_call)
        each_call.append(seconds / calls)
        return seconds

    calls, seconds = 1, seconds_for(1)
    while seconds < target * 0.7:
        calls = min(math.ceil(calls * target / seconds), 100 * calls)
        seconds = seconds_for(calls)
    for _ in range(MOST_WARM_UPS):
        best, seconds = seconds, seconds_for(calls)
        if seconds > STEADY * best:
            break
    # By the fastest steps, or a cost that comes every so many steps could fall between the samples.
    usual = min(each_call[-2:])
    calls = math.ceil(min(target / min(each_call), LONGEST_SECONDS / usual))
    return SampleSize(calls * steps_per_call, usual / steps_per_call)
