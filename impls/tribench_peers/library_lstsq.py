"""A framework's own lstsq, with its defaults."""

from dataclasses import replace
from importlib import import_module
from typing import Any

from tribench.interface import Workload


def Runner(framework: str, workload: Workload) -> Any:
    task = import_module(f"tribench_{framework}.least_squares")
    workload = replace(workload, settings={**workload.settings, "method": "library"})
    return import_module(f"tribench_{framework}.solving").Solver(task, workload, "eager")
