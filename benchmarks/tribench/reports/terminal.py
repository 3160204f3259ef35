"""Results as text that fits 80 columns."""

from collections.abc import Callable, Iterator
from statistics import median

from rich.console import Console, RenderableType
from rich.padding import Padding
from rich.table import Column, Table
from rich.text import Text

from tribench.options import MODES
from tribench.reports import wording
from tribench.results.records import VERDICTS, CellResult, Results
from tribench.results.summary import best_modes, contests, grouped
from tribench.timing.statistics import estimate

STYLES = {"disagrees": "bold red", "error": "bold red", "inconclusive": "yellow", "skipped": "dim"}
Entry = Callable[[CellResult], Text]


def plain_console(**options: object) -> Console:
    """Users' names stay text: no markup, emoji codes or highlighting."""
    return Console(markup=False, emoji=False, highlight=False, **options)  # type: ignore[arg-type]


def report(results: Results, recipes: bool = True) -> Iterator[RenderableType]:
    if results.kind == "train":
        yield from _trained(results)
    elif results.kind == "check":
        yield Text("Largest relative error against the NumPy reference", "bold")
        yield from _matrices(results, _agreement)
    else:
        if results.startup:
            yield Text("Start-up, each cell in a process of its own", "bold")
            yield from _startup(results)
        if recipes:
            yield Text("The whole recipe, compiling included", "bold")
            yield from _matrices(results, _recipe, notes=False)
        yield Text("Time per step; beneath it, the first call and the error", "bold")
        yield from _matrices(results, _step)
        if any(cell.speedups for cell in results.cells):
            yield Text("How many times faster than the usual ways", "bold")
            yield from _against_peers(results)
    yield from _failures(results)
    yield from map(Text, _footnotes(results))
    yield from (Text(warning, "yellow") for warning in results.warnings)
    counts = {v: sum(cell.verdict == v for cell in results.cells) for v in VERDICTS}
    tally = ", ".join(f"{verdict}: {count}" for verdict, count in counts.items() if count)
    total = f"{len(results.cells)} cell{'s' * (len(results.cells) != 1)}"
    yield Text(f"{total}; {tally}", "bold green" if results.ok else "bold red")


def _table(title: str, *columns: str, width: int | None = None) -> Table:
    first = Column("", min_width=10, overflow="fold")
    rest = (Column(Text(name), min_width=width, overflow="fold") for name in columns)
    table = Table(first, *rest, box=None, header_style="none", title_justify="left")
    table.title, table.min_width = Text(title, "bold cyan"), min(len(title), 80)
    return table


def _matrices(results: Results, entry: Entry, notes: bool = True) -> Iterator[RenderableType]:
    modes = [mode for mode in MODES if any(cell.mode == mode for cell in results.cells)]
    for cells in contests(results.cells):
        own = [mode for mode in modes if any(cell.mode == mode for cell in cells)]
        room = (80 - max(len(cell.label) for cell in cells) - 2) // len(own) - 2
        table = _table(wording.heading(cells[0]), *own, width=19 if room >= 20 else None)
        for label, row in grouped(cells, lambda cell: cell.label).items():
            entries = {
                cell.mode: entry(cell) if cell.verdict == "agrees" else _verdict(cell)
                for cell in row
            }
            table.add_row(Text(label), *(entries.get(mode, Text("")) for mode in own))
        yield table
        lines = [wording.verdict_on_speed(cells), wording.arithmetic(results, cells)]
        for line in filter(None, [*lines, *wording.kernels(cells)] if notes else []):
            yield Padding(Text(line, "dim"), (0, 0, 0, 1), expand=False)
        yield Text("")


def _verdict(cell: CellResult) -> Text:
    return Text(cell.verdict, STYLES.get(cell.verdict, ""))


def _agreement(cell: CellResult) -> Text:
    text = f"agrees, {wording.error(cell.error)}" + " †" * (cell.check.method == "step by step")
    if cell.check.certified_digits is not None:
        text += f"\n{cell.check.certified_digits:.1f} NIST digits"
    return Text(text)


