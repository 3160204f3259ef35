"""Runs a least-squares file for the harness."""

from tribench_numpy import runtime
from tribench_shared.solving import FileSolver


class Solver(FileSolver):
    package, runtime = "tribench_numpy", runtime
