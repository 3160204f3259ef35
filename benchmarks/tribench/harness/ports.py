"""Compares the files of a user's folder with their original, once, before any cell is checked."""

import math
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np

from tribench.agreement.findings import Fault, Finding
from tribench.agreement.ports.comparison import Comparison, PortComparison, of_original
from tribench.agreement.ports.judge import (
    RUNNING_STEPS,
    Call,
    OwnModelJudge,
    RunningJudge,
    first_calls,
)
from tribench.agreement.ports.original import Original, compared_batch
from tribench.agreement.runs import nudged
from tribench.differences import in_words, on_idle_names
from tribench.harness.live import build
from tribench.harness.progress import Progress
from tribench.interface import Process, Workload
from tribench.options import Options
from tribench.own_models import ALL
from tribench.planning.cells import Cell, Implementation, original_of
from tribench.planning.limits import usable_cores
from tribench.workers.hosted_model import HostedOwnModel
from tribench.workers.messages import CellFailure, Started
from tribench.workers.pool import Pool

# glibc then returns large blocks at once. That is slower, but these workers are not timed.
FRUGAL = {"MALLOC_MMAP_THRESHOLD_": str(2**20)}


@dataclass
class Compared:
    comparison: Comparison
    started: Started
    exact: list[Call] | None  # its own first steps, where it has cells that need them