def _step(cell: CellResult) -> Text:
    if not (cell.step_seconds and cell.first_call_seconds):
        return Text("not yet timed", "dim")
    beneath = f"{wording.timed(cell.first_call_seconds)}, {wording.error(cell.error)}"
    beneath += "†" * (cell.check.method == "step by step")
    step = wording.timed(cell.step_seconds) + " *" * cell.taught
    return Text.assemble((step, "bold" * (cell.standing == "fastest")), "\n", (beneath, "dim"))


def _recipe(cell: CellResult) -> Text:
    if not cell.recipe_seconds:
        return Text("not timed", "dim")
    text = Text(wording.timed(cell.recipe_seconds))
    if cell.break_even_steps:
        text.append(f"\npays after {cell.break_even_steps:,}", "dim")
    return text


def _against_peers(results: Results) -> Iterator[RenderableType]:
    for cells in contests(results.cells):
        ours = [cell for cell in best_modes(cells) if cell.speedups]
        if ours:
            table = _table(wording.heading(cells[0]), *(f"{c.label} {c.mode}" for c in ours))
            for peer in ours[0].speedups:
                table.add_row(Text(peer), *(wording.times(c.speedups[peer]) for c in ours))
            yield from (table, Text(""))


def _startup(results: Results) -> Iterator[RenderableType]:
    timed = [cell for cell in results.cells if cell.rounds]
    for cells in contests(timed):
        table = _table(wording.heading(cells[0]), "import", "build", "cold first call", "peak MiB")
        for cell in cells:
            stages = ("import_seconds", "build_seconds", "first_call_seconds")
            times = (estimate([getattr(r, stage) for r in cell.rounds]) for stage in stages)
            memory = f"{median(r.peak_host_bytes or 0 for r in cell.rounds) / 2**20:,.0f}"
            if cell.device == "gpu":
                memory += f", GPU {median(r.peak_gpu_bytes or 0 for r in cell.rounds) / 2**20:,.0f}"
            table.add_row(Text(f"{cell.label} {cell.mode}"), *map(wording.timed, times), memory)
        yield from (table, Text(""))


def _trained(results: Results) -> Iterator[RenderableType]:
    for cells in contests(results.cells):
        table = _table(wording.heading(cells[0]), *(f"{c.label}\n{c.mode}" for c in cells))
        table.add_row("verdict", *map(_verdict, cells))
        columns = [wording.training_facts(cell) for cell in cells]
        for name in dict.fromkeys(name for column in columns for name in column):
            table.add_row(Text(name), *(column.get(name, "") for column in columns))
        yield table
        if naive := wording.baselines(cells):
            yield Text(f" {naive}")
        yield Text("")


def _failures(results: Results) -> Iterator[RenderableType]:
    """Once for all the cells that share a reason; the numbers once for each place."""
    failed = [cell for cell in results.cells if cell.verdict != "agrees"]
    for cells in grouped(failed, _same_failure).values():
        first, more = cells[0], len(cells) - 1
        yield Text(first.name + f" (and {more} more)" * bool(more), "bold")
        yield Text.assemble("  ", _verdict(first), f": {first.reason}")
        if first.check.details:
            yield Padding(Text(first.check.details), (0, 0, 0, 2), expand=False)
        yield Text("")


def _same_failure(cell: CellResult) -> tuple[object, ...]:
    if cell.check.place:
        return cell.workload, cell.label, cell.check.place, cell.check.tensor, cell.check.step
    return cell.verdict, cell.reason


def _footnotes(results: Results) -> Iterator[str]:
    if results.kind == "run":
        yield "* the mode that the framework's own documentation teaches"
        yield wording.intervals(results)
    if results.kind != "train" and any(c.check.method == "step by step" for c in results.cells):
        yield "† amplifies rounding, so each step was checked from the cell's own weights"
    yield from wording.setup(results, results.cells)
    if not results.complete:
        yield "This run is unfinished; --resume completes it"
