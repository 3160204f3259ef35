"""Reads a file of new rows, or of later values, for a model that is trained already."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tribench_datasets.own.columns import Column, typed_columns
from tribench_datasets.own.entries import folded
from tribench_datasets.own.files import read
from tribench_datasets.own.hints import DataError, Hints
from tribench_datasets.own.timeline import timeline_of
from tribench_datasets.table import Table

NUMERIC = ("number", "row number")


def new_rows(path: str | Path, trained_on: Table, hints: Hints) -> pd.DataFrame:
    """The columns that the table was made from. The index says where each row is in the file."""
    one_hot = {f"{name}_{level}" for name, own in trained_on.levels.items() for level in own[1:]}
    numeric = [name for name in trained_on.features if name not in one_hot]
    with _naming(path):
        # Any name that is known helps to find the header, and the sheet.
        raw = read(path, replace(hints, target=[*numeric, *trained_on.levels][0]))
        columns = typed_columns(raw, hints)
        found = {name: _numbers(_find(name, columns)) for name in numeric}
        for name, levels in trained_on.levels.items():
            found[name] = _levels(_find(name, columns), levels, raw.unit)
    rows = pd.DataFrame(found).rename_axis(raw.unit)
    is_blank = np.logical_and.reduce([column.values.isna() for column in columns])
    return (
        rows[~is_blank] if len(columns) > 1 else rows
    )  # in one column, a blank is a missing value


def new_values(path: str | Path, hints: Hints) -> NDArray[Any]:
    """Those of the target, or of the only column of numbers, in the order of time."""
    with _naming(path):
        raw = read(path, hints)
        columns = typed_columns(raw, hints)
        numeric = [column for column in columns if column.kind in NUMERIC]
        target = numeric[0] if len(numeric) == 1 else _find(hints.target or "", columns)
        values = _numbers(target)
        others = [column for column in columns if column is not target and column.values.count()]
        steps = timeline_of(others, values.index, raw.unit, hints).steps.sort_values()
        for where in values.index[values.isna() | ~values.index.isin(steps.index)]:
            raise DataError(f"{raw.unit} {where} lacks a value, and no forecast spans a gap")
        for where in steps.index[steps.diff() > 1]:
            raise DataError(f"{raw.unit} {where} follows a gap in time, and no forecast spans one")
    return np.asarray(values[steps.index], float)


def _find(name: str, columns: list[Column]) -> Column:
    found = [column for column in columns if column.name == name]
    found = found or [column for column in columns if folded(column.name) == folded(name)]
    if len(found) != 1:
        names = ", ".join(column.name for column in columns[:30])
        raise DataError(f"the model needs one column named {name!r}, and there are: {names}")
    return found[0]


def _numbers(column: Column) -> pd.Series:
    if column.kind not in NUMERIC and column.values.count():
        first = str(column.values.dropna().iloc[0])[:60]
        raise DataError(f"the model needs numbers in column {column.name!r}, not {first!r}")
    return column.require_clean().astype(float)


def _levels(column: Column, levels: tuple[str, ...], unit: str) -> pd.Series:
    """As in training, letter case and a final full stop do not matter."""
    known = {folded(level).rstrip("."): level for level in levels}
    values = column.require_clean().astype(object)
    texts = values.map(lambda value: f"{value:g}" if isinstance(value, float) else folded(value))
    found = texts.str.rstrip(".").map(known).where(values.notna())
    for where in values.index[found.isna() & values.notna()]:
        raise DataError(
            f"{unit} {where}: {str(values[where])[:60]!r} in column {column.name!r} was not in the "
            f"training data, which has {', '.join(levels[:12])}"
        )
    return found


@contextmanager
def _naming(path: str | Path) -> Iterator[None]:
    try:
        yield
    except DataError as error:
        raise DataError(f"{Path(path).name}: {error}") from None
