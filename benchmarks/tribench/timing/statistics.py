"""Intervals over processes. Samples within one process are too alike to count separately.

Times vary in proportion to their size, so all of this works on logarithms.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean, geometric_mean, stdev

WORTH_NAMING = 1.03  # a smaller gap is a tie, however sure
SLOW_SPELL = 2.0  # a time from a single process may be this many times too long
UNSEEN_DRIFT = 0.02  # a machine's speed also varies more slowly than a short run can show


@dataclass(frozen=True)
class Estimate:
    median: float  # the geometric mean, over the processes, of each one's median
    low: float | None = None  # of the 95% interval; None from a single process
    high: float | None = None

    def scaled(self, factor: float) -> "Estimate":
        low, high = (None if x is None else x * factor for x in (self.low, self.high))
        return Estimate(self.median * factor, low, high)

    def plus(self, other: "Estimate") -> "Estimate":
        """The ends add up, since a slow process tends to be slow at everything."""
        ends = ((self.low, other.low), (self.high, other.high))
        low, high = (None if a is None or b is None else a + b for a, b in ends)
        return Estimate(self.median + other.median, low, high)

    def inverted(self) -> "Estimate":
        low, high = (None if x is None else 1 / x for x in (self.high, self.low))
        return Estimate(1 / self.median, low, high)

    def ends(self) -> tuple[float, float]:
        """Of its interval. Where it has none, it allows for a slow spell, which only adds time."""
        if self.low is None or self.high is None:
            return self.median / SLOW_SPELL, self.median * WORTH_NAMING
        return self.low, self.high

    @property
    def width(self) -> float:
        """The upper side of the interval, which is the wider one, as a share of the value."""
        return math.inf if self.high is None else self.high / self.median - 1

    def is_clearly_above_one(self) -> bool:
        return self.low is not None and self.low > 1 and self.median > WORTH_NAMING


def estimate(values: Sequence[float], risk: float = 0.05, drift: float = 0.0) -> Estimate:
    """From one value per process: their geometric mean, with Student's interval.

    `drift` is a standard deviation that is added to theirs.
    """
    logs = [math.log(value) for value in values]
    if len(logs) == 1:
        return Estimate(values[0])
    error = math.hypot(stdev(logs), drift) / math.sqrt(len(logs))
    return _interval(fmean(logs), error, len(logs) - 1, risk)


def unpaired_ratio(above: Sequence[float], below: Sequence[float], risk: float) -> Estimate:
    """For times from two runs. The interval misses the truth with the chance `risk`.

    A run of one round is taken to vary as the other does, and may have met a slow spell too.
    """
    ratio = geometric_mean(above) / geometric_mean(below)
    variance, freedom = _pooled_variance([above, below])
    if freedom == 0:
        return Estimate(ratio)
    error = math.sqrt(variance * (1 / len(above) + 1 / len(below)))
    low, high = _interval(math.log(ratio), error, freedom, risk).ends()
    spell_above, spell_below = (SLOW_SPELL if len(each) == 1 else 1 for each in (above, below))
    return Estimate(ratio, low / spell_above, high * spell_below)


def _pooled_variance(groups: Sequence[Sequence[float]]) -> tuple[float, int]:
    logs = [[math.log(value) for value in group] for group in groups if group]
    freedom = sum(len(group) - 1 for group in logs)
    return sum((x - fmean(group)) ** 2 for group in logs for x in group) / max(freedom, 1), freedom


def _interval(centre: float, error: float, freedom: int, risk: float) -> Estimate:
    from scipy.special import stdtrit  # slow to import, and only timing needs it

    half = min(float(stdtrit(freedom, 1 - risk / 2)) * error, 100)
    return Estimate(math.exp(centre), math.exp(centre - half), math.exp(centre + half))
