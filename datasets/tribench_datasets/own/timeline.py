"""Numbers the rows of a series by time step, so that a skipped number is a gap."""

import re
from datetime import date

import numpy as np
import pandas as pd

from tribench_datasets.own.columns import Column
from tribench_datasets.own.entries import folded
from tribench_datasets.own.hints import DataError, Hints

DAY = 86_400
SEASONS = {3600: 24, DAY: 7, 7 * DAY: 52, 30.4 * DAY: 12, 91.3 * DAY: 4}  # by seconds in a step
EITHER_WAY = re.compile(r"(\d\d?)[-/.](\d\d?)[-/.](\d{4}|\d\d)(?!\d)(.*)")


def time_steps(
    columns: list[Column], unit: str, hints: Hints
) -> tuple[pd.Series, int | None] | None:
    """For each row its step from the first, named after the dates; and the steps in a season."""
    dates = next((column for column in columns if column.kind == "date"), None)
    if dates is None:
        return _years(columns)
    clock = next((column.values for column in columns if column.kind == "clock"), None)
    readings, failures = [], []
    for text in _year_first(dates.values.dropna(), hints):
        try:
            readings.append(_steps(_timestamps(text, clock, dates.name, unit), dates.name, unit))
        except DataError as failure:
            failures.append(failure)
    if not readings:
        raise failures[0]
    if len(readings) == 2 and not readings[0][0].equals(readings[1][0]):
        readings = [each for each in readings if each[0].max() == len(each[0]) - 1]  # with no gap
        if len(readings) != 1:
            first = dates.values.dropna()
            raise DataError(
                f"{unit} {first.index[0]}: dates like {first.iloc[0]!r} can be read two ways; "
                "give --dates day-first or --dates month-first"
            )
    steps, season = readings[0]
    return steps.rename(dates.name), season


def _years(columns: list[Column]) -> tuple[pd.Series, int | None] | None:
    """Whole numbers under the name year, perhaps with others under month."""
    named = {
        folded(c.name): c for c in columns if c.kind in ("number", "row number") and not c.error
    }
    if "year" not in named:
        return None
    steps, season, name = named["year"].values, None, named["year"].name
    if "month" in named:
        steps, season, name = 12 * steps + named["month"].values, 12, named["month"].name
    steps = steps.dropna()
    if not steps.is_unique or (steps % 1).any() or len(steps) < 2:
        return None
    steps = (steps - steps.min()).astype(int)
    return (steps // np.gcd.reduce(steps)).rename(name), season


def _year_first(values: pd.Series, hints: Hints) -> list[pd.Series]:
    """The dates with the year first, in each way that they might be meant."""
    if pd.api.types.is_datetime64_any_dtype(values) or not EITHER_WAY.fullmatch(values.iloc[0]):
        return [values]
    a, b, year, rest = (part for _, part in values.str.extract(EITHER_WAY).items())
    short = pd.to_numeric(year) + 2000
    year = year.mask(
        year.str.len() == 2, short.where(short <= _latest_year(), short - 100).map("{:.0f}".format)
    )
    ways = {"day-first": (b, a), "month-first": (a, b)}
    possible = [way for way, (month, _) in ways.items() if pd.to_numeric(month).max() <= 12]
    return [
        (year + "-" + ways[way][0].str.zfill(2) + "-" + ways[way][1].str.zfill(2) + rest).fillna(
            values
        )
        for way in ([hints.dates] if hints.dates else possible or ["day-first"])
    ]


def _latest_year() -> int:
    """A two-digit year past this one belongs to the century before."""
    return date.today().year + 10


def _timestamps(values: pd.Series, clock: pd.Series | None, name: str, unit: str) -> pd.Series:
    times = values
    if not pd.api.types.is_datetime64_any_dtype(values):
        for form in ("ISO8601", "%b-%y", "%b %y", "%d-%b-%y", "mixed"):
            if pd.notna(pd.to_datetime(values.iloc[0], format=form, errors="coerce")):
                break
        times = pd.to_datetime(values, format=form, errors="coerce", utc=True)
        if "%y" in form:
            times = times.mask(times.dt.year > _latest_year(), times - pd.DateOffset(years=100))
    if clock is not None:
        hours = clock[values.index].str.replace(r"^(\d+)\.(\d+)\.", r"\1:\2:", regex=True)
        of_day = pd.to_datetime("2000-01-01 " + hours, format="mixed", errors="coerce")
        times = times + (of_day - pd.Timestamp("2000-01-01"))
    if times.isna().any():
        where = times.isna().idxmax()
        raise DataError(f"{unit} {where}: {values[where]!r} in column {name!r} is not a date")
    return times


def _steps(times: pd.Series, name: str, unit: str) -> tuple[pd.Series, int | None]:
    if times.duplicated().any():
        again = times.duplicated().idxmax()
        raise DataError(
            f"{unit} {again} repeats a date of column {name!r}; a series has one value at a time"
        )
    ordered = times.sort_values()
    intervals = ordered.diff().dt.total_seconds().iloc[1:].to_numpy()
    step = np.quantile(intervals, 0.5, method="lower") if len(intervals) else 1.0
    season = next((n for seconds, n in SEASONS.items() if abs(step / seconds - 1) < 0.05), None)
    counts = np.maximum(np.round(intervals / step), 1)
    if (
        season == 7 and len(ordered) > 10 and ordered.dt.day_of_week.max() < 5
    ):  # a weekend is no gap
        days = ordered.dt.tz_localize(None).to_numpy().astype("datetime64[D]")
        counts, season = np.maximum(np.busday_count(days[:-1], days[1:]), 1), 5
    steps = pd.Series(np.append(0, np.cumsum(counts)), ordered.index, dtype=int)
    return steps.sort_index(), season
