"""What a results file says to a reader's first questions, in sentences and in one table."""

from collections import Counter
from collections.abc import Iterator
from statistics import median

from tribench.reports import quantities, wording
from tribench.reports.table import Entry, Table
from tribench.results.records import PEER, SHIPPED, CellResult, Results
from tribench.results.summary import (
    by_recipe_time,
    by_workload,
    first_to_finish,
    grouped,
    ranking,
    step_ratio,
)
from tribench.terms import Standing
from tribench.timing.statistics import WORTH_NAMING

FINISHES, STEP = "Who finishes training first?", "Who has the fastest step?"
FUSE, SURE = "What does fuse add?", "How sure is that?"
UPGRADE = "Is the second environment slower?"


def untuned(cells: list[CellResult]) -> list[CellResult]:
    """Of one workload: each implementation in the mode that it teaches, if that was run."""
    plain = (cell for cell in cells if cell.mode != "fused" and cell.implementation != PEER)
    return [max(own, key=lambda c: c.taught) for own in grouped(plain, lambda c: c.label).values()]


def timed(cells: list[CellResult]) -> list[CellResult]:
    return [cell for cell in cells if cell.rounds]


def with_and_without_fuse(cells: list[CellResult]) -> list[tuple[CellResult, CellResult]]:
    plain = {cell.label: cell for cell in timed(untuned(cells))}
    return [(c, plain[c.label]) for c in timed(cells) if c.mode == "fused" and c.label in plain]


def how_written(cells: list[CellResult]) -> str:
    plain = [cell for own in by_workload(cells) for cell in untuned(own)]
    is_taught = all(c.taught and c.implementation == SHIPPED for c in plain)
    return "as the tutorials write it" if is_taught else "without fuse"


def modes_used(cells: list[CellResult]) -> str:
    used = {f"{c.label} {c.mode}": None for own in by_workload(cells) for c in untuned(own)}
    return f"{how_written(cells).capitalize()}: {', '.join(used)}."


def answers(results: Results) -> dict[str, str]:
    found = {
        UPGRADE: upgrade(results),
        FINISHES: _finishers(results.cells),
        STEP: _winners(results.cells),
        FUSE: _gains(results.cells),
        SURE: " ".join(_certainty(results)),
    }
    return {question: answer for question, answer in found.items() if answer}


def upgrade(results: Results) -> str | None:
    """Where --python gives one framework several environments."""
    if not (compared := [cell for cell in results.cells if cell.change]):
        return None
    counts = Counter(cell.change for cell in compared)
    if "slower" in counts:
        verdict = "Yes."
    elif all(len(cell.rounds) == 1 for cell in compared):
        verdict = "One round cannot tell."
    elif results.is_undecided:
        verdict = "Too noisy to tell. Measure with a smaller --precision."
    else:
        verdict = "Not as far as can be told." if "too noisy to tell" in counts else "No."
    return f"{verdict} Cells: {', '.join(f'{n} {change}' for change, n in counts.items())}."


def summary(results: Results) -> Table:
    rows = []
    for cells in by_workload(results.cells):
        if not (rivals := timed(untuned(cells))):
            continue
        firsts, ranked = first_to_finish(rivals), ranking(rivals)
        best, first = ranked[0][0], firsts[0]
        assert first.recipe_seconds and best.step_seconds
        close = (c for c, ratio, how in ranked if not ratio or _is_tie(ratio.median, how))
        step, finish = (" ≈ ".join(map(wording.who, each)) for each in (close, firsts))
        gains = [step_ratio(plain, fused).median for fused, plain in with_and_without_fuse(cells)]
        entries = (
            wording.name(cells[0], results.cells),
            f"{finish}, {quantities.seconds(first.recipe_seconds.median)}",
            f"{step}, {quantities.seconds(best.step_seconds.median)}",
            quantities.span(gains) if gains else "–",
        )
        rows.append(list(map(Entry, entries)))
    columns = ["workload", "finishes first", "fastest step", "fuse's gain"]
    has_tie = any("≈" in entry.text for row in rows for entry in row)
    legend = "≈ is a tie. " * has_tie + "The gain is in the speed of a step."
    notes = [modes_used(results.cells), legend]
    if results.rounds == 1:
        notes.append("With one round, the fastest step is only the shortest time, and no winner.")
    return Table("Summary", columns, rows, 3, notes + wording.accepted(results.cells))


