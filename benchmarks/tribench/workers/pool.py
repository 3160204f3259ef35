"""The workers of one round, each started when a cell first needs it."""

import os
import re
from pathlib import Path
from typing import IO, Any, Self

from tribench.interface import Process
from tribench.planning.cells import Cell, Entrant
from tribench.workers.messages import CellFailure, Started
from tribench.workers.process import Worker

THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "MKL_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
)
# By default glibc hands large blocks back at once, and every step then pays for their pages again.
KEEP_MEMORY = {
    "MALLOC_MMAP_MAX_": "0",
    "MALLOC_TRIM_THRESHOLD_": str(2**32),
    "MALLOC_ARENA_MAX": "1",
}


class Pool:
    """A user's file gets a worker of its own, so that it cannot disturb the shipped code."""

    def __init__(self, log: IO[bytes], timeout: float, cache: Path | None) -> None:
        """Without a `cache`, the frameworks keep their compiled code where they usually do."""
        self.log, self.timeout, self.cache = log, timeout, cache
        self.workers: dict[tuple[Entrant, Process], tuple[Worker, Started]] = {}
        self.refusals: dict[tuple[Entrant, Process], CellFailure] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: Any) -> None:
        for worker, _ in self.workers.values():
            worker.close()

    def worker(self, cell: Cell) -> tuple[Worker, Started]:
        return self.start(cell.entrant, cell.process)

    def start(self, entrant: Entrant, process: Process) -> tuple[Worker, Started]:
        key, framework = (entrant, process), entrant.framework
        if key in self.refusals:
            raise self.refusals[key]
        if key not in self.workers or not self.workers[key][0].alive:
            self.log.write(f"\n--- {entrant.label}: {process}\n".encode())
            variables = _variables(entrant, process, self.cache)
            requires = framework.requires + (entrant.peer.also_requires if entrant.peer else ())
            worker = Worker(entrant.python, variables | self._paths(), self.log, self.timeout)
            try:
                started = worker.call("start", framework.name, requires, process)
            except BaseException as failure:
                worker.close()
                if isinstance(failure, CellFailure):
                    self.refusals[key] = failure
                raise
            # Not the cache's: a worker that is only asked for its versions has none.
            lasting = _variables(entrant, process, cache=None)
            started.flags |= {k: v for k, v in lasting.items() if os.sep not in v}
            self.workers[key] = worker, started
        return self.workers[key]

    def living(self) -> list[Worker]:
        return [worker for worker, _ in self.workers.values() if worker.alive]

    def _paths(self) -> dict[str, str]:
        paths = {"TRIBENCH_LOG": self.log.name}
        if self.cache:  # PyTorch keeps precompiled headers here, whatever its cache is set to
            paths["TMPDIR"] = str(self.cache)
        return paths


def _variables(entrant: Entrant, process: Process, cache: Path | None) -> dict[str, str]:
    variables = dict.fromkeys(THREAD_VARIABLES, str(process.threads))
    if not (entrant.peer and entrant.peer.stock_allocator):
        variables |= KEEP_MEMORY
    if process.device == "cpu":
        variables["CUDA_VISIBLE_DEVICES"] = "-1"
    # Inductor cannot compile in a folder with a space in its name.
    folder = str(cache / re.sub(r"\W", "_", entrant.label)) if cache else None
    variables |= entrant.framework.environment(process.device, process.threads, folder)
    return variables | dict(entrant.peer.variables if entrant.peer else ())
