"""What changed between two results files."""

import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from statistics import geometric_mean
from typing import Literal, get_args

from rich.console import RenderableType
from rich.table import Column, Table
from rich.text import Text

from tribench import terms
from tribench.reports import quantities
from tribench.results.records import PEER, STOCK_SINCE, CellResult, Results
from tribench.results.summary import step_times
from tribench.timing.changes import RISK, change_of
from tribench.timing.statistics import Estimate, unpaired_ratio

Status = Literal["broken", "gone", terms.Change, "new", "not comparable"]


@dataclass
class Change:
    name: str
    status: Status
    ratio: Estimate | None = None  # new over old, as measured
    note: str = ""
    fails: bool = False


@dataclass
class Comparison:
    changes: list[Change]
    differences: list[str]  # between the two environments
    drift: float | None  # the control's new time over its old

    @property
    def compared(self) -> bool:
        return any(change.status in ("faster", "slower", "unchanged") for change in self.changes)

    @property
    def ok(self) -> bool:
        return self.compared and not any(change.fails for change in self.changes)

    def to_json(self) -> str:
        return json.dumps({"ok": self.ok, "compared": self.compared} | asdict(self), indent=1)


def compare_results(old: Results, new: Results, threshold: float = 0.1) -> Comparison:
    before, after = ({_identity(cell): cell for cell in each.cells} for each in (old, new))
    pairs = [(before.get(key), after.get(key)) for key in before | after]
    timed = [(a, b) for a, b in pairs if a and b and not _obstacle(a, b, old, new)]
    changes = []
    for a, b in pairs:
        if a and _has_new_meaning(a, old, new) and a.implementation == PEER and not b:
            changes.append(Change(a.name, "not comparable", note="not in the other run"))
        elif a and a.verdict == "agrees" and not (b and b.verdict == "agrees"):
            note = f"{b.verdict}: {b.reason}" if b else ""
            changes.append(Change(a.name, "broken" if b else "gone", note=note, fails=True))
        elif b and b.verdict == "agrees" and not (a and a.verdict == "agrees"):
            changes.append(Change(b.name, "new"))
        elif a and b and (obstacle := _obstacle(a, b, old, new)):
            changes.append(Change(b.name, "not comparable", note=obstacle))
        elif a and b:
            changes.append(_change(a, b, RISK / len(timed), threshold))
    drifts = [geometric_mean(_controls(b)) / geometric_mean(_controls(a)) for a, b in timed]
    return Comparison(changes, _differences(old, new), geometric_mean(drifts) if drifts else None)


def _identity(cell: CellResult) -> str:
    """The same cell, however its options were spelled."""
    what = (cell.task, cell.dataset, sorted(cell.settings.items()), cell.label, cell.mode)
    return repr((*what, cell.device, cell.dtype, cell.tf32))


def _obstacle(a: CellResult, b: CellResult, old: Results, new: Results) -> str:
    if not (a.rounds and b.rounds):
        return "not timed"
    if _has_new_meaning(a, old, new):
        return f"{a.mode} has a new meaning: the task file as it is, with no tuning"
    software = old.environment.software.get(a.software), new.environment.software.get(b.software)
    machines = old.environment.machines[a.machine], new.environment.machines[b.machine]
    if machines[0] != machines[1] or len({each and each.gpu for each in software}) > 1:
        return "other hardware"
    if len(a.rounds) + len(b.rounds) < 3:
        return "only one round in each"
    return ""


def _has_new_meaning(cell: CellResult, old: Results, new: Results) -> bool:
    return cell.mode != "fused" and (old.format < STOCK_SINCE) != (new.format < STOCK_SINCE)


def _controls(cell: CellResult) -> list[float]:
    return [each.control_seconds for each in cell.rounds]


def _change(old: CellResult, new: CellResult, risk: float, threshold: float) -> Change:
    """A change counts only if it shows both as measured and relative to the control."""
    drift = geometric_mean(_controls(new)) / geometric_mean(_controls(old))
    raw = unpaired_ratio(step_times(new), step_times(old), risk)
    without_drift = raw.scaled(1 / drift)
    status, notes = change_of([raw, without_drift], threshold), []
    if status != change_of([raw], threshold):
        notes.append(f"{quantities.times(without_drift)} without the machine's drift")
    if status == "unchanged" and all(r.is_clearly_above_one() for r in (raw, without_drift)):
        notes.append("slower, but within the threshold")
    sides = {"old": old, "new": new}
    notes += [f"one round in the {side} run" for side in sides if len(sides[side].rounds) == 1]
    return Change(new.name, status, raw, "; ".join(notes), fails=status == "slower")


def _differences(old: Results, new: Results) -> list[str]:
    before, after = _facts(old), _facts(new)
    differences = [
        f"{fact}: {', '.join(sorted(before[fact]))} → {', '.join(sorted(after[fact]))}"
        for fact in before
        if fact in after and before[fact] != after[fact]
    ]
    data = {_identity(cell): cell.data_hash for cell in old.cells}
    changed = (c.workload for c in new.cells if data.get(_identity(c), c.data_hash) != c.data_hash)
    sides = {"old": old, "new": new}
    differences += [f"the {side} run is unfinished" for side in sides if not sides[side].complete]
    return differences + [f"the data of {workload}" for workload in dict.fromkeys(changed)]


def _facts(results: Results) -> dict[str, set[str]]:
    environment = results.environment
    pairs = [("tribench", environment.tribench), ("tribench's code", environment.code_hash)]
    pairs += [pair for machine in environment.machines.values() for pair in asdict(machine).items()]
    for cell in results.cells:
        pairs += [("threads", str(cell.threads))]
        pairs += [(f"code of {cell.label} for {cell.task}", cell.code_hash)]
        if software := environment.software.get(cell.software):
            named = software.versions | software.flags | {"GPU": software.gpu or "none"}
            pairs += [(f"{name} ({cell.label})", value) for name, value in named.items()]
    facts: dict[str, set[str]] = {}
    for name, value in pairs:
        facts.setdefault(name, set()).add(str(value))
    return facts


def report(comparison: Comparison) -> Iterator[RenderableType]:
    table = Table(Column("cell", overflow="fold"), "change", "new time / old", box=None)
    order = get_args(Status)
    for change in sorted(comparison.changes, key=lambda change: order.index(change.status)):
        ratio = quantities.times(change.ratio) if change.ratio else ""
        status = Text(change.status, "bold red" if change.fails else "")
        table.add_row(Text(change.name), status, Text(f"{ratio} {change.note}".strip()))
    yield table
    yield Text("\nIntervals hold for all cells together, at 95%.")
    if comparison.drift:
        yield Text(f"The machine's drift, by the control: {comparison.drift - 1:+.1%}.")
    yield Text("The environments differ in:" if comparison.differences else "Same environment.")
    yield from (Text(f"  {difference}") for difference in comparison.differences)
    failing = sum(change.fails for change in comparison.changes)
    if noisy := sum(change.status == "too noisy to tell" for change in comparison.changes):
        yield Text(f"Too noisy to tell: {noisy}. Measure with a smaller --precision.", "yellow")
    if failing:
        yield Text(f"Regressions: {failing}.", "bold red")
    elif comparison.compared:
        yield Text("No regression" + " among the others" * bool(noisy) + ".", "bold")
    elif not noisy:
        yield Text("Nothing is comparable.", "bold")
