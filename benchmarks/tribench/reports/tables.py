"""The tables of a report, as plain text that each format then escapes in its own way."""

from dataclasses import dataclass, field

from tribench.options import MODES
from tribench.reports import wording
from tribench.results.records import PEER, CellResult, Results
from tribench.results.summary import best_modes, contests, flops, gpu_gains, grouped, ranking


@dataclass
class Entry:
    text: str
    strong: bool = False
    span: int = 1


@dataclass
class Table:
    title: str
    columns: list[str]
    rows: list[list[Entry]]
    text_columns: int  # the rest hold numbers
    notes: list[str] = field(default_factory=list)
    command: str = ""


def headlines(results: Results) -> list[Table]:
    """For each machine: a row for each workload, with each entrant in its fastest mode."""
    tables, ours = [], [cell for cell in results.cells if cell.implementation != PEER]
    for cells in grouped(ours, lambda cell: cell.machine).values() if results.kind == "run" else ():
        labels, rows = list(dict.fromkeys(cell.label for cell in cells)), []
        tuned: dict[str, None] = {}
        for rivals in contests(cells):
            entries = {c.label: Entry(_why_untimed(c)) for c in reversed(rivals)}
            for cell, _, standing in ranking(best) if (best := best_modes(rivals)) else ():
                assert cell.step_seconds
                text = f"{wording.timed(cell.step_seconds)} {cell.mode}"
                entries[cell.label] = Entry(
                    text + " (tie)" * (standing == "tie"), standing == "fastest"
                )
            for kernel, users in grouped(best, lambda cell: cell.kernel).items():
                who = "" if users == best else f" in {', '.join(cell.label for cell in users)}"
                tuned |= {} if kernel == "stock" else {f"{kernel} ({users[0].task}{who})": None}
            row = (entries.get(label, Entry("not run")) for label in labels)
            rows.append([Entry(wording.heading(rivals[0])), *row])
        note = (
            f"Only cells that agree are timed. Bold is a clear winner. {wording.intervals(results)}"
        )
        note += f" Kernels other than stock: {'; '.join(tuned)}." * bool(tuned)
        table = Table(
            "Time per step, in each framework's fastest mode",
            ["workload", *labels],
            rows,
            1,
            [note],
        )
        tables += [_signed(each, results, cells) for each in (table, *_gpu_gains(results, cells))]
    return tables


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


def contest_tables(results: Results, cells: list[CellResult]) -> list[Table]:
    make = {"run": _timed, "check": _checked, "train": _trained}[results.kind]
    tables = [make(results, sorted(cells, key=lambda cell: MODES.index(cell.mode)))]
    if ours := [cell for cell in best_modes(cells) if cell.speedups]:
        rows = [
            [Entry(peer), *(Entry(wording.times(cell.speedups[peer])) for cell in ours)]
            for peer in ours[0].speedups
        ]
        title = f"{wording.heading(cells[0])}: times faster than the usual ways"
        columns = ["against", *(f"{cell.label} {cell.mode}" for cell in ours)]
        tables.append(Table(title, columns, rows, 1, [wording.intervals(results)]))
    return [_signed(table, results, cells) for table in tables]


def _timed(results: Results, cells: list[CellResult]) -> Table:
    columns = ["step", "against the fastest", "first call", "whole recipe"]
    columns += ["compiling pays after", "GFLOP/s", "error"]

    def figures(cell: CellResult) -> list[Entry]:
        if not (cell.step_seconds and cell.first_call_seconds):
            return [Entry(_why_untimed(cell), span=len(columns))]
        ratio = wording.times(cell.ratio_to_fastest) if cell.ratio_to_fastest else ""
        against = {"fastest": "fastest", "tie": f"tie {ratio}".strip()}.get(
            cell.standing or "", ratio
        )
        pays = f"{cell.break_even_steps:,} steps" if cell.break_even_steps else "–"
        return [
            Entry(wording.timed(cell.step_seconds), cell.standing == "fastest"),
            Entry(against or "–"),
            Entry(wording.timed(cell.first_call_seconds)),
            Entry(wording.timed(cell.recipe_seconds) if cell.recipe_seconds else "–"),
            Entry(pays.replace("1 steps", "1 step") if cell.break_even_steps == 1 else pays),
            Entry(wording.number(flops(cell) / 1e9)),
            Entry(wording.error(cell.error)),
        ]

    notes = [wording.verdict_on_speed(cells), wording.arithmetic(results, cells)]
    notes += [
        "* The mode that the framework's own documentation teaches.",
        wording.intervals(results),
    ]
    return _by_cell(cells, columns, [figures(cell) for cell in cells], list(filter(None, notes)))


def _checked(results: Results, cells: list[CellResult]) -> Table:
    figures = [
        [Entry(wording.error(cell.error)), Entry(cell.check.method or "–")]
        if cell.verdict == "agrees"
        else [Entry(cell.reason or "–", span=2)]
        for cell in cells
    ]
    return _by_cell(cells, ["relative error", "method"], figures, [])


def _trained(results: Results, cells: list[CellResult]) -> Table:
    facts = [wording.training_facts(cell) for cell in cells]
    rows = [
        ["kernel", *(cell.kernel or "–" for cell in cells)],
        ["verdict", *(": ".join(filter(None, (cell.verdict, cell.reason))) for cell in cells)],
    ]
    for name in dict.fromkeys(name for each in facts for name in each):
        rows.append([name.strip(), *(each.get(name, "–") for each in facts)])
    columns = ["", *(f"{cell.label} {cell.mode}" for cell in cells)]
    notes = ["RMSE and coefficients are in the data's own units.", wording.baselines(cells)]
    entries = [list(map(Entry, row)) for row in rows]
    return Table(wording.heading(cells[0]), columns, entries, 1, list(filter(None, notes)))


def _by_cell(
    cells: list[CellResult], columns: list[str], figures: list[list[Entry]], notes: list[str]
) -> Table:
    rows = [
        [*map(Entry, (c.mode, c.label + "*" * c.taught, c.kernel or "–", c.verdict)), *entries]
        for c, entries in zip(cells, figures, strict=True)
    ]
    columns = ["mode", "framework", "kernel", "verdict", *columns]
    return Table(wording.heading(cells[0]), columns, rows, 4, notes)


def _why_untimed(cell: CellResult) -> str:
    return f"{cell.verdict}: {cell.reason}" if cell.reason else "the run stopped before its time"


def _signed(table: Table, results: Results, cells: list[CellResult]) -> Table:
    table.notes += [f"{line}." for line in wording.setup(results, cells)]
    table.notes += results.readings + results.warnings
    table.command = results.command
    return table
