"""Runs a least-squares file for the harness."""

from types import ModuleType

import jax

from tribench.interface import Workload
from tribench.terms import Mode
from tribench_jax import runtime
from tribench_shared.solving import FileSolver


class Solver(FileSolver):
    package, runtime = "tribench_jax", runtime

    def __init__(self, file: ModuleType, workload: Workload, mode: Mode) -> None:
        super().__init__(file, workload, mode)
        self.needs_float64 = workload.settings["method"] == "auto" or workload.dtype == "float64"

    def advance(self, steps: int) -> None:
        with jax.enable_x64(self.needs_float64):
            super().advance(steps)
