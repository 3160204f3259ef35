"""The tables of one workload. Each holds one ranking, and no column mixes tuned with untuned."""

from collections.abc import Callable
from statistics import median

from tribench.reports import answers, matrices, quantities, wording
from tribench.reports.table import Entry, Table, signed
from tribench.results.records import PEER, CellResult, Results
from tribench.results.summary import (
    best_modes,
    by_recipe_time,
    clearly_first,
    flops,
    ranking,
    step_ratio,
)
from tribench.timing.statistics import estimate


def workload_tables(results: Results, cells: list[CellResult]) -> list[Table]:
    if results.kind == "run":
        ours = [cell for cell in cells if cell.implementation != PEER]
        tables = [
            _finish(results, ours),
            _steps(results, "without fuse", [cell for cell in ours if cell.mode != "fused"], []),
            _steps(results, "with fuse", [cell for cell in ours if cell.mode == "fused"], ours),
            against_peers(cells),
            *([startup(cells)] if results.startup else []),
            _details(results, cells),
        ]
        tables[3].notes.append(wording.intervals(results))
    else:
        tables = [matrices.agreement(cells) if results.kind == "check" else trained(cells)]
    tables[-1].notes += [*wording.failures(cells), wording.tolerance(cells)]
    tables[-1].notes += wording.about_the_check(results, cells)
    return [signed(table, results, cells) for table in tables if table.rows]


def against_peers(cells: list[CellResult]) -> Table:
    ours = [cell for cell in best_modes(cells) if cell.speedups]
    rows = [
        [Entry(peer), *(Entry(quantities.times(cell.speedups[peer])) for cell in ours)]
        for peer in (ours[0].speedups if ours else ())
    ]
    title = f"{wording.heading(cells[0])}: times faster than the usual ways"
    return Table(title, ["against", *(f"{cell.label} {cell.mode}" for cell in ours)], rows, 1)


def startup(cells: list[CellResult]) -> Table:
    rows = []
    for cell in (cell for cell in cells if cell.rounds):
        stages = ((r.import_seconds, r.build_seconds, r.first_call_seconds) for r in cell.rounds)
        times = [quantities.timed(estimate(each)) for each in zip(*stages, strict=True)]
        memory = f"{median(r.peak_host_bytes or 0 for r in cell.rounds) / 2**20:,.0f}"
        if cell.device == "gpu":
            memory += f", GPU {median(r.peak_gpu_bytes or 0 for r in cell.rounds) / 2**20:,.0f}"
        rows.append(
            list(
                map(
                    Entry,
                    (f"{cell.label} {cell.mode}" + " ‡" * bool(cell.accepted), *times, memory),
                )
            )
        )
    columns = ["", "import", "build", "cold first call", "peak MiB"]
    return Table(f"{wording.heading(cells[0])}: start-up", columns, rows, 1)


def trained(cells: list[CellResult]) -> Table:
    facts = [wording.training_facts(cell) for cell in cells]
    rows = [[Entry("verdict"), *(Entry(cell.verdict, verdict=cell.verdict) for cell in cells)]]
    for name in dict.fromkeys(name for each in facts for name in each):
        rows.append([Entry(name), *(Entry(each.get(name, "–")) for each in facts)])
    columns = ["", *(f"{cell.label} {cell.mode}" for cell in cells)]
    notes = [
        None if cells[0].check.original else "RMSE and coefficients are in the data's own units."
    ]
    notes += [wording.baselines(cells)]
    notes += [*wording.kernels(cells), wording.reach(cells)]
    return Table(wording.heading(cells[0]), columns, rows, 1, list(filter(None, notes)))


def _name(cell: CellResult) -> Entry:
    return Entry(f"{cell.label} {cell.mode}{wording.marks(cell)}")


def _taught(cells: list[CellResult]) -> list[str]:
    note = "* The mode that the framework's own documentation teaches."
    return [note] if any(cell.taught for cell in cells) else []


