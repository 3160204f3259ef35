"""Names and notes in words, the same in every kind of report."""

import re
from collections import Counter

from tribench.agreement.ports.measures import DERIVED, VALUES
from tribench.agreement.precision import tolerance_for
from tribench.options import written
from tribench.reports.quantities import error, number
from tribench.results.records import PEER, SHIPPED, CellResult, Results
from tribench.results.summary import (
    best_modes,
    by_workload,
    flops,
    grouped,
    slow_samples,
)
from tribench.terms import STOCK
from tribench.timing.spells import is_uneven

ARITHMETIC = 0.25  # of the matrix-product peak: below this, a time measures something else


def file_name(name: str) -> str:
    return re.sub(r"[^\w.=]+", "-", name).strip("-")[:150]


class Slugs:
    """Readable names for links and labels, none of them given twice."""

    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()

    def new(self, title: str) -> str:
        slug = re.sub(r"[^a-z0-9]+", "-", title.lower()).strip("-")[:100] or "part"
        self.counts[slug] += 1
        return slug if self.counts[slug] == 1 else f"{slug}--{self.counts[slug]}"


def about_finishing(results: Results) -> str:
    once = "" if results.startup else " The compiling was timed once, so there is no interval."
    return (
        f"Computed from the compiler's start, the first step and the steady time of the rest, as a "
        f"new process with nothing compiled would pay them.{once}"
    )


def intervals(results: Results) -> str:
    timed = [cell for cell in results.cells if cell.step_seconds]
    counts = sorted({len(cell.rounds) for cell in timed} or {results.rounds})
    if counts[-1] == 1:
        return "One round of processes, so there are no intervals, and no winner for the step."
    rounds = " to ".join(map(str, dict.fromkeys([counts[0], counts[-1]])))
    sentence = f"± and brackets give 95% intervals over {rounds} fresh processes."
    if slow := sum(map(slow_samples, timed)):
        taken = sum(len(each) for cell in timed for each in cell.samples)
        sentence += f" {slow:,} of {taken:,} samples count as disturbed, and are left out."
    if uneven := by_workload(cell for cell in timed if is_uneven(cell.samples)):
        where = "; ".join(f"{cells[0].workload} ({_programs(cells)})" for cells in uneven)
        sentence += (
            f" Samples were uneven throughout in {where}, because of the code or the machine. "
            "There the time is the mean of them all. A ratio to such a cell is of both cells' "
            "means, so on a noisy machine it can be far from that of the times."
        )
    return sentence


def _programs(cells: list[CellResult]) -> str:
    return ", ".join(f"{cell.label} {cell.mode}" for cell in cells)


def imprecise(results: Results) -> str | None:
    """The cells that the time or the rounds ran out for."""
    wanted, parts = results.precision, []
    for cells in by_workload(cell for cell in results.cells if wanted and cell.step_seconds):
        wide = [c for c in cells if wanted and c.step_seconds and c.step_seconds.width > wanted]
        names = _programs(wide)
        if len(wide) > 3:
            narrow = _programs([c for c in cells if c not in wide])
            names = min(names, f"all but {narrow}" if narrow else "all", key=len)
        where = cells[0].workload + " on the GPU" * (cells[0].device == "gpu")
        parts += [f"{where} ({names})"] if wide else []
    if not (wanted and parts):
        return None
    more = "--precision and --time-limit allow more rounds"
    return f"Not within ±{100 * wanted:g}%: {'; '.join(parts)}. {more}."


def heading(cell: CellResult) -> str:
    return f"{cell.workload}, {hardware(cell)}"


def name(cell: CellResult, among: list[CellResult]) -> str:
    """Its workload, with the device and dtype only where those tell it from another."""
    namesakes = {other.workload_key for other in among if other.workload == cell.workload}
    return heading(cell) if len(namesakes) > 1 else cell.workload


def scope(cells: list[CellResult]) -> str:
    """Which workloads these are, in a few words."""
    kinds = {c.task if c.check.original else f"{c.size} workloads": None for c in cells}
    return ", ".join(kinds)


