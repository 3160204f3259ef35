"""Tables with a row for each workload, and a column for each implementation."""

from collections.abc import Callable

from tribench.reports import answers, quantities, wording
from tribench.reports.table import Entry, Table, signed
from tribench.results.records import PEER, CellResult, Results
from tribench.results.summary import (
    by_recipe_time,
    by_workload,
    clearly_first,
    gpu_gains,
    grouped,
    ranking,
    step_ratio,
)

Row = Callable[[list[CellResult]], dict[str, Entry]]  # from a workload's cells, by their labels


def headlines(results: Results) -> list[tuple[str, Table]]:
    """Each with the question that it answers. Every machine has tables of its own."""
    found, ours = [], [cell for cell in results.cells if cell.implementation != PEER]
    for cells in grouped(ours, lambda cell: cell.machine).values() if results.kind == "run" else ():
        how, modes = answers.how_written(cells), answers.modes_used(cells)
        intervals = wording.intervals(results)
        finish = [modes, wording.about_finishing(results), "Bold is clearly the first in its row."]
        step = [modes, "Bold is a clear winner in its row.", intervals]
        fused = [f"After each time, its gain over the same framework {how}.", *step[1:]]
        tables = [
            (answers.FINISHES, _table(f"Time to a trained model, {how}", cells, _finish, finish)),
            (answers.STEP, _table(f"Time per step, {how}", cells, _step, step)),
            (answers.FUSE, _table("Time per step with fuse", cells, _fused, fused)),
            (answers.STEP, _gpu_gains(cells, intervals)),
            (answers.UPGRADE, environments(results)),
        ]
        found += [
            (question, signed(each, results, cells)) for question, each in tables if each.rows
        ]
    return found


def environments(results: Results) -> Table:
    """Where --python gives one framework several."""
    rows = [
        list(
            map(Entry, (cell.name, cell.change, quantities.times(cell.ratio_to_first_environment)))
        )
        for cell in results.cells
        if cell.change and cell.ratio_to_first_environment
    ]
    notes = [f"Intervals hold for all cells together. The threshold is {results.threshold:.0%}."]
    columns = ["cell", "change", "its time / the first's"]
    return Table("Against the first environment", columns, rows, 2, notes)


def _table(title: str, cells: list[CellResult], row: Row, notes: list[str]) -> Table:
    rows = {wording.name(own[0], cells): row(own) for own in by_workload(cells)}
    return _across(f"{title}: {wording.scope(cells)}", rows, notes + wording.accepted(cells))


def _across(title: str, rows: dict[str, dict[str, Entry]], notes: list[str]) -> Table:
    labels = list(dict.fromkeys(label for row in rows.values() for label in row))
    entries = [
        [Entry(name), *(row.get(label, Entry("not run")) for label in labels)]
        for name, row in rows.items()
        if row
    ]
    return Table(title, ["workload", *labels], entries, 1, notes)


def _finish(cells: list[CellResult]) -> dict[str, Entry]:
    rivals = answers.untuned(cells)
    entries, ranked, winner = _untimed(rivals), by_recipe_time(rivals), clearly_first(rivals)
    for cell in ranked:
        time = quantities.to_trained(cell) + " ‡" * bool(cell.accepted)
        entries[cell.label] = Entry(time, cell is winner)
    return entries


def _step(cells: list[CellResult]) -> dict[str, Entry]:
    return _step_times(answers.untuned(cells))


def _fused(cells: list[CellResult]) -> dict[str, Entry]:
    entries = _step_times([cell for cell in cells if cell.mode == "fused"])
    for fused, plain in answers.with_and_without_fuse(cells):
        entries[fused.label].beneath = f"{quantities.number(step_ratio(plain, fused).median)}×"
    return entries


def _step_times(rivals: list[CellResult]) -> dict[str, Entry]:
    entries, timed = _untimed(rivals), answers.timed(rivals)
    for cell, _, standing in ranking(timed) if timed else ():
        assert cell.step_seconds
        time = quantities.timed(cell.step_seconds) + " ‡" * bool(cell.accepted)
        entries[cell.label] = Entry(time, standing == "fastest")
    return entries


def _untimed(cells: list[CellResult]) -> dict[str, Entry]:
    return {cell.label: Entry(wording.untimed(cell)) for cell in cells}


def _gpu_gains(cells: list[CellResult], intervals: str) -> Table:
    rows: dict[str, dict[str, Entry]] = {}
    for cell, ratio in gpu_gains(cells):
        entry = Entry(quantities.times(ratio), ratio.is_clearly_above_one())
        rows.setdefault(wording.heading(cell), {})[cell.label] = entry
    notes = ["Each device in its fastest mode. Bold is a clear gain.", intervals]
    return _across("How many times faster the GPU is than its host's CPU", rows, notes)