def _is_tie(ratio: float, standing: Standing | None) -> bool:
    """With one round there is no standing, and only the size of the gap to go by."""
    return standing == "tie" if standing else ratio <= WORTH_NAMING


def _contests(cells: list[CellResult]) -> list[list[CellResult]]:
    return [rivals for own in by_workload(cells) if len(rivals := timed(untuned(own))) > 1]


def _finishers(cells: list[CellResult]) -> str | None:
    firsts = list(map(first_to_finish, _contests(cells)))
    wins = grouped(firsts, lambda each: "a tie" if each[1:] else wording.who(each[0]))
    clauses = [f"{who} on {_some([w[0] for w in won], cells)}" for who, won in wins.items()]
    opening = f"{how_written(cells).capitalize()}, and with all compiling counted"
    return f"{opening}: {'; '.join(clauses)}." if clauses else None


def _winners(cells: list[CellResult]) -> str | None:
    firsts = [ranking(rivals)[0] for rivals in _contests(cells)]
    if any(standing is None for *_, standing in firsts):
        return "With one round of processes, no winner can be named."
    wins = grouped((best for best, _, standing in firsts if standing == "fastest"), wording.who)
    clauses = [f"{who} on {_some(won, cells)}" for who, won in wins.items()]
    if ties := [best for best, _, standing in firsts if standing == "tie"]:
        clauses.append(f"no clear winner on {_some(ties, cells)}")
    return f"Once compiling is over: {'; '.join(clauses)}." if clauses else None


def _gains(cells: list[CellResult]) -> str | None:
    if not (pairs := [pair for own in by_workload(cells) for pair in with_and_without_fuse(own)]):
        return None
    gains = quantities.span([step_ratio(plain, fused).median for fused, plain in pairs])
    sooner = sum(by_recipe_time([fused, plain])[0] is fused for fused, plain in pairs)
    return (
        f"With fuse, tribench's tuned training loop, a step is {gains} as fast. It must compile "
        f"first, so training ends sooner in {sooner} of the {len(pairs)} programs that use it."
    )


def _certainty(results: Results) -> Iterator[str]:
    cells, verdicts = results.cells, Counter(cell.verdict for cell in results.cells)
    agreeing, reference = verdicts.pop("agrees", 0), wording.reference(cells)
    others = ", ".join(f"{verdict}: {count}" for verdict, count in verdicts.items())
    if others:
        yield f"{agreeing} of {len(cells)} programs agree with {reference} ({others})."
    else:
        few = {1: "The program agrees", 2: "Both programs agree"}
        every = few.get(agreeing, f"All {agreeing} programs agree")
        yield f"{every} with {reference}, for the steps that were checked."
    if widths := [c.step_seconds.width for c in cells if c.step_seconds and c.step_seconds.high]:
        yield (
            f"A typical step time is known to within a factor of {median(widths) + 1:.2f}, and "
            f"the least certain to within {max(widths) + 1:.2f} (95% intervals)."
        )
    if any(cell.mode != "eager" for cell in timed(cells)) and not results.startup:
        yield "Compiling was timed once, so a close finish counts as a tie."
    yield from wording.accepted(cells)
    if not results.complete:
        yield "The run is unfinished."


def _some(chosen: list[CellResult], cells: list[CellResult]) -> str:
    names = [wording.name(cell, cells) for cell in chosen]
    if len(names) > 3:
        every = len(by_workload(cells))
        return f"{'all' if len(names) == every else f'{len(names)} of the'} {every} workloads"
    return " and ".join(filter(None, (", ".join(names[:-1]), names[-1])))