def who(cell: CellResult) -> str:
    return cell.label + " ‡" * bool(cell.accepted)


def definition(results: Results, cell: CellResult) -> str:
    """What its workload is. An older results file has only the settings."""
    settings = ", ".join(f"{key}={written(value)}" for key, value in cell.settings.items())
    return results.descriptions.get(cell.workload, f"The data is {cell.dataset}, with {settings}.")


def definitions(results: Results, cells: list[CellResult]) -> list[str]:
    lines = (f"{c.workload} ({c.dtype}): {definition(results, c)}" for c in cells)
    return list(dict.fromkeys(lines))


def untimed(cell: CellResult) -> str:
    return "not timed" if cell.verdict == "agrees" else cell.verdict


def failures(cells: list[CellResult]) -> list[str]:
    return [f"{c.label} {c.mode}: {c.verdict}: {c.reason}." for c in cells if c.verdict != "agrees"]


def tolerance(cells: list[CellResult]) -> str:
    """Of one workload."""
    own = f"{tolerance_for(cells[0].dtype, cells[0].tf32):.0e}"
    if cells[0].check.original:
        return (
            f"Agrees means that values are within a relative {VALUES:.0e} of the original's in "
            f"float64, and gradients and updates within {DERIVED:.0e}."
        )
    return f"Agrees means that the results are within a relative {own} of the NumPy reference's."


def hardware(cell: CellResult) -> str:
    return f"{cell.device}, {cell.dtype}" + " with TF32" * cell.tf32


def setup(results: Results, shown: list[CellResult]) -> list[str]:
    """A line for each machine: hardware, threads and versions."""
    lines = []
    for key, cells in grouped(shown, lambda cell: cell.machine).items():
        machine = results.environment.machines[key]
        used = [(cell, results.environment.software.get(cell.software)) for cell in cells]
        gpus = {software.gpu: None for _, software in used if software and software.gpu}
        threads = {f"{cell.threads} thread{'s' * (cell.threads > 1)}": None for cell in cells}
        versions = {
            f"{cell.label if _is_named_after(cell, package) else package} {version}": None
            for cell, software in used
            for package, version in (software.versions if software else {}).items()
            if package not in ("numpy", "python") or package == cell.framework
        }
        lines.append(", ".join([machine.cpu, *gpus, *threads, *versions]))
    return lines


def _is_named_after(cell: CellResult, package: str) -> bool:
    """Its label then tells apart two environments of one framework."""
    return cell.implementation == SHIPPED and package == cell.framework


def arithmetic(results: Results, cells: list[CellResult]) -> str | None:
    """How much of the best time in one workload is arithmetic."""
    rivals, peak = best_modes(cells), results.peak_flops.get(cells[0].hardware)
    if not (rivals and peak and cells[0].step_flops):
        return None
    best = max(map(flops, rivals))
    reading = ": overhead or memory, not arithmetic" if best < ARITHMETIC * peak else ""
    return f"At best {number(best / 1e9)} GFLOP/s, against a peak of {number(peak / 1e9)}{reading}."


def reach(cells: list[CellResult]) -> str | None:
    """How much of the recipe each verdict covers."""
    groups = grouped((c for c in cells if c.reach_in_words), lambda cell: cell.reach_in_words)
    if len(groups) < 2:
        return next((f"Checked: {words}." for words in groups), None)
    clauses = []
    for words, same in groups.items():
        whole = [c for c in same if all(o in same for o in cells if o.label == c.label)]
        who = dict.fromkeys(c.label if c in whole else f"{c.label} {c.mode}" for c in same)
        clauses.append(f"{words} ({', '.join(who)})")
    return f"Checked: {'; '.join(clauses)}."


