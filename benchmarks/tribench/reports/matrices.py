"""One workload in a small table, with a row for each implementation and a column for each mode."""

from collections.abc import Callable

from tribench.reports import quantities, wording
from tribench.reports.table import Entry, Table
from tribench.results.records import CellResult, Results
from tribench.results.summary import by_recipe_time, grouped
from tribench.terms import MODES


def agreement(cells: list[CellResult]) -> Table:
    def entry(cell: CellResult) -> Entry:
        digits, text = cell.check.certified_digits, f"agrees, {wording.checked_error(cell)}"
        if cell.implementation == cell.check.original and cell.check.method == "layer by layer":
            text = "the original"
        beneath = "" if digits is None else f"{digits:.1f} NIST digits"
        return Entry(text + " ‡" * bool(cell.accepted), beneath=beneath)

    return _matrix(cells, entry, [wording.reach(cells), *wording.kernels(cells)])


def step_times(results: Results, cells: list[CellResult]) -> Table:
    def entry(cell: CellResult) -> Entry:
        if not (cell.step_seconds and cell.first_call_seconds):
            return Entry("not yet timed")
        beneath = (
            f"{quantities.seconds(cell.first_call_seconds.median)}, {wording.checked_error(cell)}"
        )
        step = quantities.timed(cell.step_seconds) + wording.marks(cell)
        return Entry(step, beneath=beneath)

    notes = [wording.arithmetic(results, cells)]
    notes += [*wording.kernels(cells), wording.graph_breaks(cells), wording.reach(cells)]
    return _matrix(cells, entry, notes)


def recipe_times(cells: list[CellResult]) -> Table:
    def entry(cell: CellResult) -> Entry:
        if not cell.recipe_seconds:
            return Entry("not timed")
        pays = f"pays at step {cell.break_even_steps:,}" if cell.break_even_steps else ""
        time = quantities.from_cold(cell, cell.recipe_seconds) + " ‡" * bool(cell.accepted)
        return Entry(f"{ranked.index(cell) + 1}. {time}", beneath=pays)

    ranked = by_recipe_time(cells)
    return _matrix(cells, entry, [])


def _matrix(
    cells: list[CellResult], entry: Callable[[CellResult], Entry], notes: list[str | None]
) -> Table:
    modes = [mode for mode in MODES if any(cell.mode == mode for cell in cells)]
    rows = []
    for label, own in grouped(cells, lambda cell: cell.label).items():
        entries = {
            c.mode: entry(c) if c.verdict == "agrees" else Entry(c.verdict, verdict=c.verdict)
            for c in own
        }
        rows.append([Entry(label), *(entries.get(mode, Entry("")) for mode in modes)])
    return Table(wording.heading(cells[0]), ["", *modes], rows, 1, list(filter(None, notes)))
