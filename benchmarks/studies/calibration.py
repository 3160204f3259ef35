"""How often a winner is named between twins, and how often a 10% slowdown is found.

python benchmarks/studies/calibration.py [TRIALS]

Every trial is an ordinary run with fresh processes. The subject is the NumPy MLP, whose workers
start fastest.
"""

import sys
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import tribench
from tribench.results.records import CellResult
from tribench.starters import write_implementation

SLOWDOWN = '''

from time import perf_counter

_gradients, _resumed, _last_step = gradients, 0.0, 1.0


def gradients(*arguments):
    """Before each step, idle for a tenth of the time that the previous one took."""
    global _resumed, _last_step
    now = perf_counter()
    if now - _resumed < 3 * _last_step:  # any longer, and it was the pause between samples
        _last_step = now - _resumed
    while _last_step < 0.1 and perf_counter() < now + 0.1 * _last_step:
        pass
    _resumed = perf_counter()
    return _gradients(*arguments)
'''


def trial(second: Path, repeats: int) -> list[CellResult]:

    return tribench.run(
        "mlp", framework="numpy", set="rows=1000", impl=second, repeats=repeats, progress=False
    ).cells


def ratio(cells: list[CellResult]) -> float:
    first, second = (cell.step_seconds for cell in cells)
    assert first and second
    return second.median / first.median


if __name__ == "__main__":
    count = int(sys.argv[1]) if sys.argv[1:] else 40
    with TemporaryDirectory() as folder:
        twin, slow = Path(folder, "twin.py"), Path(folder, "slow.py")
        write_implementation("mlp", "numpy", twin)
        slow.write_text(twin.read_text() + SLOWDOWN)

        trials = [trial(twin, repeats=3) for _ in range(count)]
        named = sum(any(cell.standing == "fastest" for cell in cells) for cells in trials)
        ratios = sorted(map(ratio, trials))
        print(f"twins: a winner in {named} of {count}; ratios {ratios[0]:.3f} to {ratios[-1]:.3f}")

        trials = [trial(slow, repeats=6) for _ in range(count)]
        found = sum(cells[0].standing == "fastest" for cells in trials)
        print(f"10% slower: found in {found} of {count}; median {median(map(ratio, trials)):.3f}")
    sys.exit(named > 0.05 * count or found < 0.9 * count)
