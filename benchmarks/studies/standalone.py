"""Compares each eager and compiled cell with its task file run alone, as a Markdown table.

python benchmarks/studies/standalone.py [--task NAME] [--framework NAME] [--mode MODE] [--pairs N]
python benchmarks/studies/standalone.py --results FILE [--whole]

Each task file is copied to an empty folder, and started with a recipe cut to about two seconds.
A cell and its file are timed in turns, so that the machine's drift cancels. It is quicker to take
the cells from a results file of this machine, but then the drift stays in the ratios.

--whole compares the time to a trained model instead, and gives each file an empty compile cache.
The recipe is then cut to about ten seconds, for the file and for the cell's figure alike.
"""

import argparse
import math
import os
import re
import shutil
import subprocess
import sys
from itertools import product
from statistics import median
from tempfile import TemporaryDirectory

import tribench
from tribench.frameworks import REFERENCE, frameworks
from tribench.results.records import CellResult
from tribench.results.summary import until_first_step
from tribench.tasks import tasks
from tribench.timing.machine import control_seconds
from tribench.timing.spells import SUSPECT_ROUND

ALLOWED = 0.15
ATTEMPTS = 3
SECONDS, WHOLE_SECONDS = 2.0, 10.0
UNITS = {"s": 1.0, "ms": 1e-3, "µs": 1e-6, "ns": 1e-9}


def ratio_to_file(cell: CellResult, whole: bool) -> float:
    """The cell's time, over the time that its file prints."""
    assert cell.step_seconds
    step, steps = cell.step_seconds.median, cell.recipe_steps
    command = [sys.executable, "-X", "utf8", "copied.py", "--mode", cell.mode, "--size", cell.size]
    if epochs := cell.settings.get("epochs"):
        fewer = math.ceil(epochs * min((WHOLE_SECONDS if whole else SECONDS) / (steps * step), 1))
        command, steps = [*command, "--set", f"epochs={fewer}"], steps * fewer // epochs
    with TemporaryDirectory() as folder:
        shutil.copy(frameworks()[cell.framework].task_file(cell.task), f"{folder}/copied.py")
        empty_cache = {"TMPDIR": folder, "TORCHINDUCTOR_CACHE_DIR": folder} if whole else {}
        printed = subprocess.check_output(
            command, cwd=folder, env=os.environ | empty_cache, stderr=subprocess.DEVNULL
        ).decode()
    each_step, *_, total = re.findall(r"([\d.,]+) (s|ms|µs|ns)\b", printed.splitlines()[-1])
    number, unit = total if whole else each_step
    promised = until_first_step(cell).median + (steps - 1) * step if whole else step
    return promised / (float(number.replace(",", "")) * UNITS[unit])


def ratio_when_calm(cell: CellResult, whole: bool) -> float:
    """A cell's figures leave slow spells out, so a file that ends in one is run again."""
    calm = min(each.control_seconds for each in cell.rounds)
    for _ in range(ATTEMPTS):
        ratio = ratio_to_file(cell, whole)
        if median(control_seconds() for _ in range(9)) <= SUSPECT_ROUND * calm:
            break
    return ratio


def main() -> bool:
    parser = argparse.ArgumentParser()
    for name in ("--task", "--framework", "--mode"):
        parser.add_argument(name, action="append")
    parser.add_argument("--pairs", type=int, default=3)
    parser.add_argument("--results")
    parser.add_argument("--whole", action="store_true")
    asked = parser.parse_args()
    names = asked.framework or [name for name in frameworks() if name != REFERENCE]
    modes = asked.mode or ["eager", "compiled"]

    ratios: dict[tuple[str, str], dict[str, list[float]]] = {}
    for _, task, name in product(range(asked.pairs), asked.task or tasks(), names):
        if asked.results:
            cells = tribench.load(asked.results).cells
        else:
            cells = tribench.run(task, framework=name, mode=modes, quick=True, progress=False).cells
        for cell in cells:
            if (cell.task, cell.label) == (task, name) and cell.mode in modes:
                assert cell.step_seconds, f"{cell.name} has no time: {cell.reason}"
                row = ratios.setdefault((cell.workload, cell.mode), {})
                row.setdefault(name, []).append(ratio_when_calm(cell, asked.whole))

    print("| workload | mode |", *(f"{name} |" for name in names))
    print("| --- | --- |" + " ---: |" * len(names))
    for (workload, mode), row in ratios.items():
        print(f"| `{workload}` | {mode} |", *(f"{median(each):.2f} |" for each in row.values()))
    return all(abs(median(each) - 1) <= ALLOWED for row in ratios.values() for each in row.values())


if __name__ == "__main__":
    sys.exit(not main())
