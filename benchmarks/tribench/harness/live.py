"""Builds a cell in a worker, and checks its first steps."""

from typing import Any

from tribench.agreement.findings import Finding
from tribench.agreement.judge import Judge
from tribench.agreement.precision import Precision
from tribench.planning.cells import Cell
from tribench.workers.hosted import Hosted
from tribench.workers.messages import UserFile
from tribench.workers.pool import Pool


class LiveCell:
    def __init__(self, pool: Pool, cell: Cell, judge: Judge[Any]) -> None:
        self.cell, self.judge, self.precision = cell, judge, Precision.of(cell.process)
        self.worker, self.started = pool.worker(cell)
        self.peak_gpu_bytes: int | None = None
        peer, user, file = cell.implementation.peer, cell.implementation.user, None
        if user:
            file = UserFile(str(user.path), user.source, tuple(n.name for n in user.neighbours))
        if peer:
            self.number = self.worker.host.build_peer(judge.workload, peer)
        else:
            kind = cell.spec.task.kind
            self.number = self.worker.host.build(kind, judge.workload, cell.mode, file)
        self.hosted: Hosted[Any] = self.worker.cell(self.number, Hosted)
        if not peer:
            judge.before_first_call(self.hosted)

    def check_first_steps(self) -> Finding:
        self.hosted.first_call()
        if self.worker.watch_memory:  # what the check takes from here on is not the cell's doing
            self.worker.watch_memory = False
            self.peak_gpu_bytes = self.worker.host.peak_gpu_bytes()
        if self.cell.implementation.peer:
            weights, steps = self.hosted.latest().weights, self.hosted.describe().steps_per_call
            self.finding = self.judge.final_weights(weights, steps, self.precision)
        else:
            self.finding = self.judge.first_steps(self.hosted, self.precision)
        return self.finding
