"""Keeps the results of a run in progress, on disk after every change."""

from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from tribench import __version__
from tribench.agreement.findings import Finding
from tribench.errors import InputError
from tribench.frameworks import REFERENCE, frameworks, package_folder
from tribench.interface import Workload
from tribench.options import Options
from tribench.planning.cells import Cell
from tribench.planning.specs import Spec
from tribench.results import provenance, storage
from tribench.results.records import (
    FORMAT,
    CellResult,
    Check,
    Environment,
    Lesson,
    Results,
    Software,
)
from tribench.results.summary import summarise
from tribench.workers.messages import Started


def new_results(options: Options, plan_hash: str) -> Results:
    created = datetime.now(UTC).isoformat(timespec="seconds")
    environment = Environment(__version__, provenance.code_hash())
    head = (FORMAT, options.command, options.as_command(), created, options.rounds)
    return Results(*head, environment, [], plan_hash, options.startup)


def claim(options: Options) -> Path | None:
    """The results file, once it is sure that it can be written and that nothing would be lost."""
    if options.out is None:
        return None
    path = Path(options.out).expanduser().resolve()
    if path.exists() and not path.is_file():
        raise InputError(f"--out needs a file's name, and {options.out} is not a file")
    if path.exists() and not (options.overwrite or options.resume):
        more = ", or --resume to finish it" if options.command == "run" else ""
        raise InputError(f"{options.out} exists; add --overwrite to replace it{more}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        log_beside(path).touch()
    except OSError as error:
        raise InputError(f"cannot write {options.out}: {error.strerror}") from None
    return path


def log_beside(path: Path) -> Path:
    return path.with_name(path.name + ".log")


def earlier_results(path: Path, fresh: Results) -> Results:
    """The run to resume, if this one is the same in all that could change a time."""
    earlier = storage.load(path)
    if earlier.plan_hash != fresh.plan_hash:
        raise _refusal(path, f"other cells or threads; it was started as `{earlier.command}`")
    if earlier.environment.code_hash != fresh.environment.code_hash:
        raise _refusal(path, "other code")
    if fresh.environment.machines and earlier.environment.machines != fresh.environment.machines:
        raise _refusal(path, "other hardware")
    rounds = max(earlier.rounds, fresh.rounds) if "--repeats" in fresh.command else earlier.rounds
    command = fresh.command if rounds > earlier.rounds else earlier.command
    return replace(earlier, rounds=rounds, command=command, complete=False)


def _refusal(path: Path | None, what: str) -> InputError:
    return InputError(f"cannot resume {path}: it was measured with {what}")


class Ledger:
    def __init__(
        self, options: Options, cells: list[Cell], workloads: dict[Spec, Workload]
    ) -> None:
        self.path, self.cells = claim(options), cells
        plan = [f"{cell.name} {cell.process}" for cell in cells]
        self.results = new_results(options, provenance.digest(*plan, str(options.startup)))
        machine = provenance.this_machine()
        self.machine = provenance.digest(repr(machine))[:8]
        self.results.environment.machines[self.machine] = machine
        if options.resume and self.path and self.path.exists():
            self.results = earlier_results(self.path, self.results)

        hashes = {spec: provenance.data_hash(workload) for spec, workload in workloads.items()}
        self.blank = {c: self._blank(c, hashes[c.spec], workloads[c.spec]) for c in cells}
        readings = (spec.dataset.summary for spec in workloads if spec.dataset.is_users)
        self.results.readings = list(dict.fromkeys(readings))
        for task in (spec.task for spec in workloads):
            self.results.lessons[task.name] = Lesson(task.summary, [*task.maths], [*task.notes])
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

    def note_verdict(self, cell: Cell, finding: Finding, kernel: str | None) -> CellResult:
        """A cell that stops agreeing, in any round, loses the times that it had."""
        record = self.records.get(cell)
        if record is None or finding.verdict != "agrees":
            record = self.records[cell] = replace(self.blank[cell], kernel=kernel)
            folders = [cell.entrant.user.path.parent] if cell.entrant.user else []
            reason, details = (
                provenance.without_folders(text, *folders)
                for text in (finding.reason or "", finding.details)
            )
            record.verdict, record.reason = finding.verdict, reason or None
            where = (finding.place, finding.tensor, finding.step)
            record.check = Check(finding.method, list(finding.errors_by_step), *where, details)
            record.error = finding.error
        return record

    def note_peak(self, cell: Cell, flops: float) -> None:
        peaks, key = self.results.peak_flops, self.blank[cell].hardware
        peaks[key] = max(peaks.get(key, 0.0), flops)

    def needs(self, cell: Cell, round_number: int) -> bool:
        record = self.records.get(cell)
        return record is None or (record.verdict == "agrees" and len(record.rounds) <= round_number)

    def save(self, complete: bool = False) -> None:
        self.results.cells = [self.records[cell] for cell in self.cells if cell in self.records]
        self.results.complete = complete
        summarise(self.results)
        if self.path:
            storage.save(self.results, self.path)

    def _blank(self, cell: Cell, data_hash: str, workload: Workload) -> CellResult:
        spec, entrant, process = cell.spec, cell.entrant, cell.process
        framework, sources = entrant.framework, self.results.sources
        for folder in (framework.folder, frameworks()[REFERENCE].folder):
            if f"{folder.name}/__init__.py" not in sources:
                sources |= provenance.sources_in(folder)
        source = f"{framework.folder.name}/{framework.task_file(spec.task.name).name}"
        if entrant.peer:
            source = f"tribench_peers/{entrant.peer.module}.py"
            sources |= provenance.sources_in(package_folder("tribench_peers"))
        if entrant.user:
            source = f"{entrant.user.name}.py"
            sources[source] = entrant.user.source
        worker = entrant.label if entrant.peer else entrant.environment
        return CellResult(
            name=cell.name,
            workload=spec.name,
            task=spec.task.name,
            size=spec.size,
            dataset=spec.dataset.name,
            settings=spec.settings,
            framework=framework.name,
            implementation=entrant.implementation,
            label=entrant.label,
            mode=cell.mode,
            taught=cell.mode == framework.taught_mode and not entrant.peer,
            device=process.device,
            dtype=process.dtype,
            threads=process.threads,
            tf32=process.tf32,
            machine=self.machine,
            software=f"{worker} {process.device} {process.dtype} {self.machine}",
            source=source,
            code_hash=provenance.digest(provenance.folder_hash(framework.folder), sources[source]),
            data_hash=data_hash,
            recipe_steps=workload.steps,
            step_flops=spec.cost.flops_per_row * workload.batch_size,
        )
