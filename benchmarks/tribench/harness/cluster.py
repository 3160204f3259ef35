"""`run --cluster`: a job for each workload, so that the cells being compared share a node."""

import json
import math
import time
from dataclasses import replace
from pathlib import Path
from typing import Any

from tribench.errors import InputError
from tribench.harness.execute import Outcome, execute
from tribench.harness.progress import Progress
from tribench.harness.recorder import earlier_results, input_files, new_results, results_file
from tribench.options import Options, pair
from tribench.outputs import require_free
from tribench.planning.cells import Cell, plan
from tribench.planning.memory import bytes_needed
from tribench.results import provenance, storage
from tribench.results.records import Results
from tribench.results.summary import grouped, summarise

CORES = 2  # for each job, unless --threads says otherwise
WORKER_BYTES = 2**30  # for a framework and its compiler, before any data


def run_on_cluster(options: Options, show_progress: bool = True) -> Outcome:
    # This machine need not have the nodes' GPU; every other refusal is better made here.
    cells = plan(replace(options, device=("cpu",), tf32=False))
    with results_file(options, cells) as path:
        if path is None:
            raise InputError("--cluster needs --out FILE, in a folder that the nodes share")
        return _run_jobs(options, cells, path, show_progress)


def _run_jobs(options: Options, cells: list[Cell], path: Path, show_progress: bool) -> Outcome:
    by_workload = grouped(cells, lambda cell: (cell.spec.name, cell.spec.dtype))
    workloads = list(by_workload)
    one_job = replace(options, quick=False, cluster=None, cluster_set=())
    selection = replace(one_job, repeats=None, precision=None, time_limit=None)
    results = new_results(options, provenance.digest(selection.as_command()))
    if options.resume and path.exists():
        results = earlier_results(path, results, options)
    folder = path.with_name(path.name + ".jobs")
    devices = max(len(options.device), 1)
    memory = devices * max(
        bytes_needed(own) + WORKER_BYTES * _workers(own) for own in by_workload.values()
    )
    executor = _executor(options, folder, math.ceil(memory / 2**30))

    parts = [folder / f"{i}.json" for i in range(len(workloads))]
    require_free(parts, input_files(options, cells), overwrite=True)
    repeats = None if results.precision else results.rounds
    each_job = replace(one_job, repeats=repeats, threads=options.threads or CORES)
    jobs: dict[int, Any] = {}
    try:
        with executor.batch():
            for i, part in enumerate(parts):
                if not options.resume:
                    part.unlink(missing_ok=True)
                if options.precision or not _is_finished(part, results.rounds):
                    # Always resuming, so that a job that is requeued goes on from its part.
                    own = replace(each_job, out=str(part), resume=True, overwrite=False)
                    jobs[i] = executor.submit(_job, own, workloads[i])
    except RuntimeError as refusal:
        raise InputError(f"the cluster refused the jobs: {_cause(refusal)}") from None
    try:
        with Progress(show_progress) as progress:
            progress.expect(len(jobs))
            progress.show("waiting for the cluster")
            _gather(results, parts, path)
            failures = []
            while jobs:
                time.sleep(0.5)
                for i in [i for i, job in jobs.items() if job.done()]:
                    if error := jobs.pop(i).exception():
                        failures.append(f"The job for {workloads[i][0]} failed; see its log.")
                        progress.say(f"{workloads[i][0]}: {_cause(error)}")
                    _gather(results, parts, path)
                    progress.advance()
    finally:
        for job in jobs.values():
            job.cancel(check=False)
    results.warnings += failures
    results.complete = not failures
    storage.save(results, path)
    return Outcome(results, folder)


def _executor(options: Options, folder: Path, memory_gib: int) -> Any:
    try:
        import submitit
    except ImportError:
        raise InputError("--cluster needs submitit: pip install submitit") from None
    given = dict(pair("--cluster-set", text) for text in options.cluster_set)
    parameters: dict[str, Any] = {"timeout_min": 60, "cpus_per_task": options.threads or CORES}
    if not any("mem" in key for key in given):
        parameters["mem_gb"] = memory_gib
    if "gpu" in options.device:
        parameters["gpus_per_node"] = 1
    parameters |= {key: _parameter(key, text) for key, text in given.items()}
    try:
        executor = submitit.AutoExecutor(folder, cluster=options.cluster)
        executor.update_parameters(name="tribench", **parameters)
    except (RuntimeError, NameError, AssertionError) as error:
        raise InputError(f"--cluster {options.cluster}: {error}") from None
    return executor


def _parameter(key: str, text: str) -> Any:
    """JSON where it is that, so true, 0.5 and ["a", "b"]; otherwise text."""
    try:
        value = json.loads(text)
    except ValueError:
        value = text
    return [value] if key.endswith(("setup", "srun_args")) and isinstance(value, str) else value


def _workers(cells: list[Cell]) -> int:
    return len({(cell.implementation, cell.process) for cell in cells})


def _job(options: Options, workload: tuple[str, str]) -> None:
    cells = [cell for cell in plan(options) if (cell.spec.name, cell.spec.dtype) == workload]
    execute(options, cells, show_progress=False)


def _is_finished(part: Path, rounds: int) -> bool:
    return part.exists() and (found := storage.load(part)).complete and found.rounds >= rounds


def _gather(results: Results, parts: list[Path], path: Path) -> None:
    found = [storage.load(part) for part in parts if part.exists()]
    results.cells = [cell for each in found for cell in each.cells]
    results.warnings = list(dict.fromkeys(w for each in found for w in each.warnings))
    for each in found:
        results.sources |= each.sources
        results.lessons |= each.lessons
        results.readings = list(dict.fromkeys(results.readings + each.readings))
        for key, flops in each.peak_flops.items():
            results.peak_flops[key] = max(results.peak_flops.get(key, 0.0), flops)
        results.environment.machines |= each.environment.machines
        results.environment.software |= each.environment.software
    summarise(results)  # two environments are judged over all the workloads together
    storage.save(results, path)


def _cause(error: BaseException) -> str:
    lines = str(error).strip().splitlines() or [type(error).__name__]
    named = [line for line in lines if "Error: " in line]
    return (named or lines)[-1 if named else 0]
