"""Recognises samples from slow spells: stretches of seconds in which a shared machine is slower.

Other work only ever adds time, so a cell's fastest round shows what it takes when left alone.
"""

from collections.abc import Sequence
from statistics import median
from typing import Protocol

from tribench.timing.statistics import Estimate, estimate

# Times the median of the cell's fastest round. A lower limit would cut into the machine's drift,
# and make the intervals too narrow.
SLOW = 1.5
SLOW_CONTROL = 1.3  # times the control's fastest
ENOUGH = 4  # samples in a round that are not slow
MOST_FURTHER_TURNS = 10
ROUNDS_FOR_EACH_LEFT_OUT = 4


class Round(Protocol):
    samples: list[float]  # by turn
    control_seconds: float


def usable(rounds: Sequence[Round]) -> list[list[float]]:
    """The samples that count in each round.

    A round with only slow samples is left out if the control was slow too. Otherwise the process
    itself may be slow, so only one such round in four is. Any more keep their fastest sample.
    """
    samples = [each.samples for each in rounds]
    limit, spells = _limit(samples), _with_a_slow_control(rounds)
    kept = [[time for time in each if time <= limit] for each in samples]
    unexplained = [i for i, each in enumerate(kept) if not each and i not in spells]
    unexplained.sort(key=lambda i: -min(samples[i]))
    for i in unexplained[(len(rounds) - len(spells)) // ROUNDS_FOR_EACH_LEFT_OUT :]:
        kept[i] = [min(samples[i])]
    return kept


def needs_more(earlier: Sequence[Round], samples: list[float]) -> bool:
    """Whether the round in progress has too few samples that are not slow."""
    limit = _limit([*(each.samples for each in earlier), samples])
    return sum(time <= limit for time in samples) < ENOUGH


def medians(rounds: Sequence[Round]) -> list[float]:
    """One for each round that counts."""
    return [median(each) for each in usable(rounds) if each]


def paired_ratio(above: Sequence[Round], below: Sequence[Round], risk: float = 0.05) -> Estimate:
    """Turn by turn, so that whatever slowed both of them cancels.

    It takes every turn of a round that counts. Choosing each cell's samples would favour one.
    """
    ratios = []
    for a, b, *counts in zip(above, below, usable(above), usable(below), strict=False):
        if all(counts):
            ratios.append(median(x / y for x, y in zip(a.samples, b.samples, strict=False)))
    if not ratios:  # with --startup, each cell meets spells of its own
        return Estimate(estimate(medians(above)).median / estimate(medians(below)).median)
    return estimate(ratios, risk)


def _limit(samples: list[list[float]]) -> float:
    return SLOW * min(map(median, samples))


def _with_a_slow_control(rounds: Sequence[Round]) -> set[int]:
    """Never the two fastest, since an interval needs two."""
    controls = sorted((each.control_seconds, i) for i, each in enumerate(rounds))
    return {i for seconds, i in controls[2:] if seconds > SLOW_CONTROL * controls[0][0]}
