"""Derives every reported time and ratio from the raw samples."""

import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable

from tribench.results.records import PEER, CellResult, Results
from tribench.terms import Standing
from tribench.timing import spells
from tribench.timing.changes import RISK, change_of
from tribench.timing.statistics import UNSEEN_DRIFT, Estimate, estimate


def summarise(results: Results) -> None:
    timed = [cell for cell in results.cells if cell.rounds]
    for cell in timed:
        cold = [each for each in cell.rounds if each.cold]  # the first alone, but for --startup
        cell.first_call_seconds = estimate([each.first_call_seconds for each in cold])
        cell.step_seconds = step_time(cell)
        if cell.implementation != PEER:  # whose first call is many steps
            later_steps = cell.step_seconds.scaled(cell.recipe_steps - 1)
            cell.recipe_seconds = until_first_step(cell).plus(later_steps)

    ours = [cell for cell in timed if cell.implementation != PEER]
    for cells in by_workload(timed):
        peers = [cell for cell in cells if cell.implementation == PEER]
        for cell in (cell for cell in cells if cell.implementation != PEER):
            cell.speedups = {peer.label: step_ratio(peer, cell) for peer in peers}
    for cells in by_workload(ours):
        for rank, cell in enumerate(by_recipe_time(cells), 1):
            cell.recipe_rank = rank
    _compare_environments(ours, results.threshold)
    for rivals in grouped(ours, lambda cell: (cell.workload_key, cell.mode)).values():
        for cell, ratio, standing in ranking(rivals):
            cell.ratio_to_fastest, cell.standing = ratio, standing
    for modes in grouped(timed, lambda cell: (cell.workload_key, cell.label)).values():
        for cell in modes[1:]:
            cell.break_even_steps = (
                _break_even(cell, modes[0]) if modes[0].mode == "eager" else None
            )


def step_times(cell: CellResult) -> list[float]:
    """One for each process."""
    return spells.medians(cell.samples)


def step_time(cell: CellResult) -> Estimate:
    return estimate(step_times(cell), drift=UNSEEN_DRIFT)


def slow_samples(cell: CellResult) -> int:
    """How many were left out."""
    if spells.is_uneven(cell.samples):
        return 0
    return sum(map(len, cell.samples)) - sum(map(len, spells.counted(cell.samples)))


def excess_width(cells: list[CellResult], precision: float) -> float:
    """By how much their intervals are wider than that, in all."""
    return sum(max(step_time(cell).width - precision, 0) for cell in cells)


def step_ratio(above: CellResult, below: CellResult, risk: float = 0.05) -> Estimate:
    return spells.paired_ratio(above.samples, below.samples, risk)


def until_first_step(cell: CellResult) -> Estimate:
    """All that a new process with an empty cache pays for compiling, and the first step."""
    return estimate(
        [r.compiler_start_seconds + r.first_call_seconds for r in cell.rounds if r.cold]
    )


def by_recipe_time(cells: list[CellResult]) -> list[CellResult]:
    timed = ((cell.recipe_seconds.median, i) for i, cell in enumerate(cells) if cell.recipe_seconds)
    return [cells[i] for _, i in sorted(timed)]


def first_to_finish(rivals: list[CellResult]) -> list[CellResult]:
    """Several, where their times are too close, or too uncertain, to name one."""
    ranges = [(cell, *_recipe_range(cell)) for cell in by_recipe_time(rivals)]
    return [cell for cell, shortest, _ in ranges if shortest <= ranges[0][2]]


def clearly_first(rivals: list[CellResult]) -> CellResult | None:
    """None in a tie, and where it had no rival with a time."""
    firsts = first_to_finish(rivals)
    return firsts[0] if len(firsts) == 1 < len(by_recipe_time(rivals)) else None


def _recipe_range(cell: CellResult) -> tuple[float, float]:
    first_low, first_high = until_first_step(cell).ends()
    rest_low, rest_high = step_time(cell).scaled(cell.recipe_steps - 1).ends()
    return first_low + rest_low, first_high + rest_high


def ranking(rivals: list[CellResult]) -> list[tuple[CellResult, Estimate | None, Standing | None]]:
    """Fastest first, each with its ratio to that one. A winner must clearly beat all the rest."""
    best, *rest = sorted(rivals, key=lambda cell: step_time(cell).median)
    ratios = [step_ratio(cell, best) for cell in rest]
    if not rest or any(ratio.low is None for ratio in ratios):
        return [(best, None, None), *((c, r, None) for c, r in zip(rest, ratios, strict=True))]
    standings: list[Standing]
    standings = ["slower" if ratio.is_clearly_above_one() else "tie" for ratio in ratios]
    first: tuple[CellResult, None, Standing]
    first = (best, None, "tie" if "tie" in standings else "fastest")
    return [first, *zip(rest, ratios, standings, strict=True)]


def best_modes(cells: list[CellResult]) -> list[CellResult]:
    """Each implementation of one workload in its fastest mode, the peers left out."""
    timed = (cell for cell in cells if cell.rounds and cell.implementation != PEER)
    return [ranking(own)[0][0] for own in grouped(timed, lambda cell: cell.label).values()]


def gpu_gains(cells: list[CellResult]) -> list[tuple[CellResult, Estimate]]:
    """Each implementation's best mode on the GPU, and how many times faster than on the CPU."""
    best = [cell for each in by_workload(cells) for cell in best_modes(each)]
    pairs = grouped(best, lambda c: (c.workload, c.dtype, c.machine, c.label)).values()
    ordered = (sorted(pair, key=lambda c: c.device) for pair in pairs if len(pair) == 2)
    return [(gpu, step_ratio(cpu, gpu)) for cpu, gpu in ordered]


def flops(cell: CellResult) -> float:
    """Per second, counting the matrix products alone."""
    assert cell.step_seconds
    return cell.step_flops / cell.step_seconds.median


def grouped[Item, Key: Hashable](
    items: Iterable[Item], key: Callable[[Item], Key]
) -> dict[Key, list[Item]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return dict(groups)


def by_workload(cells: Iterable[CellResult]) -> list[list[CellResult]]:
    return list(grouped(cells, lambda cell: cell.workload_key).values())


def _compare_environments(cells: list[CellResult], threshold: float) -> None:
    same = grouped(cells, lambda c: (c.workload_key, c.framework, c.implementation, c.mode))
    pairs = [(a, b) for a, *rest in same.values() if a.environment_number == 1 for b in rest]
    for first, cell in pairs:
        cell.ratio_to_first_environment = step_ratio(cell, first, RISK / len(pairs))
        cell.change = change_of([cell.ratio_to_first_environment], threshold)


def _break_even(cell: CellResult, eager: CellResult) -> int | None:
    """The steps after which compiling has paid for itself; None where it is not clearly faster."""
    assert cell.step_seconds and eager.step_seconds
    gain = step_ratio(eager, cell)
    saved = eager.step_seconds.median - cell.step_seconds.median
    if saved <= 0 or (gain.low is not None and not gain.is_clearly_above_one()):
        return None
    extra = until_first_step(cell).median - until_first_step(eager).median
    return 1 + max(math.ceil(extra / saved), 0)
