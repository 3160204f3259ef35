"""The tables of a report. The terminal shows some of them too."""

from statistics import median

from tribench.reports import matrices, wording
from tribench.reports.table import Entry, Table
from tribench.results.records import PEER, STOCK_SINCE, CellResult, Results
from tribench.results.summary import (
    best_modes,
    by_recipe_time,
    by_workload,
    flops,
    gpu_gains,
    grouped,
)
from tribench.terms import MODES
from tribench.timing.statistics import estimate


def headlines(results: Results) -> list[Table]:
    """For each machine: a row for each workload and mode, and a column for each implementation."""
    tables, ours = [], [cell for cell in results.cells if cell.implementation != PEER]
    for cells in grouped(ours, lambda cell: cell.machine).values() if results.kind == "run" else ():
        labels, rows = list(dict.fromkeys(cell.label for cell in cells)), []
        for own in by_workload(cells):
            for mode in (mode for mode in MODES if any(cell.mode == mode for cell in own)):
                entries = {cell.label: _headline(cell) for cell in own if cell.mode == mode}
                times = (entries.get(label, Entry("not run")) for label in labels)
                rows.append([Entry(wording.heading(own[0])), Entry(mode), *times])
        notes = [
            "Only cells that agree are timed. Bold is a clear winner in its row.",
            "* The mode that the framework's own documentation teaches.",
            *wording.accepted(cells),
            wording.intervals(results),
        ]
        table = Table("Time per step", ["workload", "mode", *labels], rows, 2, notes)
        others = (_first_to_finish(cells), *_gpu_gains(results, cells), environments(results))
        tables += [_signed(each, results, cells) for each in (table, *others) if each.rows]
    return tables


def _first_to_finish(cells: list[CellResult]) -> Table:
    rows = []
    for ranked in map(by_recipe_time, by_workload(cells)):
        entries = [
            Entry(
                f"{c.label} {c.mode}{wording.marks(c)}: {wording.seconds(c.recipe_seconds.median)}"
            )
            for c in ranked[:3]
            if c.recipe_seconds
        ]
        rows += (
            [[Entry(wording.heading(ranked[0])), *entries, *[Entry("–")] * (3 - len(entries))]]
            if ranked
            else []
        )
    notes = [
        "From the first step to the last, in a new process with an empty compile cache.",
        "Without --startup the compiling is measured once, so close ranks may swap.",
        *wording.accepted(cells),
    ]
    return Table(
        "Time to a trained model", ["workload", "first", "second", "third"], rows, 4, notes
    )


def _headline(cell: CellResult) -> Entry:
    if not cell.step_seconds:
        return Entry(_why_untimed(cell))
    return Entry(wording.timed(cell.step_seconds) + wording.marks(cell), cell.standing == "fastest")


def _gpu_gains(results: Results, cells: list[CellResult]) -> list[Table]:
    gains: dict[str, dict[str, Entry]] = {}
    for cell, ratio in gpu_gains(cells):
        entry = Entry(wording.times(ratio), ratio.is_clearly_above_one())
        gains.setdefault(wording.heading(cell), {})[cell.label] = entry
    labels = list(dict.fromkeys(label for row in gains.values() for label in row))
    rows = [
        [Entry(name), *(row.get(label, Entry("–")) for label in labels)]
        for name, row in gains.items()
    ]
    notes = ["Each device in its fastest mode. Bold is a clear gain.", wording.intervals(results)]
    title = "How many times faster the GPU is than its host's CPU"
    return [Table(title, ["workload", *labels], rows, 1, notes)] if rows else []


def workload_tables(results: Results, cells: list[CellResult]) -> list[Table]:
    ordered = sorted(cells, key=lambda cell: MODES.index(cell.mode))
    if results.kind == "run":
        tables = [_timed(results, ordered), against_peers(cells)]
        tables[1].notes.append(wording.intervals(results))
        tables += [startup(cells)] if results.startup else []
    else:
        tables = [matrices.agreement(cells) if results.kind == "check" else trained(cells)]
        failed = (cell for cell in cells if cell.verdict != "agrees")
        tables[0].notes += [f"{cell.label} {cell.mode}: {_why_untimed(cell)}." for cell in failed]
    tables[0].notes += wording.about_the_check(results, cells)
    return [_signed(table, results, cells) for table in tables if table.rows]


