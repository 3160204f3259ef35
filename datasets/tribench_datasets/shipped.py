"""Data that comes as files. files/CREDITS.md says whose it is."""

import json
import re
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from tribench_datasets.table import Dataset, Table

FILES = Path(__file__).parent / "files"
PHONE_ROWS = 10_000


def airline() -> Table:
    passengers = np.loadtxt(FILES / "airline.csv", delimiter=",", skiprows=1, usecols=[1], ndmin=2)
    months = np.arange(len(passengers), dtype=np.float64)[:, None]
    return Table(months, passengers, ("month",), "passengers", season=12)


def phone_demand(rows: int) -> Table:
    """The shipped rows, and past their end more by the same formula."""
    header, *lines = (FILES / "phone_demand.csv").read_text().splitlines()
    rng, extra = np.random.default_rng(100), max(rows - PHONE_ROWS, 0)
    sales, discount, weeks = rng.integers([10_000, 0, 0], [90_000, 80, 10], (extra, 3)).T
    mean = 1.2 * sales + 5000 * (discount / 100) ** 2 + (10 - weeks) ** 3
    more = np.column_stack([sales, discount, weeks, np.ceil(rng.normal(mean, 100))])
    values = np.vstack([np.loadtxt(lines[:rows], delimiter=","), more])
    *features, target = header.split(",")
    return Table(values[:, :-1], values[:, -1:], tuple(features), target)


def phone_demand_weights() -> dict[str, NDArray[np.float64]]:
    """The first weights behind the published losses of the 3-10-5-1 network."""
    weights = json.loads((FILES / "phone_demand_weights.json").read_text())
    return {name: np.array(values) for name, values in weights.items()}


def nist(path: Path) -> Table:
    header, _, data = path.read_text().rpartition("Data:")
    names, *lines = data.strip().splitlines()
    target, *features = names.split()
    values = np.loadtxt(lines)
    certified = np.array(re.findall(r"^ +B\d+ +(\S+) +\S+ *$", header, re.MULTILINE), dtype=float)
    return Table(values[:, 1:], values[:, :1], tuple(features), target, certified=certified)


def _nist_dataset(path: Path) -> Dataset:
    table = nist(path)
    assert table.certified is not None
    rows, features = table.x.shape
    intercept = not path.stem.startswith("NoInt")
    model = {"degree": (len(table.certified) - intercept) // features, "intercept": intercept}
    name, summary = f"nist-{path.stem.lower()}", "NIST StRD, with certified coefficients"
    return Dataset(name, summary, partial(nist, path), rows, features, model=model)


SHIPPED = [
    Dataset(
        "airline",
        "monthly passengers, 1949 to 1960",
        airline,
        144,
        1,
        is_series=True,
        model={"degree": 2},
    ),
    Dataset("phone-demand", "weekly phone sales", phone_demand, PHONE_ROWS, 3, ("rows",)),
    *map(_nist_dataset, sorted((FILES / "nist").glob("*.dat"))),
]
