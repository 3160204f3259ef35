"""From a file of any kind, or from arrays in memory, to a raw table."""

import math
from dataclasses import replace
from decimal import Decimal
from pathlib import Path
from typing import Any

import pandas as pd
import psutil

from tribench_datasets.own import delimited
from tribench_datasets.own.entries import DATE, folded
from tribench_datasets.own.hints import DataError, Hints
from tribench_datasets.own.raw import Raw

MOST_BYTES = {".xlsx": 100 * 2**20, "": 4 * 2**30}


def read(source: Any, hints: Hints) -> Raw:
    if not isinstance(source, str | Path):
        return _from_memory(source)
    path = Path(source).expanduser()
    suffix = path.suffix.lower().replace(".xlsm", ".xlsx")
    try:
        size = path.stat().st_size
        most = min(MOST_BYTES.get(suffix, MOST_BYTES[""]), psutil.virtual_memory().available // 5)
        if not (path.is_file() and size):
            raise DataError("it is empty" if path.is_file() else "it is a folder or a pipe")
        if size > most:
            raise DataError(
                f"it has {size / 2**20:,.0f} MiB; the limit here is {most / 2**20:,.0f}"
            )
        if suffix in (".xls", ".ods", ".gz", ".zip", ".json"):
            raise DataError(f"{suffix} files are not read; save it as CSV, xlsx or Parquet")
        if suffix == ".xlsx":
            return delimited.read(_sheet_as_text(path, hints), replace(hints, separator=","))
        if suffix in (".parquet", ".pq"):
            return _from_memory(_read_with(pd.read_parquet, path))
        return delimited.read(path, hints)
    except OSError as error:
        raise DataError(error.strerror or str(error)) from None


def _read_with(reader: Any, path: Path, **options: Any) -> Any:
    try:
        return reader(path, **options)
    except Exception as error:  # each library has errors of its own for a damaged file
        raise DataError(f"it cannot be read as {path.suffix}: {error}") from None


def _sheet_as_text(path: Path, hints: Hints) -> str:
    options = {"sheet_name": None, "header": None, "dtype": object, "keep_default_na": False}
    sheets = _read_with(pd.read_excel, path, engine="openpyxl", **options)
    found = {name: sheet for name, sheet in sheets.items() if sheet.size}
    if hints.sheet:
        found = {name: s for name, s in found.items() if folded(name) == folded(hints.sheet)}
    elif len(found) > 1 and hints.target:
        target = folded(hints.target)
        found = {n: s for n, s in found.items() if target in map(folded, s.head(50).values.flat)}
    if len(found) != 1:
        raise DataError(f"choose a sheet with --sheet: {', '.join(sheets)}")
    return next(iter(found.values())).map(_value_as_text).to_csv(header=False, index=False)


def _value_as_text(value: object) -> str:
    """Joins lines, and writes 1.234 as 1234e-3 so that either decimal mark reads it."""
    if isinstance(value, float) and math.isfinite(value):
        exponent = int((exact := Decimal(repr(value))).as_tuple().exponent)
        return f"{exact.scaleb(-exponent):f}e{exponent}"
    return " ".join(value.splitlines()) if isinstance(value, str) else str(value)


def _from_memory(source: Any) -> Raw:
    """A DataFrame, a Series, an array, or a pair of features and targets."""
    try:
        if isinstance(source, tuple) and len(source) == 2:
            x, y = pd.DataFrame(source[0]), pd.DataFrame(source[1])
            if len(x) != len(y) or y.shape[1] != 1:
                raise ValueError(f"features of shape {x.shape} and targets of shape {y.shape}")
            x = x.rename(columns=lambda c: f"x{c + 1}" if isinstance(c, int) else c)
            y = y.rename(columns=lambda c: "y" if isinstance(c, int) else c)
            frame = pd.concat([x.reset_index(drop=True), y.reset_index(drop=True)], axis=1)
        else:
            frame = pd.DataFrame(source)
    except (ValueError, TypeError) as error:
        raise DataError(f"this is not a table: {error}") from None
    if isinstance(frame.columns, pd.RangeIndex):
        frame = frame.set_axis(frame.columns + 1, axis=1)  # numbered from 1, as in a file
    frame = frame.set_axis(list(map(str, frame.columns)), axis=1)
    for level in reversed(range(frame.index.nlevels)):  # an index with a name or dates is a column
        labels = frame.index.get_level_values(level)
        dated = any(DATE.fullmatch(str(label)) for label in labels[:1])
        name = str(labels.name or "date" * (dated or isinstance(labels, pd.PeriodIndex)))
        if name and name not in frame:
            frame.insert(0, name, labels)
    return Raw(frame.set_axis(range(1, len(frame) + 1)))
