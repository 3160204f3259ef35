"""Recognises samples that were slowed by other work, as in the slow spells of a shared machine.

Other work only ever adds time, so a cell's fastest samples show what it takes when left alone.
"""

from collections.abc import Sequence
from itertools import pairwise
from statistics import fmean, median

from tribench.timing.statistics import Estimate, estimate

Samples = Sequence[float]  # of one cell in one round

SLOW_SAMPLE = 1.05  # times the round's fastest
SUSPECT_ROUND = 1.15  # times an earlier one, so that it takes further samples
SLOW_ROUND = 1.35  # times the others. Less would cut into the machine's drift, and hide it.
# Limits for a round's mean divided by its undisturbed median. A noisy machine can take steady code
# past the first, but hardly past the second.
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
    return median(excess) > VERY_UNEVEN or (min(excess) > UNEVEN and all(map(has_gap, rounds)))


def has_gap(samples: Samples) -> bool:
    """A cost in the code parts the samples into two groups. A noisy machine spreads them out."""
    return any(slower > UNEVEN * faster for faster, slower in pairwise(sorted(samples)))


def needs_more(earlier: Sequence[Samples], samples: Samples) -> bool:
    """Whether the cell is uneven, or its present round is slow or has few samples that count."""
    is_slow = any(time_of(samples) > SUSPECT_ROUND * time_of(each) for each in earlier)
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
    above, below = above[: len(below)], below[: len(above)]
    if is_uneven(above) or is_uneven(below):  # so that both bear the machine's noise
        return estimate([fmean(a) / fmean(b) for a, b in zip(above, below, strict=True)], risk)
    pairs = zip(counted(above), counted(below), strict=True)
    return estimate([median(a) / median(b) for a, b in pairs if a and b], risk)
