"""Builds a cell in a worker, and checks its first steps."""

from typing import Any

import numpy as np

from tribench.agreement.findings import Finding
from tribench.agreement.judge import CellJudge, Judge
from tribench.agreement.precision import Precision
from tribench.interface import Workload
from tribench.planning.cells import Cell
from tribench.workers.hosted import START_UP_CALLS, Hosted
from tribench.workers.messages import UserFile
from tribench.workers.pool import Pool
from tribench.workers.process import Worker


def build(pool: Pool, cell: Cell, workload: Workload) -> tuple[Worker, int]:
    """The cell's worker, and its number there."""
    worker, _ = pool.worker(cell)
    peer, user, file = cell.implementation.peer, cell.implementation.user, None
    if peer:
        return worker, worker.host.build_peer(workload, peer)
    if user:
        file = UserFile(str(user.path), user.source, tuple(n.name for n in user.neighbours))
    return worker, worker.host.build(cell.spec.task.kind, workload, cell.mode, file)


class LiveCell:
    def __init__(self, pool: Pool, cell: Cell, judge: CellJudge[Any]) -> None:
        self.cell, self.judge, self.precision = cell, judge, Precision.of(cell.process)
        self.worker, self.number = build(pool, cell, judge.workload)
        _, self.started = pool.worker(cell)
        self.compiler_start_seconds = 0.0
        self.peak_gpu_bytes: int | None = None
        self.hosted: Hosted[Any] = self.worker.cell(self.number, Hosted)
        if not cell.implementation.peer:
            judge.before_first_call(self.hosted)

    def repeats(self, earlier: Finding) -> bool:
        """Whether it begins just as it did in an earlier process, where it was checked in full."""
        self.hosted.first_call()
        calls = [self.hosted.latest(), *self.hosted.advance_singly(START_UP_CALLS)]
        losses = np.concatenate([call.losses for call in calls])
        return np.allclose(losses, earlier.losses[: len(losses)], self.precision.tolerance, atol=0)

    def check_first_steps(self) -> Finding:
        self.hosted.first_call()
        if self.worker.watch_memory:  # what the check takes from here on is not the cell's doing
            self.worker.watch_memory = False
            self.peak_gpu_bytes = self.worker.host.peak_gpu_bytes()
        if self.cell.implementation.peer and isinstance(self.judge, Judge):
            weights, steps = self.hosted.latest().weights, self.hosted.describe().steps_per_call
            self.finding = self.judge.final_weights(weights, steps, self.precision)
        else:
            self.finding = self.judge.first_steps(self.hosted, self.precision)
        return self.finding