def about_the_check(results: Results, cells: list[CellResult]) -> list[str]:
    lent = {cell.label: ", ".join(cell.check.lent) for cell in cells if cell.check.lent}
    notes = [f"{label} has no {names}, so the shipped ones ran." for label, names in lent.items()]
    if any(cell.check.initialisers_replaced and not cell.check.original for cell in cells):
        notes += [
            "The recipe's first weights replaced each file's own, so no initialiser was checked."
        ]
    ports = {(cell.task, cell.label): cell for cell in cells if cell.check.original}
    if originals := dict.fromkeys(cell.check.original or "" for cell in ports.values()):
        notes += [f"Checked with dropout off, from the first weights of {', '.join(originals)}."]
    notes += accepted(cells)
    notes += [
        f"Note on {c.task} {c.label}: {note}." for c in ports.values() for note in c.check.notes
    ]
    if results.kind != "train" and any(map(_is_marked, cells)):
        notes += [
            "† This amplifies rounding, so each step was checked from the cell's own weights."
        ]
    return notes


def accepted(cells: list[CellResult]) -> list[str]:
    lines = (f"‡ {c.label} has accepted differences: {c.accepted}." for c in cells if c.accepted)
    return list(dict.fromkeys(lines))


def reference(cells: list[CellResult]) -> str:
    """What these cells were checked against."""
    names = ("the original" if cell.check.original else "the NumPy reference" for cell in cells)
    return " or ".join(dict.fromkeys(names))


def marks(cell: CellResult) -> str:
    """Those that go beside a cell's time."""
    return " *" * cell.taught + " ‡" * bool(cell.accepted)


def checked_error(cell: CellResult) -> str:
    return error(cell.error) + "†" * _is_marked(cell)


def _is_marked(cell: CellResult) -> bool:
    return cell.verdict == "agrees" and cell.check.method == "step by step"


def graph_breaks(cells: list[CellResult]) -> str | None:
    counts = [f"{cell.graph_breaks} in {cell.label}" for cell in cells if cell.graph_breaks]
    return (
        f"Graph breaks, where the compiler went back to Python: {', '.join(counts)}."
        if counts
        else None
    )


def kernels(cells: list[CellResult]) -> list[str]:
    """What ran in place of the task files' own layers."""
    ran = [cell for cell in cells if cell.kernel and cell.implementation != PEER]
    lines = []
    for kernel, users in grouped((c for c in ran if c.kernel != STOCK), lambda c: c.kernel).items():
        modes = {
            label: "/".join(c.mode for c in own)
            for label, own in grouped(users, lambda c: c.label).items()
        }
        groups = (
            f"{', '.join(who for who in modes if modes[who] == how)} {how}"
            for how in dict.fromkeys(modes.values())
        )
        lines.append(f"In place of the stock layers, “{kernel}”: {'; '.join(groups)}.")
    return lines


def training_facts(cell: CellResult, most_coefficients: int = 24) -> dict[str, str]:
    def digits(value: float | None) -> str:
        return "not finite" if value is None else f"{value:.7g}"

    if cell.rows is None:
        return {}
    facts = {"error, first steps" if cell.losses else "error": error(cell.error)}
    if cell.losses:
        whole = cell.check.recipe_error
        facts["error, whole recipe"] = "not compared" if whole is None else error(whole)
        facts["first loss"], facts["last loss"] = digits(cell.losses[0]), digits(cell.losses[-1])
    for name, value in cell.metrics.items():
        rows, _, metric = name.partition("_")
        facts[f"{rows} {metric.replace('rmse', 'RMSE')}"] = digits(value)
    coefficients = list((cell.coefficients or {}).items())
    facts |= {f"  {name}": digits(value) for name, value in coefficients[:most_coefficients]}
    if coefficients[most_coefficients:]:
        facts[f"  {len(coefficients) - most_coefficients} more"] = "in --json"
    return facts


def baselines(cells: list[CellResult]) -> str | None:
    found = next((cell.baselines for cell in cells if cell.baselines), {})
    naive = ", ".join(f"{name} {rmse:.5g}" for name, rmse in found.items())
    sentences = [f"RMSE of naive predictions: {naive}."]
    for words, worse in grouped(cells, lambda cell: cell.worse_than_naive).items():
        who = "" if len(worse) == len(cells) else f" in {', '.join(c.label for c in worse)}"
        sentences += [f"The model{who} does {words}."] if words else []
    return " ".join(sentences) if naive else None
