"""Recognises samples from slow spells: stretches of seconds in which a shared machine is slower.

Other work only ever adds time, so a cell's fastest round shows what it takes when left alone.
"""

from collections.abc import Sequence
from statistics import median

from tribench.timing.statistics import Estimate, estimate

SLOW = 1.2  # times the median of the cell's fastest round
ENOUGH = 3  # samples in a round that are not slow
PATIENCE = 4.0  # seconds that one round of a workload may spend on taking samples again
ROUNDS_FOR_EACH_LEFT_OUT = 4

Rounds = Sequence[Sequence[float]]  # a cell's samples: those of each round, by turn


def usable(rounds: Rounds) -> list[dict[int, float]]:
    """The samples that count, by their turn, in each round.

    A round with only slow samples may have met a spell, or be a slow process. One round in four
    may be left out for that. Any more keep their fastest sample, and so widen the interval.
    """
    limit = _limit(rounds)
    kept = [{turn: time for turn, time in enumerate(each) if time <= limit} for each in rounds]
    slow = sorted((i for i, each in enumerate(kept) if not each), key=lambda i: -min(rounds[i]))
    for i in slow[len(rounds) // ROUNDS_FOR_EACH_LEFT_OUT :]:
        kept[i] = {rounds[i].index(min(rounds[i])): min(rounds[i])}
    return kept


def needs_more(rounds: Rounds) -> bool:
    """Whether the last round has too few samples that are not slow."""
    limit = _limit(rounds)
    return sum(time <= limit for time in rounds[-1]) < min(ENOUGH, len(rounds[-1]) // 2 + 1)


def medians(rounds: Rounds) -> list[float]:
    """One for each round that counts."""
    return [median(each.values()) for each in usable(rounds) if each]


def paired_ratio(above: Rounds, below: Rounds, risk: float = 0.05) -> Estimate:
    """Turn by turn, so that whatever slowed both of them cancels."""
    ratios, count = [], min(len(above), len(below))  # an unfinished run may lack a round
    for a, b in zip(usable(above[:count]), usable(below[:count]), strict=True):
        if shared := a.keys() & b.keys():
            ratios.append(median(a[turn] / b[turn] for turn in shared))
        elif a and b:
            ratios.append(median(a.values()) / median(b.values()))
    return estimate(ratios, risk)


def _limit(rounds: Rounds) -> float:
    return SLOW * min(map(median, rounds))
