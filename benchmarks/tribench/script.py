"""What a task file needs in order to run by itself: its recipe, and a way to print its progress.

Workers import this with every task file, so the rest of tribench is imported only when needed.
"""

import argparse
from collections.abc import Callable, Sequence
from itertools import pairwise
from statistics import median
from time import perf_counter
from typing import Any

from tribench.errors import InputError
from tribench.interface import Loop, Workload
from tribench.terms import MODES, MODES_OF_KIND, Mode
from tribench.timing.sampling import warm_up

LONG_ENOUGH = 1.0  # seconds of training, from which the recipe itself gives a steady time


def recipe(task: str, default_mode: Mode, modes: Sequence[Mode] = MODES) -> tuple[Workload, Mode]:
    """The task's data, settings and first weights, and the mode, from the command line."""
    from tribench.options import SIZES, Options
    from tribench.planning.specs import single_spec
    from tribench.tasks import tasks

    choices = [mode for mode in modes if mode in MODES_OF_KIND[tasks()[task].kind]]
    parser = argparse.ArgumentParser(description=f"{task}: {tasks()[task].summary}")
    add = parser.add_argument
    add("--mode", choices=choices, default=default_mode, help=f"default: {default_mode}")
    add("--size", choices=SIZES, default="small")
    add("--set", action="append", metavar="KEY=VALUE", help="`tribench info` lists the settings")
    asked = parser.parse_args()
    try:
        spec = single_spec(Options.from_python(size=asked.size, set=asked.set), task)
        workload = spec.build().workload
    except InputError as error:
        parser.error(str(error))
    print(f"{spec.name}, {asked.mode}")
    return workload, asked.mode


def print_losses(train: Loop, steps: int) -> None:
    """Train for so many steps, and print the loss about ten times on the way."""
    ends = sorted({0, 1, *(steps * tenth // 10 for tenth in range(1, 11))})
    parts = []
    for start, end in pairwise(ends):
        began = perf_counter()
        loss = float(train(end - start)[-1])  # reading a loss waits for the device
        parts.append((end - start, perf_counter() - began))
        print(f"step {end - 1:>{len(str(steps))}}  loss {loss:.6g}", flush=True)

    (_, first), *later = parts
    step = [seconds / count for count, seconds in later]
    if not later or median(step) * steps < LONG_ENOUGH:
        step = _samples(lambda count: float(train(count)[-1]))
    _print_times("step", first, median(step), sum(seconds for _, seconds in parts))


def print_coefficients(solve: Callable[[], Any]) -> None:
    began = perf_counter()
    coefficients = _numbers(solve())
    first = perf_counter() - began
    print("coefficients:", *(f"{value:.12g}" for value in coefficients))
    solves = _samples(lambda count: _numbers([solve() for _ in range(count)][-1]))
    _print_times("solve", first, median(solves))


def _numbers(column: Any) -> list[float]:
    """From a tensor of any of the frameworks, on any device."""
    listed = column.tolist() if hasattr(column, "tolist") else column.numpy().tolist()
    return [value for row in listed for value in row]


def _samples(work: Callable[[int], object]) -> list[float]:
    """Seconds for each step, sampled as `tribench run` does it."""

    def seconds(count: int) -> float:
        began = perf_counter()
        work(count)
        return perf_counter() - began

    size = warm_up(seconds)
    return [seconds(size.steps) / size.steps for _ in range(size.samples)]


def _print_times(what: str, first: float, later: float, total: float | None = None) -> None:
    from tribench.reports.quantities import seconds

    whole = f", and the whole recipe {seconds(total)}" if total else ""
    print(f"One {what} takes {seconds(later)}. The first took {seconds(first)}{whole}.")
