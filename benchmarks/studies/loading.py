"""Times the loading of a large CSV file, in several forms, beside pandas.read_csv.

python benchmarks/studies/loading.py [--cold] [--brief]

A virtual machine may hand its free memory back to the host, and whoever first needs it again then
waits for the host. Unless --cold is given, that is paid before each load, for both sides.
With --brief, only a million clean rows are loaded.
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

TRIES = 15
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
    """Seconds, and the process's peak memory in GiB (on Linux)."""
    import bs4, clevercsv  # noqa: E401, F401, I001  neither side's imports are timed

    start = perf_counter()
    if for_pandas is None:
        OwnData(path, Hints(target="c0")).table()
    else:
        pd.read_csv(path, **for_pandas)
    return perf_counter() - start, getrusage(RUSAGE_SELF).ru_maxrss / 2**20


def touch_memory(size: int) -> None:
    np.ones(size, np.uint8)


def row(path: Path, options: dict[str, Any]) -> list[str]:
    # A new process for each load, as a user has: a second load would reuse the first one's memory.
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as fresh:
        loads = []
        for each in [options, None] * TRIES:
            if "--cold" not in sys.argv:
                fresh.submit(touch_memory, 2**29 + 4 * path.stat().st_size).result()
            loads.append(fresh.submit(load, path, each).result())
    theirs, ours = np.array(loads[::2]), np.array(loads[1::2])
    entries = []
    for summary in (np.min, np.median):
        plain, own = summary(theirs[:, 0]), summary(ours[:, 0])
        entries += [f"{plain:.2f} s, {own:.2f} s", f"{own / plain:.2f}"]
    return [*entries, f"{theirs[:, 1].max():.2f} GiB, {ours[:, 1].max():.2f} GiB"]


if __name__ == "__main__":
    print("| file | best: pandas, tribench | ratio | median | ratio | peak memory |")
    print("| --- " * 6 + "|")
    cases = [*((form, 1) for form in FORMS), ("clean", 10)]
    with TemporaryDirectory() as folder:
        for form, millions in cases[:1] if "--brief" in sys.argv else cases:
            write(path := Path(folder, "large.csv"), millions * 10**6, *FORMS[form])
            entries = [f"{millions}M rows, {form}", *row(path, FORMS[form][2])]
            print("|", " | ".join(entries), "|", flush=True)
