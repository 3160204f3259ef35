"""Recognises samples that were slowed by other work, as in the slow spells of a shared machine.

Other work only ever adds time, so a cell's fastest samples show what it takes when left alone.
"""

from collections.abc import Sequence
from statistics import fmean, median

from tribench.timing.statistics import Estimate, estimate

Samples = Sequence[float]  # of one cell in one round

SLOW_SAMPLE = 1.05  # times the round's fastest
SLOW_ROUND = 1.15  # times the others. Less would cut into the machine's drift, and hide it.
# Limits for a round's mean divided by its undisturbed median. On a very noisy machine, steady
# code stayed under the first in at least one round, and under the second in most.
UNEVEN, VERY_UNEVEN = 1.3, 2.0
ENOUGH = 3  # samples in a round that are not slow
ROUNDS_FOR_EACH_LEFT_OUT = 4


def undisturbed(samples: Samples) -> list[float]:
    limit = SLOW_SAMPLE * min(samples)
    return [time for time in samples if time <= limit]


def time_of(samples: Samples) -> float:
    return median(undisturbed(samples))


def is_uneven(rounds: Sequence[Samples]) -> bool:
    """Whether slow samples keep coming back, as when the code pays a cost every so many steps."""
    excess = [fmean(each) / time_of(each) for each in rounds]
    return min(excess) > UNEVEN or median(excess) > VERY_UNEVEN


def needs_more(earlier: Sequence[Samples], samples: Samples) -> bool:
    """Whether the cell is uneven, or its present round is slow or has few samples that count."""
    is_slow = any(time_of(samples) > SLOW_ROUND * time_of(each) for each in earlier)
    return is_slow or is_uneven([*earlier, samples]) or len(undisturbed(samples)) < ENOUGH


def counted(rounds: Sequence[Samples]) -> list[list[float]]:
    """The samples that count in each round; for an uneven cell, the mean of them all.

    A slow round may have met a long spell, but its process may also be slow. So only one round in
    four is left out, and any more widen the interval.
    """
    if is_uneven(rounds):
        return [[fmean(each)] for each in rounds]
    times = list(map(time_of, rounds))
    slowest = sorted(range(len(rounds)), key=lambda i: -times[i])
    suspects = slowest[: len(rounds) // ROUNDS_FOR_EACH_LEFT_OUT]
    left_out = {i for i in suspects if times[i] > SLOW_ROUND * median(times)}
    return [[] if i in left_out else undisturbed(each) for i, each in enumerate(rounds)]


def medians(rounds: Sequence[Samples]) -> list[float]:
    """One for each round that counts."""
    return [median(each) for each in counted(rounds) if each]


def paired_ratio(
    above: Sequence[Samples], below: Sequence[Samples], risk: float = 0.05
) -> Estimate:
    """Round by round. The two took turns within seconds, so the machine's drift cancels."""
    pairs = zip(counted(above[: len(below)]), counted(below[: len(above)]), strict=True)
    return estimate([median(a) / median(b) for a, b in pairs if a and b], risk)
