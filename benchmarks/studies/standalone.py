"""Compares each eager and compiled cell with its task file run alone, as a Markdown table.

python benchmarks/studies/standalone.py [RESULTS_FILE]

Without a results file from this machine, it first makes a default run. Each task file is copied to
an empty folder and started three times, with a recipe cut to about two seconds.
"""

import math
import re
import shutil
import subprocess
import sys
from statistics import median
from tempfile import TemporaryDirectory

import tribench
from tribench.frameworks import frameworks
from tribench.results.records import SHIPPED, CellResult
from tribench.results.summary import grouped

ALLOWED = 0.15
STARTS, SECONDS = 3, 2.0
UNITS = {"s": 1.0, "ms": 1e-3, "µs": 1e-6, "ns": 1e-9}


def step_seconds_alone(cell: CellResult) -> float:
    """As the file prints it."""
    assert cell.step_seconds
    command = [sys.executable, "-X", "utf8", "copied.py", "--mode", cell.mode, "--size", cell.size]
    if epochs := cell.settings.get("epochs"):
        share = min(SECONDS / (cell.recipe_steps * cell.step_seconds.median), 1)
        command += ["--set", f"epochs={math.ceil(share * epochs)}"]
    with TemporaryDirectory() as folder:
        shutil.copy(frameworks()[cell.framework].task_file(cell.task), f"{folder}/copied.py")
        ran = subprocess.run(command, cwd=folder, capture_output=True, encoding="utf-8", check=True)
    ((number, unit),) = re.findall(r"takes (\S+) (\w+)\.", ran.stdout)
    return float(number.replace(",", "")) * UNITS[unit]


if __name__ == "__main__":
    results = (
        tribench.load(sys.argv[1]) if sys.argv[1:] else tribench.run(mode=["eager", "compiled"])
    )
    cells = [c for c in results.cells if c.implementation == SHIPPED and c.mode != "fused"]
    # In turns, so that a slow spell of the machine meets each cell at most once.
    turns = [[step_seconds_alone(cell) for cell in cells] for _ in range(STARTS)]
    ratios = {
        cell.name: cell.step_seconds.median / median(alone)
        for cell, alone in zip(cells, zip(*turns, strict=True), strict=True)
        if cell.step_seconds
    }
    labels = dict.fromkeys(cell.label for cell in cells)
    print("| workload | mode |", *(f"{label} |" for label in labels))
    print("| --- | --- |" + " ---: |" * len(labels))
    for (workload, mode), row in grouped(cells, lambda cell: (cell.workload, cell.mode)).items():
        print(f"| `{workload}` | {mode} |", *(f"{ratios[cell.name]:.2f} |" for cell in row))
    sys.exit(any(abs(ratio - 1) > ALLOWED for ratio in ratios.values()))
