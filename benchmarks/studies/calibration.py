"""Tests the statistics on real times: false winners, slowdowns found, and what intervals cover.

python benchmarks/studies/calibration.py [ROUNDS | FILE...]

One long run times two copies of JAX's compiled MLP and LSTM, whose steps pass between two threads
and vary the most. Then a default run is replayed from each of its rounds, with the default rule
for stopping, and with its rounds about as far apart as a default run's are. For the
slowdown, the second copy's samples are multiplied by 1.1. Coverage is also given with the rounds
shuffled, which takes away any drift that is slower than a run.
"""

import random
import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from statistics import fmean, median

import tribench
from tribench.options import DEFAULT_PRECISION, FEWEST_ROUNDS
from tribench.results.records import CellResult, Results
from tribench.results.summary import by_workload, excess_width, ranking, step_time

SLOWDOWN = 1.1
ROUNDS_IN_TIME = 5  # the most that a default run has time for on two cores
APART = 5  # rounds of the long run, which take as long as one round of all five tasks


def long_run(rounds: int) -> Results:
    twins = [f"jax={sys.executable}"] * 2
    what = {"framework": "jax", "mode": "compiled", "device": "cpu", "python": twins}
    return tribench.run("mlp", "lstm", repeats=rounds, **what)


def default_runs(twins: list[CellResult], order: Sequence[int]) -> Iterator[list[CellResult]]:
    rounds = len(twins[0].rounds)
    for start in range(rounds):
        for count in range(FEWEST_ROUNDS, ROUNDS_IN_TIME + 1):
            chosen = [order[(start + APART * i) % rounds] for i in range(count)]
            cells = [replace(cell, rounds=[cell.rounds[i] for i in chosen]) for cell in twins]
            if not excess_width(cells, DEFAULT_PRECISION / 100):
                break
        yield cells


def slowed(cell: CellResult) -> CellResult:
    rounds = [replace(each, samples=[SLOWDOWN * s for s in each.samples]) for each in cell.rounds]
    return replace(cell, rounds=rounds)


def covers(cell: CellResult, in_the_long_run: CellResult) -> bool:
    time = step_time(cell)
    assert time.low and time.high
    return time.low <= step_time(in_the_long_run).median <= time.high


def main(pairs: list[list[CellResult]]) -> bool:
    named, found = [], []
    covered: list[bool] = []
    shuffled: list[bool] = []
    widths: list[float] = []
    for twins in pairs:
        order = range(len(twins[0].rounds))
        for cells in default_runs(twins, order):
            named.append(ranking(cells)[0][2] == "fastest")
            for first, second in (cells, cells[::-1]):
                best, _, standing = ranking([first, slowed(second)])[0]
                found.append(best is first and standing == "fastest")
            covered += map(covers, cells, twins)
            widths += (step_time(cell).width for cell in cells)
        for seed in range(10):
            for cells in default_runs(twins, random.Random(seed).sample(order, len(order))):
                shuffled += map(covers, cells, twins)
    print(f"{len(named)} replayed runs, with a median interval of ±{median(widths):.0%}")
    print(f"a winner between twins: {fmean(named):.0%}")
    print(f"a 10% slowdown found: {fmean(found):.0%}")
    print(f"intervals that cover the long run's value: {fmean(covered):.0%}")
    print(f"the same with the rounds shuffled: {fmean(shuffled):.0%}")
    return fmean(named) <= 0.05 and fmean(found) >= 0.9 and fmean(covered) >= 0.9


if __name__ == "__main__":
    asked = sys.argv[1:] or ["50"]
    records = [long_run(int(asked[0]))] if asked[0].isdigit() else map(tribench.load, asked)
    sys.exit(not main([twins for each in records for twins in by_workload(each.cells)]))