def against_peers(cells: list[CellResult]) -> Table:
    ours = [cell for cell in best_modes(cells) if cell.speedups]
    rows = [
        [Entry(peer), *(Entry(wording.times(cell.speedups[peer])) for cell in ours)]
        for peer in (ours[0].speedups if ours else ())
    ]
    title = f"{wording.heading(cells[0])}: times faster than the usual ways"
    return Table(title, ["against", *(f"{cell.label} {cell.mode}" for cell in ours)], rows, 1)


def environments(results: Results) -> Table:
    """Where --python gives one framework several."""
    rows = [
        [
            Entry(cell.name),
            Entry(cell.change),
            Entry(wording.times(cell.ratio_to_first_environment)),
        ]
        for cell in results.cells
        if cell.change and cell.ratio_to_first_environment
    ]
    notes = [f"Intervals hold for all cells together. The threshold is {results.threshold:.0%}."]
    return Table(
        "Against the first environment",
        ["cell", "change", "its time / the first's"],
        rows,
        2,
        notes,
    )


def startup(cells: list[CellResult]) -> Table:
    rows = []
    for cell in (cell for cell in cells if cell.rounds):
        stages = ((r.import_seconds, r.build_seconds, r.first_call_seconds) for r in cell.rounds)
        times = [wording.timed(estimate(each)) for each in zip(*stages, strict=True)]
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


def _timed(results: Results, cells: list[CellResult]) -> Table:
    columns = ["step", "against the fastest", "first call", "to a trained model"]
    columns += ["compiling pays after", "GFLOP/s", "error"]

    def figures(cell: CellResult) -> list[Entry]:
        if not (cell.step_seconds and cell.first_call_seconds):
            return [Entry(_why_untimed(cell), span=len(columns))]
        ratio = wording.times(cell.ratio_to_fastest) if cell.ratio_to_fastest else ""
        against = {"fastest": "fastest", "tie": f"tie {ratio}".strip()}.get(
            cell.standing or "", ratio
        )
        steps = cell.break_even_steps
        return [
            Entry(wording.timed(cell.step_seconds), cell.standing == "fastest"),
            Entry(against or "–"),
            Entry(wording.from_cold(cell, cell.first_call_seconds)),
            _to_trained(cell, cells),
            Entry(f"{steps:,} step{'s' * (steps > 1)}" if steps else "–"),
            Entry(wording.number(flops(cell) / 1e9) if cell.step_flops else "–"),
            Entry(wording.checked_error(cell)),
        ]

    notes = [wording.first_to_finish(cells), wording.verdict_on_speed(cells)]
    notes += [wording.arithmetic(results, cells)]
    notes += [wording.graph_breaks(cells), wording.reach(cells)]
    notes += [
        "* The mode that the framework's own documentation teaches.",
        wording.intervals(results),
    ]
    rows = [
        [*map(Entry, (c.mode, c.label + wording.marks(c), c.kernel or "–", c.verdict)), *figures(c)]
        for c in cells
    ]
    columns = ["mode", "framework", "kernel", "verdict", *columns]
    return Table(wording.heading(cells[0]), columns, rows, 4, list(filter(None, notes)))


def _to_trained(cell: CellResult, rivals: list[CellResult]) -> Entry:
    if not cell.recipe_seconds:
        return Entry("–")
    rank = by_recipe_time(rivals).index(cell) + 1
    return Entry(f"{wording.from_cold(cell, cell.recipe_seconds)} (rank {rank})")


def _why_untimed(cell: CellResult) -> str:
    return f"{cell.verdict}: {cell.reason}" if cell.reason else "the run stopped before its time"


def _signed(table: Table, results: Results, cells: list[CellResult]) -> Table:
    table.notes += [f"{line}." for line in wording.setup(results, cells)]
    if results.kind == "run" and results.format < STOCK_SINCE:
        table.notes += ["In this file's format, eager and compiled had tribench's tuning too."]
    table.notes += results.readings + results.warnings
    table.command = results.command
    return table