class Ports:
    """Every folder of a run."""

    def __init__(
        self, options: Options, cells: list[Cell], progress: Progress, new_pool: Callable[[], Pool]
    ) -> None:
        self.options, self.cells, self.progress, self.new_pool = options, cells, progress, new_pool
        self.outcomes: dict[str, dict[Implementation, Compared | CellFailure]] = {}
        self.disturbed = cache(self._disturbed)

    def compared(self, cell: Cell) -> Compared:
        """Raises a `CellFailure` if the file, or its original, could not be run."""
        if cell.spec.name not in self.outcomes:
            self.outcomes[cell.spec.name] = self._compare_all(cell)
        outcome = self.outcomes[cell.spec.name][cell.implementation]
        if isinstance(outcome, CellFailure):
            raise outcome
        return outcome

    def covers(self, cell: Cell) -> bool:
        """Whether the comparison is all of this cell's check."""
        is_exact = (cell.mode, cell.process) == ("eager", _exact(cell).process)
        return self.options.command == "check" and is_exact

    def finding(self, cell: Cell) -> Finding:
        comparison = self.compared(cell).comparison
        refused = [each for each in comparison.differences if not each.is_accepted]
        if not refused:
            return Finding("agrees", None, comparison.error, "layer by layer")
        remedies = list(dict.fromkeys(each.remedy for each in refused if each.remedy))
        if any(each.is_built_in for each in refused):
            remedies.append("No argument removes a difference that is built into a framework.")
        if any(each.is_offered for each in refused):
            remedies.append(self._how_to_accept(cell))
        found = Finding("disagrees", "; ".join(in_words(refused)), method="layer by layer")
        found.place, found.tensor, found.details = (
            refused[0].place,
            refused[0].where,
            "\n".join(remedies),
        )
        return found

    def judges(self, cell: Cell, workload: Workload) -> list[RunningJudge]:
        """The first is for the cell that is timed or trained. A second one is for a copy of it."""
        compared = self.compared(cell)
        assert compared.exact
        start = {ALL: compared.comparison.start.astype(workload.dtype)}
        workload = replace(workload, weights=start, widened=workload.dtype == "float64")
        disturbed = partial(self.disturbed, cell.spec.name, cell.implementation)
        exact = OwnModelJudge(workload, compared.comparison.watched, compared.exact, disturbed)
        if compared.comparison.has_dropout or self.options.command == "train":
            return [RunningJudge(workload, min(RUNNING_STEPS, workload.steps)), exact]
        exact.workload = workload  # nothing to switch off, so the cell is just as it is written
        return [exact]

    def _compare_all(self, first: Cell) -> dict[Implementation, Compared | CellFailure]:
        cells = [cell for cell in self.cells if cell.spec.name == first.spec.name]
        files = {cell.implementation: cell for cell in cells}
        source = replace(first, implementation=original_of(self.options, first.spec))
        folder, workload = first.spec.task.folder, _in_float64(first)
        assert folder
        self.progress.show(f"{first.spec.name}: comparing with {folder.original.name}, in float64")

        def start_original() -> tuple[Original, Comparison]:
            model = _start(pool, source, workload)
            original = Original(model, model.outline(*compared_batch(workload)), workload)
            return original, of_original(original)

        def compare(cell: Cell) -> Compared:
            if is_original := cell.implementation == source.implementation:
                _, comparison = reference.result()
            else:
                model = _start(pool, cell, workload)
                outline = model.outline(*compared_batch(workload))
                comparison = PortComparison(_usable(reference, source), model, folder.accepted).run(
                    outline
                )
            compared = Compared(comparison, pool.worker(_exact(cell))[1], None)
            is_needed = any(
                c.implementation == cell.implementation and not self.covers(c) for c in cells
            )
            if is_needed and all(each.is_accepted for each in comparison.differences):
                with reference.result()[0].lock if is_original else nullcontext():
                    fresh = _start(pool, cell, workload)
                    compared.exact = first_calls(fresh, comparison.start, comparison.watched)
            if not is_original:
                pool.worker(_exact(cell))[0].close()
            return compared

        def outcome(cell: Cell) -> Compared | CellFailure:
            try:
                with np.errstate(all="ignore"):
                    return compare(cell)
            except CellFailure as failure:
                return failure
            except Fault as fault:
                return CellFailure("error", fault.finding.reason or "")

        with ThreadPoolExecutor(1) as thread, self.new_pool() as pool:
            pool.variables = FRUGAL
            reference = thread.submit(start_original)
            outcomes = pool.side_by_side(outcome, files.values(), usable_cores() + 1)
        ran = [each.comparison for each in outcomes if isinstance(each, Compared)]
        if ran:  # said once, for the folder
            found = [each for comparison in ran for each in comparison.differences]
            ran[0].notes += on_idle_names(folder.accepted, found)
        return dict(zip(files, outcomes, strict=True))

    def _disturbed(self, name: str, file: Implementation, spacing: float) -> list[list[Call]]:
        cell = next(c for c in self.cells if (c.spec.name, c.implementation) == (name, file))
        comparison, workload = self.compared(cell).comparison, _in_float64(cell)
        starts = nudged({ALL: comparison.start}, spacing, "float64")
        with self.new_pool() as pool:
            models = (_start(pool, cell, workload) for _ in range(2))
            return [first_calls(model, next(starts)[ALL], comparison.watched) for model in models]

    def _how_to_accept(self, cell: Cell) -> str:
        """One line for all the folder's files, since a second would replace the first."""
        assert cell.spec.task.folder
        sizes = dict(cell.spec.task.folder.accepted)
        for outcome in self.outcomes[cell.spec.name].values():
            for each in outcome.comparison.differences if isinstance(outcome, Compared) else ():
                if each.is_offered and each.size and not each.is_accepted:
                    sizes[each.name] = max(sizes.get(each.name, 0), _rounded_up(each.size))
        entries = ", ".join(f'"{name}": {size:g}' for name, size in sizes.items())
        return f"To accept it up to its size, put this line in task.py:\nACCEPTED = {{{entries}}}"


def _exact(cell: Cell) -> Cell:
    return replace(
        cell, mode="eager", process=Process("cpu", "float64", cell.process.threads, False)
    )


def _in_float64(cell: Cell) -> Workload:
    workload = replace(cell.spec, dtype="float64", widened=True).build().workload
    return replace(workload, dropout=False)


def _start(pool: Pool, cell: Cell, workload: Workload) -> HostedOwnModel:
    worker, number = build(pool, _exact(cell), workload)
    return worker.cell(number, HostedOwnModel)


def _usable(reference: Future[tuple[Original, Comparison]], source: Cell) -> Original:
    try:
        return reference.result()[0]
    except CellFailure as failure:
        reason = f"the original, {source.implementation.name}, cannot be run: {failure.reason}"
        raise CellFailure(failure.verdict, reason, failure.details, failure.full_error) from None


def _rounded_up(size: float) -> float:
    """To one digit."""
    unit = 10.0 ** math.floor(math.log10(size))
    return float(f"{math.ceil(size / unit) * unit:.1g}")
