"""Runs a least-squares file for the harness."""

from types import ModuleType

from tribench.interface import Workload
from tribench.terms import Mode
from tribench_shared.solving import FileSolver
from tribench_torch import runtime


class Solver(FileSolver):
    package, runtime = "tribench_torch", runtime

    def __init__(self, file: ModuleType, workload: Workload, mode: Mode) -> None:
        if mode != "eager":
            runtime.require_compiler()
        super().__init__(file, workload, mode)
