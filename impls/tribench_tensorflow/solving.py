"""Runs a least-squares file for the harness."""

from tribench_shared.solving import FileSolver
from tribench_tensorflow import runtime


class Solver(FileSolver):
    package, runtime = "tribench_tensorflow", runtime
