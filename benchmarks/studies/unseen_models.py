"""Times `fused` against `compiled` on models that it was not tuned for, as a Markdown table.

python benchmarks/studies/unseen_models.py [ROUNDS | FILE...]

Six of the models are in the folder `unseen`, and two are the shipped examples.
"""

import sys
from pathlib import Path
from statistics import geometric_mean

import tribench
from tribench.frameworks import package_folder
from tribench.reports.quantities import number
from tribench.results.records import CellResult
from tribench.results.summary import grouped, step_ratio

WANTED, WORST_ALLOWED = 2.0, 1 / 1.05


def measure(rounds: int) -> list[CellResult]:
    homes = (Path(__file__).with_name("unseen"), package_folder("tribench_examples"))
    folders = [str(task.parent) for home in homes for task in sorted(home.glob("*/task.py"))]
    return tribench.run(*folders, mode=["compiled", "fused"], repeats=rounds).cells


def gains(cells: list[CellResult]) -> dict[str, dict[str, float]]:
    """By model and framework."""
    found: dict[str, dict[str, float]] = {}
    for *_, compiled, fused in grouped(cells, lambda c: (c.task, c.framework)).values():
        assert compiled.rounds and fused.rounds, f"{fused.name}: {compiled.reason or fused.reason}"
        found.setdefault(fused.task, {})[fused.framework] = step_ratio(compiled, fused).median
    return found


def main(cells: list[CellResult]) -> bool:
    rows, names = gains(cells), ("torch", "tensorflow", "jax")
    means = {name: geometric_mean(row[name] for row in rows.values()) for name in names}
    print("| model |", *(f"{name} |" for name in names))
    print("| --- |" + " ---: |" * len(names))
    for model, row in (rows | {"geometric mean": means}).items():
        print(f"| {model} |", *(f"{number(row[name])}× |" for name in names))
    worst = min(gain for row in rows.values() for gain in row.values())
    return min(means.values()) >= WANTED and worst >= WORST_ALLOWED


if __name__ == "__main__":
    asked = sys.argv[1:] or ["1"]
    if asked[0].isdigit():
        sys.exit(not main(measure(int(asked[0]))))
    sys.exit(not main([cell for path in asked for cell in tribench.load(path).cells]))
