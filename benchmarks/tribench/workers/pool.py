"""The workers of one round, each started when a cell first needs it."""

import os
import re
from collections.abc import Callable, Collection
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import IO, Any, Self

from tribench import worker_log
from tribench.interface import Process
from tribench.outputs import writing
from tribench.planning.cells import Cell, Implementation
from tribench.workers.messages import Abandoned, CellFailure, Started
from tribench.workers.process import Worker

Key = tuple[Implementation, Process]
THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "MKL_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
)


class Pool:
    """A user's file gets a worker of its own, so that it cannot disturb the shipped code."""

    def __init__(
        self,
        log: IO[bytes],
        timeout: float,
        cache: Path | None,
        on_print: Callable[[str], None] | None = None,
    ) -> None:
        """Without a `cache`, the frameworks keep their compiled code where they usually do."""
        self.log, self.timeout, self.cache, self.on_print = log, timeout, cache, on_print
        self.times_imports = False
        self.variables: dict[str, str] = {}  # for the environment of every worker
        self.workers: dict[Key, tuple[Worker, Process, Started]] = {}  # as each is now set up
        self.launched: list[Worker] = []
        self.is_closed = False
        self.refusals: dict[Key, CellFailure] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: Any) -> None:
        self.close()

    def close(self) -> None:
        self.is_closed = True
        for worker in self.launched:
            worker.is_abandoned = True
            worker.close()

    def side_by_side[T, R](
        self, work: Callable[[T], R], items: Collection[T], at_once: int = 0
    ) -> list[R]:
        """For work on different workers, while no clock runs."""
        with ThreadPoolExecutor(at_once or len(items) or 1) as threads:
            try:
                return list(threads.map(work, items))
            except BaseException:
                self.close()  # or, after Ctrl-C, the threads would go on waiting for their workers
                raise

    def has_worker(self, cell: Cell) -> bool:
        key = worker_key(cell.implementation, cell.process)
        return key in self.workers and self.workers[key][0].alive

    def worker(self, cell: Cell) -> tuple[Worker, Started]:
        return self.start(cell.implementation, cell.process)

    def start(self, implementation: Implementation, process: Process) -> tuple[Worker, Started]:
        key = worker_key(implementation, process)
        framework, peer = implementation.framework, implementation.peer
        if self.is_closed:
            raise Abandoned
        if key in self.refusals:
            raise self.refusals[key]
        if key in self.workers and self.workers[key][0].alive:
            worker, present, started = self.workers[key]
            if present == process:
                return worker, started
        else:
            worker = self._launch(implementation, process)
        requires = framework.requires + (peer.also_requires if peer else ())
        try:
            started = worker.host.start(framework.name, requires, process, self.times_imports)
        except BaseException as failure:
            worker.close()
            if isinstance(failure, CellFailure):
                self.refusals[key] = failure
            raise
        # Not the cache's: a worker that is only asked for its versions has none.
        lasting = _variables(implementation, process, cache=None)
        started.flags |= {k: v for k, v in lasting.items() if os.sep not in v}
        self.workers[key] = worker, process, started
        return worker, started

    def _launch(self, implementation: Implementation, process: Process) -> Worker:
        with writing(Path(self.log.name)):
            self.log.write(f"\n--- {implementation.label}: {process}\n".encode())
        variables = _variables(implementation, process, self.cache)
        variables |= {worker_log.VARIABLE: self.log.name} | self.variables
        worker = Worker(implementation.python, variables, self.log, self.timeout)
        self.launched.append(worker)
        worker.on_print = self.on_print
        return worker

    def living(self) -> list[Worker]:
        return [worker for worker, *_ in self.workers.values() if worker.alive]

    def release_cells(self) -> None:
        def release(worker: Worker) -> None:
            with suppress(CellFailure):  # it is replaced when it is next needed
                worker.host.release()

        self.side_by_side(release, self.living())


def worker_key(implementation: Implementation, process: Process) -> Key:
    """The shipped code takes its dtypes in turn in one worker, which spares an import."""
    is_shipped = not (implementation.user or implementation.peer)
    return implementation, replace(process, dtype="any") if is_shipped else process


def cache_name(implementation: Implementation, process: Process) -> str:
    """The same for both dtypes. Inductor can take no space in a folder's name."""
    parts = [implementation.label, process.device, "tuned" if process.tuned else "stock"]
    return re.sub(r"\W", "_", " ".join(parts))


def _variables(
    implementation: Implementation, process: Process, cache: Path | None
) -> dict[str, str]:
    variables = dict.fromkeys(THREAD_VARIABLES, str(process.threads))
    if process.device == "cpu":
        variables["CUDA_VISIBLE_DEVICES"] = "-1"
        variables["KERAS_TORCH_DEVICE"] = "cpu"  # or Keras on PyTorch would take an Apple GPU
    folder = None
    if cache:
        name = cache_name(implementation, process)
        (cache / name).mkdir(exist_ok=True)
        # PyTorch keeps precompiled headers in TMPDIR, whatever its cache is set to.
        folder = variables["TMPDIR"] = str(cache / name)
    variables |= implementation.framework.environment(process.device, process.threads, folder)
    return variables | dict(implementation.peer.variables if implementation.peer else ())
