"""A framework's own lstsq, with its defaults."""

from dataclasses import replace
from importlib import import_module

from tribench.interface import PeerRunner, Workload


def Runner(framework: str, workload: Workload) -> PeerRunner:
    file = import_module(f"tribench_{framework}.least_squares")
    workload = replace(workload, settings={**workload.settings, "method": "library"})
    solver = import_module(f"tribench_{framework}.solving").Solver(file, workload, "eager")
    solver.steps_per_call = 1
    return solver
