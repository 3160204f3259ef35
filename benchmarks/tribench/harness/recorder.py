"""Keeps the results of a run in progress, and its file up to date."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from copy import deepcopy
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from threading import Lock
from time import monotonic

from tribench import __version__
from tribench.agreement.findings import Finding
from tribench.errors import InputError
from tribench.frameworks import REFERENCE, SHARED, frameworks, package_folder
from tribench.interface import Process, Workload
from tribench.options import Options
from tribench.outputs import require_free, reserved
from tribench.planning.cells import Cell
from tribench.planning.specs import Spec
from tribench.results import provenance, storage
from tribench.results.records import (
    FORMAT,
    CellResult,
    Check,
    Environment,
    Lesson,
    Reach,
    Results,
    Software,
)
from tribench.results.summary import summarise
from tribench.workers.messages import Started

SAVING_SHARE = 0.05  # of a run's time, at most


def new_results(options: Options, plan_hash: str) -> Results:
    created = datetime.now(UTC).isoformat(timespec="seconds")
    environment = Environment(__version__, provenance.code_hash())
    head = (FORMAT, options.command, options.as_command(), created, options.rounds)
    results = Results(*head, environment, [], plan_hash, options.startup)
    results.precision, results.threshold = options.wanted_precision, options.threshold / 100
    return results


@contextmanager
def results_file(options: Options, cells: list[Cell]) -> Iterator[Path | None]:
    """The path of --out, kept from other runs, once it is sure that nothing would be lost."""
    if options.out is None:
        yield None
        return
    path, inputs = Path(options.out).expanduser(), input_files(options, cells)
    more = ", or --resume to finish it" if options.command == "run" else ""
    require_free([path, log_beside(path.resolve())], inputs, overwrite=True)
    new_folders = [folder for folder in path.resolve().parents if not folder.exists()]
    try:
        with reserved(path.resolve()):
            replacing = options.overwrite or options.resume
            require_free([path], (), replacing, f"add --overwrite to replace it{more}")
            yield path.resolve()
    finally:
        with suppress(OSError):  # they stay if they hold anything
            for folder in new_folders:
                folder.rmdir()


def input_files(options: Options, cells: list[Cell]) -> list[Path]:
    users = {cell.implementation.user for cell in cells if cell.implementation.user}
    code = [user.path for user in users] + [n.path for user in users for n in user.neighbours]
    folders = {cell.spec.task.folder for cell in cells if cell.spec.task.folder}
    code += [path for folder in folders for path in folder.path.glob("*.py")]
    return code + ([Path(options.data).expanduser()] if isinstance(options.data, str) else [])


def log_beside(path: Path) -> Path:
    return path.with_name(path.name + ".log")


def earlier_results(path: Path, fresh: Results, options: Options) -> Results:
    """The run to resume, if this one is the same in all that could change a time."""
    earlier = storage.load(path)
    if earlier.plan_hash != fresh.plan_hash:
        raise _refusal(path, f"other cells or threads; it was run as `{earlier.command}`")
    if earlier.environment.code_hash != fresh.environment.code_hash:
        raise _refusal(path, "other code")
    if fresh.environment.machines and earlier.environment.machines != fresh.environment.machines:
        raise _refusal(path, "other hardware")
    rounds = max(earlier.rounds, fresh.rounds) if options.repeats else earlier.rounds
    command = fresh.command if rounds > earlier.rounds or options.precision else earlier.command
    precision = fresh.precision if options.repeats or options.precision else earlier.precision
    return replace(earlier, rounds=rounds, command=command, precision=precision, complete=False)


def _refusal(path: Path | None, what: str) -> InputError:
    return InputError(f"cannot resume {path}: it was measured with {what}")


class Recorder:
    def __init__(
        self,
        options: Options,
        cells: list[Cell],
        workloads: dict[Spec, Workload],
        path: Path | None,
    ) -> None:
        self.path, self.cells, self.next_save = path, cells, 0.0
        self.saving = Lock()  # cells may be prepared side by side
        self.has_weights = {spec: bool(workload.weights) for spec, workload in workloads.items()}
        plan = [f"{cell.name} {cell.process}" for cell in cells]
        self.results = new_results(options, provenance.digest(*plan, str(options.startup)))
        machine = provenance.this_machine()
        self.machine = provenance.digest(repr(machine))[:8]
        self.results.environment.machines[self.machine] = machine
        if options.resume and self.path and self.path.exists():
            self.results = earlier_results(self.path, self.results, options)

        hashes = {spec: provenance.data_hash(workload) for spec, workload in workloads.items()}
        self.blank = {c: self._blank(c, hashes[c.spec], workloads[c.spec]) for c in cells}
        readings = (spec.dataset.summary for spec in workloads if spec.dataset.is_users)
        self.results.readings = list(dict.fromkeys(readings))
        for task in (spec.task for spec in workloads):
            self.results.lessons[task.name] = Lesson(task.summary, [*task.maths], [*task.notes])
        self.results.descriptions = {s.name: s.described(w) for s, w in workloads.items()}
        earlier = {record.name: record for record in self.results.cells}
        self.records = {cell: earlier[cell.name] for cell in cells if cell.name in earlier}
        for cell, record in self.records.items():
            if record.code_hash != self.blank[cell].code_hash:
                raise _refusal(self.path, f"other code for {record.label}")
            if record.data_hash != self.blank[cell].data_hash:
                raise _refusal(self.path, f"other data for {record.workload}")

    def note_software(self, cell: Cell, started: Started) -> None:
        software, key = Software(started.versions, started.flags, started.gpu), self.blank[cell]
        if self.results.environment.software.setdefault(key.software, software) != software:
            raise _refusal(self.path, f"other versions, flags or GPU for {key.label}")

    def note_verdict(self, cell: Cell, finding: Finding, reach: list[Reach] | None) -> CellResult:
        """A cell that stops agreeing, in any round, loses the times that it had."""
        earlier = self.records.get(cell)
        if earlier and finding.verdict == "agrees":
            return earlier
        record = self.records[cell] = deepcopy(self.blank[cell])
        record.verdict, record.reason, record.error = finding.verdict, finding.reason, finding.error
        where = (finding.place, finding.tensor, finding.step)
        details = finding.explained(cell.spec.task.hints(cell.spec.settings))
        record.check = Check(finding.method, list(finding.errors_by_step), *where, details)
        record.check.reach = list(earlier.check.reach if earlier else reach or [])
        record.check.initialisers_replaced = bool(
            record.check.reach and self.has_weights[cell.spec]
        )
        record.kernel = earlier.kernel if earlier else None
        if folder := cell.spec.task.folder:
            record.check.original = folder.original.name
        return record

    def note_peak(self, process: Process, flops: float) -> None:
        peaks, key = self.results.peak_flops, f"{self.machine} {process.device} {process.dtype}"
        peaks[key] = max(peaks.get(key, 0.0), flops)

    def needs(self, cell: Cell, round_number: int) -> bool:
        record = self.records.get(cell)
        return record is None or (record.verdict == "agrees" and len(record.rounds) <= round_number)

    def save(self) -> None:
        """Saving takes longer as the file grows, so it is left out when it would take too much."""
        with self.saving:
            if self.path and monotonic() >= self.next_save:
                began = monotonic()
                self.save_now()
                self.next_save = began + (monotonic() - began) / SAVING_SHARE

    def save_now(self, complete: bool = False) -> None:
        self.results.cells = [self.records[cell] for cell in self.cells if cell in self.records]
        self.results.complete = complete
        summarise(self.results)
        if self.path and self.records:
            storage.save(self.results, self.path)

    def _blank(self, cell: Cell, data_hash: str, workload: Workload) -> CellResult:
        spec, implementation, process = cell.spec, cell.implementation, cell.process
        framework, sources = implementation.framework, self.results.sources
        for folder in (framework.folder, frameworks()[REFERENCE].folder, package_folder(SHARED)):
            if f"{folder.name}/__init__.py" not in sources:
                sources |= provenance.sources_in(folder)
        source = f"{framework.folder.name}/{framework.task_file(spec.task.name).name}"
        if implementation.peer:
            source = f"tribench_peers/{implementation.peer.module}.py"
            sources |= provenance.sources_in(package_folder("tribench_peers"))
        if implementation.user:
            source = (
                f"{spec.task.name}/" * bool(spec.task.folder) + f"{implementation.user.name}.py"
            )
            sources[source] = implementation.user.source
        worker = implementation.label if implementation.peer else implementation.environment
        worker += " tuned" if process.tuned else ""
        neighbours = implementation.user.neighbours if implementation.user else ()
        # A port's verdict depends on its original, and on what task.py accepts.
        own = spec.task.folder
        judged_by = [own.original.source, repr(own.accepted)] if own else []
        neighbours += own.original.neighbours if own else ()
        folders = map(provenance.folder_hash, (framework.folder, package_folder(SHARED)))
        return CellResult(
            name=cell.name,
            workload=spec.name,
            task=spec.task.name,
            size=spec.size,
            dataset=spec.dataset.name,
            settings=spec.settings,
            framework=framework.name,
            implementation=implementation.name,
            label=implementation.label,
            environment_number=implementation.number or 1,
            mode=cell.mode,
            taught=cell.mode == framework.taught_mode and not implementation.peer,
            device=process.device,
            dtype=process.dtype,
            threads=process.threads,
            tf32=process.tf32,
            machine=self.machine,
            software=f"{worker} {process.device} {process.dtype} {self.machine}",
            source=source,
            code_hash=provenance.digest(
                *folders, sources[source], *judged_by, *(n.content for n in neighbours)
            ),
            data_hash=data_hash,
            recipe_steps=workload.steps,
            step_flops=spec.cost.flops_per_row * workload.batch_size,
        )
