"""Types each column: number, category, date, time of day, row number or name."""

import re
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from tribench_datasets.own.entries import CLOCK, DATE, MISSING, folded, kind, number
from tribench_datasets.own.hints import DataError, Hints
from tribench_datasets.own.raw import Raw
from tribench_datasets.own.totals import summary_rows

MOST_LEVELS = 200
CODE = re.compile(r"(?=.*[A-Z])(?=.*\d)[^a-z]+")  # PC 17599, 85123A
DATE_NAME = re.compile(r"([a-z]+[_ ])?(date|datum|datetime|timestamp)|day|week|month|period")
COUNTER = re.compile(r"|unnamed: \d+|#|id|no\.?|nr\.?|index|row|row ?names?|obs|.*[_ ]id")


@dataclass(eq=False)
class Column:
    name: str
    kind: str
    values: pd.Series  # NaN where missing
    error: str | None = None  # raised only if the column is used

    def require_clean(self, advice: str = "") -> pd.Series:
        if self.error:
            raise DataError(self.error + advice)
        return self.values


def typed_columns(raw: Raw, hints: Hints) -> list[Column]:
    """Without empty columns that have no name, and without totals at the end of a file."""

    def typed(frame: pd.DataFrame) -> list[Column]:
        columns = (_typed(str(name), values, raw, hints) for name, values in frame.items())
        return [column for column in columns if column.name or column.values.count()]

    columns = typed(raw.frame)
    if not any(column.values.count() for column in columns):
        raise DataError("it holds no values")
    numeric = [column.values for column in columns if column.kind == "number"]
    if raw.unit == "line" and (count := summary_rows(raw, numeric)):
        columns = typed(raw.frame.iloc[:-count])  # their labels may have stood among numbers
    for column in columns:
        if column.kind == "number":
            _mask_missing(column, raw, hints)
            column.kind = _kind_of_numbers(column)
    return columns


def _typed(name: str, values: pd.Series, raw: Raw, hints: Hints) -> Column:
    if isinstance(values.dtype, pd.PeriodDtype):
        values = values.dt.to_timestamp()
    if pd.api.types.is_datetime64_any_dtype(values):
        return Column(name, "date", values)
    if values.dtype.kind in "iuf":
        values = values.astype(float)
        infinite = np.isinf(values)
        error = _not_a_number(name, raw, infinite.idxmax(), "inf") if infinite.any() else None
        return Column(name, "number", values, error)

    # Each distinct value is looked at once.
    try:
        codes, distinct = pd.factorize(values)
    except TypeError:  # lists or records
        return Column(name, "name", values.map(str))
    missing = MISSING | set(map(folded, hints.missing))
    texts = [_text(value, raw.mark) for value in distinct.tolist()]
    present = np.array([text.casefold() not in missing for text in texts] + [False])
    rows = np.flatnonzero(present[codes])
    excerpt = [texts[code] for code in codes[rows[:: max(len(rows) // 1000, 1)]]]

    def spread(known: list) -> pd.Series:
        return pd.Series([*known, None]).where(present).take(codes).set_axis(values.index)

    def share(test: Callable[[str], object]) -> float:
        return sum(map(bool, map(test, excerpt))) / max(len(excerpt), 1)

    # A few words among numbers are mistakes; many different codes make them all identifiers.
    has_codes = len(set(filter(_is_code, excerpt))) > 2 and share(_is_code) > 0.1
    if share(lambda text: kind(text) == "number") >= 0.5 and not has_codes:
        numbers = spread([number(text, raw.mark) for text in texts]).astype(float)
        wrong = np.flatnonzero(present[codes] & ~np.isfinite(numbers.to_numpy()))
        error = (
            _not_a_number(name, raw, values.index[wrong[0]], texts[codes[wrong[0]]])
            if len(wrong)
            else None
        )
        return Column(name, "number", numbers, error)
    for label, pattern in (("clock", CLOCK), ("date", DATE)):
        if share(pattern.fullmatch) > 0.5:
            return Column(name, label, spread(texts))
    if present.sum() > max(len(rows) / 2, 2):
        return Column(name, "name", spread(texts))
    spellings: dict[str, str] = {}
    levels = [spellings.setdefault(folded(text).rstrip("."), text) for text in texts]
    if len(spellings) > MOST_LEVELS:
        return Column(name, "name", spread(levels))
    known = pd.Categorical([*levels, None]).take(np.where(present, np.arange(len(present)), -1))
    return Column(name, "category", pd.Series(known.take(codes), values.index))


def _is_code(text: str) -> bool:
    return bool(CODE.fullmatch(text)) and kind(text) == "text"


def _text(value: object, mark: str) -> str:
    """pandas parses in chunks, so a text column may hold some floats."""
    return repr(value).replace(".", mark) if isinstance(value, float) else str(value).strip()


def _not_a_number(name: str, raw: Raw, where: int, text: str) -> str:
    other = "comma" if raw.mark == "." else "point"
    fits_other = number(text, "," if raw.mark == "." else ".") is not None
    remedy = f"give --decimal {other}" if fits_other else "name it with --missing"
    place = f"{raw.unit} {where}: {text[:60]!r} in column {name!r}"
    return f"{place} is not a number; correct it, or {remedy}"


def _mask_missing(column: Column, raw: Raw, hints: Hints) -> None:
    sentinels = [number(text, ".") or number(text, ",") for text in hints.missing]
    if numbers := [value for value in sentinels if value is not None]:
        column.values = column.values.mask(column.values.isin(numbers))


def _kind_of_numbers(column: Column) -> str:
    first = column.values.iloc[:100].dropna()
    if column.error or len(first) < 2:
        return "number"
    if (dates := _as_dates(column, first)) is not None:
        column.values = dates
        return "date"
    if (first % 1).any():
        return "number"
    values = column.values.dropna()
    counts = values.min() in (0, 1) and abs(values.diff().iloc[1:]).eq(1).all() and len(values) > 3
    labelled = COUNTER.fullmatch(folded(column.name)) or column.name.endswith(("Id", "ID"))
    return "row number" if (counts or labelled) and values.is_unique else "number"


def _as_dates(column: Column, first: pd.Series) -> pd.Series | None:
    """20240131 is a date under any name; other numbers only under a name such as date."""
    values, named = column.values, DATE_NAME.fullmatch(folded(column.name))
    if first.between(15_000_101, 22_001_231).all() or (named and first.between(15e4, 22e4).all()):
        digits = values.map("{:.10g}".format)
        dates = pd.to_datetime(
            digits, format="%Y%m%d" if first.max() > 1e6 else "%Y%m", errors="coerce"
        )
    elif named and first.between(10_000, 80_000).all():  # a spreadsheet's count of days
        dates = pd.to_datetime(values, unit="D", origin="1899-12-30", errors="coerce").dt.round("s")
    elif named and first.between(1e8, 4e12).all():  # Unix time
        dates = pd.to_datetime(values, unit="s" if first.max() < 1e10 else "ms", errors="coerce")
    else:
        return None
    return dates if dates.count() == values.count() else None
