"""Times the loading of a large CSV file, in several forms, beside pandas.read_csv.

python benchmarks/studies/loading.py [ROWS]
"""

import sys
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from resource import RUSAGE_SELF, getrusage
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import Any

import numpy as np
import pandas as pd

from tribench_datasets.own import Hints, OwnData

TRIES = 9
# What stands above and below the table, and what pandas must be told to read that file.
FORMS: dict[str, tuple[str, str, dict[str, Any]]] = {
    "clean": ("", "", {}),
    "a title": ("Survey of 2026\n", "", {"skiprows": 1}),
    "a blank last line": ("", "\n", {}),
    "semicolons, Windows-1252": ("", "", {"sep": ";", "decimal": ",", "encoding": "cp1252"}),
    "tabs, UTF-16": ("", "", {"sep": "\t", "encoding": "utf-16"}),
}


def write(path: Path, rows: int, above: str, below: str, options: dict[str, Any]) -> None:
    rng = np.random.default_rng(0)
    block = pd.DataFrame(rng.normal(size=(50_000, 19)).round(4)).add_prefix("c")
    block["town"] = rng.choice(["Bonn", "Köln", "Ulm"], len(block))
    marks = {key: options[key] for key in options.keys() & {"sep", "decimal"}}
    header, _, body = block.to_csv(index=False, **marks).partition("\n")
    with path.open("w", encoding=options.get("encoding", "utf-8")) as file:
        file.writelines([above, f"{header}\n", *[body] * (rows // len(block)), below])


def load(path: Path, for_pandas: dict[str, Any] | None) -> tuple[float, float]:
    """Seconds, and the process's peak GiB (on Linux). Neither side's imports are timed."""
    import bs4, clevercsv  # noqa: E401, F401, I001

    start = perf_counter()
    if for_pandas is None:
        OwnData(path, Hints(target="c0")).table()
    else:
        pd.read_csv(path, **for_pandas)
    return perf_counter() - start, getrusage(RUSAGE_SELF).ru_maxrss / 2**20


if __name__ == "__main__":
    rows = int(sys.argv[1]) if sys.argv[1:] else 1_000_000
    print("| form | pandas | tribench | ratio (least to most) |\n" + "| --- " * 4 + "|")
    # A new process for each load, as a user has: a second load would reuse the first one's memory.
    fresh = ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1)
    with fresh, TemporaryDirectory() as folder:
        path = Path(folder, "large.csv")
        for form, (above, below, options) in FORMS.items():
            write(path, rows, above, below, options)
            loads = [fresh.submit(load, path, each).result() for each in [options, None] * TRIES]
            theirs, ours = np.array(loads[::2]), np.array(loads[1::2])
            ratios = ours[:, 0] / theirs[:, 0]
            sides = ("{:.2f} s, {:.2f} GiB".format(*np.median(each, 0)) for each in (theirs, ours))
            spread = f"{np.median(ratios):.2f} ({ratios.min():.1f} to {ratios.max():.1f})"
            print("|", " | ".join([form, *sides, spread]), "|", flush=True)
