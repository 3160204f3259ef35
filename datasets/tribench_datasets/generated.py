"""Data drawn from a seed, in any shape."""

import numpy as np
from numpy.typing import NDArray

from tribench_datasets.table import Dataset, Table


def line(rows: int, features: int, seed: int) -> Table:
    rng = np.random.default_rng(seed)
    x = rng.standard_normal((rows, features))
    slopes = rng.uniform(0, 100, (features, 1))
    return _table(x, x @ slopes + 10 * rng.standard_normal((rows, 1)))


def ramp(rows: int, features: int, seed: int, units: int = 1) -> Table:
    rng = np.random.RandomState(1904 + seed)  # the classroom values come from the legacy generator
    noise = rng.standard_normal((rows, units))
    x = np.column_stack([np.linspace(-1, 1, rows), rng.uniform(-1, 1, (rows, features - 1))])
    y = 2 * x.sum(axis=1, keepdims=True) + 0.3 * noise
    return _table(x.astype(np.float32), y.astype(np.float32))


def plane(rows: int, features: int, seed: int, units: int = 1) -> Table:
    rng = np.random.default_rng(seed)
    x = rng.standard_normal((rows, features))
    slopes = rng.standard_normal((features, units)) / np.sqrt(features)
    return _table(x, x @ slopes + 0.1 * rng.standard_normal((rows, units)))


def hills(rows: int, features: int, seed: int) -> Table:
    rng = np.random.default_rng(seed)
    x = rng.standard_normal((rows, features))
    directions = rng.standard_normal((features, 8)) / np.sqrt(features)
    height = np.sin(x @ directions).sum(axis=1, keepdims=True) / 2
    return _table(x, height + 0.1 * rng.standard_normal((rows, 1)))


def waves(rows: int, seed: int) -> Table:
    time = np.arange(rows, dtype=np.float64)[:, None]
    cycles = np.sin(2 * np.pi * time / 50) + 0.5 * np.sin(2 * np.pi * time / 17)
    noise = 0.1 * np.random.default_rng(seed).standard_normal((rows, 1))
    return Table(time, 10 + 2 * time / rows + cycles + noise, ("time",), "value", season=50)


def _table(x: NDArray[np.floating], y: NDArray[np.floating]) -> Table:
    names = ("x",) if x.shape[1] == 1 else tuple(f"x{i + 1}" for i in range(x.shape[1]))
    return Table(np.asarray(x, float), np.asarray(y, float), names, "y", needs_scaling=False)


ANY_SHAPE = ("rows", "features", "seed")
GENERATED = [
    Dataset("line", "generated: a line with noise", line, 100, 1, ANY_SHAPE),
    Dataset("ramp", "y = 2x on [-1, 1], noise of 0.3", ramp, 100, 1, (*ANY_SHAPE, "units")),
    Dataset("plane", "generated: a linear map with noise", plane, 1000, 8, (*ANY_SHAPE, "units")),
    Dataset("hills", "generated: a sum of sines with noise", hills, 1000, 8, ANY_SHAPE),
    Dataset(
        "waves",
        "generated: two cycles on a slope",
        waves,
        1000,
        1,
        ("rows", "seed"),
        is_series=True,
    ),
]
