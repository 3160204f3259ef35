"""Derives every reported time and ratio from the raw samples."""

import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from statistics import median
from typing import TypeVar

from tribench.results.records import CellResult, Results
from tribench.timing.statistics import Estimate, estimate, paired_ratio

Key = TypeVar("Key", bound=Hashable)


def summarise(results: Results) -> None:
    timed = [cell for cell in results.cells if cell.rounds]
    for cell in timed:
        cell.step_seconds = estimate(step_times(cell))
        cold = [each.first_call_seconds for each in cell.rounds if each.cold]
        cell.first_call_seconds = estimate(cold or [cell.rounds[0].first_call_seconds])
        first_call = cell.first_call_seconds.median
        cell.recipe_seconds = cell.first_call_seconds
        if cell.recipe_steps > 1:
            cell.recipe_seconds = cell.step_seconds.scaled(cell.recipe_steps - 1, first_call)

    for rivals in grouped(timed, lambda cell: (cell.contest, cell.mode)).values():
        for cell, ratio, standing in ranking(rivals):
            cell.ratio_to_fastest, cell.standing = ratio, standing
    for modes in grouped(timed, lambda cell: (cell.contest, cell.label)).values():
        for cell in modes[1:]:
            cell.break_even_steps = (
                _break_even(cell, modes[0]) if modes[0].mode == "eager" else None
            )


def step_times(cell: CellResult) -> list[float]:
    """One for each process."""
    return [median(each.samples) for each in cell.rounds]


def step_ratio(above: CellResult, below: CellResult) -> Estimate:
    rounds = min(len(above.rounds), len(below.rounds))  # they differ only in an unfinished run
    return paired_ratio(step_times(above)[:rounds], step_times(below)[:rounds])


def ranking(rivals: list[CellResult]) -> list[tuple[CellResult, Estimate | None, str | None]]:
    """Fastest first, each with its ratio to that one. A winner must clearly beat all the rest."""
    best, *rest = sorted(rivals, key=lambda cell: estimate(step_times(cell)).median)
    ratios = [step_ratio(cell, best) for cell in rest]
    if not rest or any(ratio.low is None for ratio in ratios):
        return [(best, None, None), *((c, r, None) for c, r in zip(rest, ratios, strict=True))]
    standings = ["slower" if ratio.is_clearly_above_one() else "tie" for ratio in ratios]
    first = (best, None, "tie" if "tie" in standings else "fastest")
    return [first, *zip(rest, ratios, standings, strict=True)]


def grouped(
    cells: Iterable[CellResult], key: Callable[[CellResult], Key]
) -> dict[Key, list[CellResult]]:
    groups = defaultdict(list)
    for cell in cells:
        groups[key(cell)].append(cell)
    return dict(groups)


def _break_even(cell: CellResult, eager: CellResult) -> int | None:
    """The steps after which compiling has paid for itself; None where it is not clearly faster."""
    assert cell.step_seconds and cell.first_call_seconds
    assert eager.step_seconds and eager.first_call_seconds
    gain = step_ratio(eager, cell)
    saved = eager.step_seconds.median - cell.step_seconds.median
    if saved <= 0 or (gain.low is not None and not gain.is_clearly_above_one()):
        return None
    extra = cell.first_call_seconds.median - eager.first_call_seconds.median
    return 1 + max(math.ceil(extra / saved), 0)
