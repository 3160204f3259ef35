"""Whether a time has changed, for `compare` and for two environments in one run."""

from collections.abc import Sequence

from tribench.terms import Change
from tribench.timing.statistics import Estimate

RISK = 0.05  # of calling any unchanged cell changed, over all the cells together


def change_of(ratios: Sequence[Estimate], threshold: float) -> Change:
    """Each ratio is new over old, reckoned in another way. A change must show in all of them."""
    ways: dict[Change, Sequence[Estimate]]
    ways = {"slower": ratios, "faster": [ratio.inverted() for ratio in ratios]}
    for change, each in ways.items():
        if all(r.is_clearly_above_one() and r.median > 1 + threshold for r in each):
            return change
    # "Unchanged" is a claim too: the interval must rule out a slowdown past the threshold.
    is_ruled_out = any(r.high is not None and r.high <= 1 + threshold for r in ratios)
    return "unchanged" if is_ruled_out else "too noisy to tell"