def _finish(results: Results, cells: list[CellResult]) -> Table:
    rows, ranked, winner = [], by_recipe_time(cells), clearly_first(cells)
    sides = sorted({cell.mode == "fused" for cell in ranked})
    for cell in ranked:
        time = Entry(quantities.to_trained(cell), cell is winner)
        times = (time if (cell.mode == "fused") == side else Entry("") for side in sides)
        steps = cell.break_even_steps
        pays = f"{steps:,} step{'s' * (steps > 1)}" if steps else "–"
        rows.append([_name(cell), *times, Entry(pays)])
    columns = ["first to last", *("with fuse" if side else "without fuse" for side in sides)]
    notes = [wording.about_finishing(results), *_taught(cells), *wording.accepted(cells)]
    notes.insert(
        1, "The last column is when a compiled mode overtakes the same framework's eager mode."
    )
    title = f"{wording.heading(cells[0])}: time to a trained model" if cells else ""
    return Table(title, [*columns, "compiling pays after"], rows, 1, notes)


def _steps(results: Results, how: str, rivals: list[CellResult], ours: list[CellResult]) -> Table:
    """With `ours`, a further column has what fuse gains over those."""
    timed = answers.timed(rivals)
    if not timed:
        return Table("", [], [], 1)
    ranked = ranking(timed)
    gains = {f.label: step_ratio(plain, f) for f, plain in answers.with_and_without_fuse(ours)}
    columns = ["fastest first", "step", f"against {ranked[0][0].label} {ranked[0][0].mode}"]
    rows = []
    for cell, ratio, standing in ranked:
        assert cell.step_seconds
        against = (quantities.times(ratio) if ratio else "1×") + ", a tie" * (standing == "tie")
        row = [_name(cell), Entry(quantities.timed(cell.step_seconds), standing == "fastest")]
        gain = quantities.times(gains[cell.label]) if cell.label in gains else "–"
        rows.append([*row, Entry(against), *([Entry(gain)] if gains else [])])
    paired = "A ratio is taken round by round, so it may differ a little from that of the times."
    notes = ["Bold is a clear winner."] if ranked[0][2] == "fastest" else []
    notes += [paired] if ranked[1:] or gains else []
    notes += [wording.intervals(results), *wording.accepted(rivals)]
    if gains:
        columns.append("gain")
        notes.insert(0, f"The gain is over the same framework {answers.how_written(ours)}.")
    notes += _taught(timed)
    return Table(f"{wording.heading(timed[0])}: time per step {how}", columns, rows, 1, notes)


def _details(results: Results, cells: list[CellResult]) -> Table:
    def if_timed(cell: CellResult, text: Callable[[CellResult], str]) -> Entry:
        return Entry(text(cell) if cell.rounds else "–")

    def first_call(cell: CellResult) -> str:
        assert cell.first_call_seconds
        return quantities.from_cold(cell, cell.first_call_seconds)

    def speed(cell: CellResult) -> str:
        return quantities.number(flops(cell) / 1e9) if cell.step_flops else "–"

    rows = [
        [
            _name(cell),
            Entry(cell.verdict, verdict=cell.verdict),
            *(if_timed(cell, text) for text in (wording.checked_error, first_call, speed)),
        ]
        for cell in cells
    ]
    notes = [
        "The error is the largest relative one that the check found. The first call is the first "
        "step, with its compiling but not the compiler's own start. "
        "GFLOP/s counts the matrix products alone.",
        wording.arithmetic(results, cells),
        *wording.kernels(cells),
        wording.graph_breaks(cells),
        wording.reach(cells),
        *_taught(cells),
    ]
    columns = ["program", "verdict", "error", "first call", "GFLOP/s"]
    title = f"{wording.heading(cells[0])}: checks and first calls"
    return Table(title, columns, rows, 2, list(filter(None, notes)))
