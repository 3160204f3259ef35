"""Results as text that fits 80 columns."""

from collections.abc import Iterable, Iterator

from rich import table as rich_table
from rich.console import Console, RenderableType
from rich.padding import Padding
from rich.text import Text

from tribench.differences import in_words
from tribench.reports import answers, headlines, matrices, tables, wording
from tribench.reports.table import Entry, Table
from tribench.results.records import CellResult, Results
from tribench.results.summary import by_workload, grouped
from tribench.terms import VERDICTS, Verdict

STYLES: dict[Verdict | None, str] = {
    "disagrees": "bold red",
    "error": "bold red",
    "inconclusive": "yellow",
    "skipped": "dim",
}


def plain_console(**options: object) -> Console:
    """Users' names stay text: no markup, emoji codes or highlighting."""
    return Console(markup=False, emoji=False, highlight=False, **options)  # type: ignore[arg-type]


def report(results: Results) -> Iterator[RenderableType]:
    workloads = by_workload(results.cells)
    if results.kind == "train":
        yield from _section("", map(tables.trained, workloads))
    elif results.kind == "check":
        title = f"Largest relative error against {wording.reference(results.cells)}"
        yield from _section(title, map(matrices.agreement, workloads))
    else:
        if results.startup:
            title = "Start-up, each cell in a process of its own"
            yield from _section(title, map(tables.startup, workloads))
        title = "Time to a trained model, ranked, with all its compiling"
        yield from _section(title, map(matrices.recipe_times, workloads))
        once = "" if results.startup else " (measured once)"
        title = f"Time per step; beneath it, the first call{once} and the error"
        yield from _section(title, (matrices.step_times(results, cells) for cells in workloads))
        yield from _section(
            "", [*map(tables.against_peers, workloads), headlines.environments(results)]
        )
    yield from _failures(results)
    yield from map(Text, _footnotes(results))
    yield from (Text(warning, "yellow") for warning in results.warnings)
    yield from _summary(results)
    counts = {v: sum(cell.verdict == v for cell in results.cells) for v in VERDICTS}
    tally = ", ".join(f"{verdict}: {count}" for verdict, count in counts.items() if count)
    total = f"{len(results.cells)} cell{'s' * (len(results.cells) != 1)}"
    yield Text(f"{total}; {tally}", "bold green" if results.all_agree else "bold red")
    if upgrade := answers.upgrade(results):
        yield Text(f"{answers.UPGRADE} {upgrade}", "bold" if results.ok else "bold red")


def _summary(results: Results) -> Iterator[RenderableType]:
    """Last, so that it is what stays on the screen."""
    if results.kind == "run" and (table := answers.summary(results)).rows:
        yield Text("")
        yield from _section("", [table], line_up=False)
        for question, answer in answers.answers(results).items():
            if question in (answers.FUSE, answers.SURE):
                yield Text.assemble((question, "bold"), " ", answer)


def _section(title: str, shown: Iterable[Table], line_up: bool = True) -> Iterator[RenderableType]:
    if title:
        yield Text(title, "bold")
    for table in (table for table in shown if table.rows):
        yield Text(table.title, "bold cyan")
        yield _rendered(table, line_up)
        yield from (_indented(Text(note, "dim"), 1) for note in table.notes)
        yield Text("")


def _rendered(table: Table, line_up: bool) -> rich_table.Table:
    """Columns line up from one table to the next, where there is room."""
    first, *rest = table.columns
    room = (80 - max(len(row[0].text) for row in table.rows) - 2) // len(rest) - 2
    width = 19 if line_up and room >= 20 else None
    columns = (rich_table.Column(Text(name), min_width=width, overflow="fold") for name in rest)
    names = rich_table.Column(Text(first), min_width=10, overflow="fold")
    rendered = rich_table.Table(names, *columns, box=None, header_style="none")
    for row in table.rows:
        rendered.add_row(*map(_text, row))
    return rendered


def _text(entry: Entry) -> Text:
    text = Text(entry.text, "bold" if entry.strong else STYLES.get(entry.verdict, ""))
    return Text.assemble(text, (f"\n{entry.beneath}", "dim")) if entry.beneath else text


def _indented(text: Text, spaces: int) -> Padding:
    return Padding(text, (0, 0, 0, spaces), expand=False)


def _failures(results: Results) -> Iterator[RenderableType]:
    """Once for all the cells that share a reason; the numbers once for each place."""
    failed = [cell for cell in results.cells if cell.verdict != "agrees"]
    for cells in grouped(failed, _same_failure).values():
        first, more = cells[0], len(cells) - 1
        yield Text(first.name + f" (and {more} more)" * bool(more), "bold")
        verdict = Text.assemble((first.verdict, STYLES[first.verdict]))
        if listed := in_words([each for each in first.check.differences if not each.is_accepted]):
            yield _indented(verdict + f" with {first.check.original}:", 2)
            yield from (_indented(Text(f"- {line}"), 4) for line in listed)
        else:
            yield _indented(verdict + f": {first.reason}", 2)
        for text in filter(None, (first.check.details, first.full_error)):
            yield _indented(Text(text), 2)
        yield Text("")


def _same_failure(cell: CellResult) -> tuple[object, ...]:
    if cell.check.place:
        return cell.workload, cell.label, cell.check.place, cell.check.tensor, cell.check.step
    return cell.verdict, cell.reason, cell.full_error


def _footnotes(results: Results) -> Iterator[str]:
    if results.kind == "run":
        yield "eager: the file as it is; compiled: its step compiled; fused: its step given to fuse"
        yield "* the mode that the framework's own documentation teaches"
        yield from filter(None, (wording.intervals(results), wording.imprecise(results)))
    yield from wording.about_the_check(results, results.cells)
    yield from wording.setup(results, results.cells)
    if not results.complete:
        yield "This run is unfinished; --resume completes it"
