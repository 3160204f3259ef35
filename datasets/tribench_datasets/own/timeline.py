"""Numbers the rows of a series by time step, so that a skipped number is a gap."""

import re
from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np
import pandas as pd

from tribench_datasets.own.columns import Column
from tribench_datasets.own.entries import PERIOD, folded
from tribench_datasets.own.hints import DataError, Hints

DAY = 86_400
SEASONS = {3600: 24, DAY: 7, 7 * DAY: 52, 30.4 * DAY: 12, 91.3 * DAY: 4}  # by seconds in a step
LONGEST_HOLIDAY = 6  # working days; some markets close that long for the lunar new year
YEAR = r"(?:^|\D)(?:19|20)\d\d(?:\D|$)|^(?:Q[1-4]|[1-4]Q|FY)\W*\d\d$"  # in 2019, Q3 19
IGNORE = "give --dates ignore if the rows already run from oldest to newest"
TIME_NAME = re.compile(r"t|time|date|year|quarter|month|week|day|period|step")
EITHER_WAY = re.compile(r"(\d\d?)[-/.](\d\d?)[-/.](\d{4}|\d\d)(?!\d)(.*)")


@dataclass
class Timeline:
    steps: pd.Series  # for each row, counted from the earliest
    columns: list[Column]  # those that gave the time; none where the file's order does
    season: int | None = None  # steps in a cycle
    holidays: int = 0


def timeline_of(columns: list[Column], rows: pd.Index, unit: str, hints: Hints) -> Timeline:
    if hints.dates != "ignore":
        if dates := next((column for column in columns if column.kind == "date"), None):
            return _by_dates(dates, columns, unit, hints)
        if found := _by_years(columns):
            return found
        for column in filter(_looks_like_time, columns):
            raise DataError(
                f"column {column.name!r} looks like time, but cannot be read as dates; "
                f"write them like 2024-01-31, or {IGNORE}"
            )
    return Timeline(pd.Series(range(len(rows)), rows), [])


def _looks_like_time(column: Column) -> bool:
    """Text that holds years, or numbers that are named as time and run backwards."""
    values = column.values.dropna()
    if column.kind in ("name", "category"):
        return values.nunique() > 1 and values[:1000].astype(str).str.contains(YEAR).mean() > 0.9
    is_named = TIME_NAME.fullmatch(folded(column.name)) and column.kind != "clock"
    return bool(is_named and values.is_monotonic_decreasing and values.nunique() > 1)


def _named(columns: list[Column], *names: str) -> Column | None:
    numeric = (c for c in columns if c.kind in ("number", "row number"))
    return next((column for column in numeric if folded(column.name) in names), None)


def _by_years(columns: list[Column]) -> Timeline | None:
    """Whole numbers under the name year, perhaps with others under month or quarter."""
    if not (year := _named(columns, "year")):
        return None
    steps, used, season = year.require_clean(), [year], None
    for name, count in (("quarter", 4), ("month", 12)):
        if part := _named(columns, name):
            steps, used, season = count * year.values + part.require_clean(), [year, part], count
    steps = steps.dropna()
    if not steps.is_unique or (steps % 1).any() or len(steps) < 2:
        return None
    steps = (steps - steps.min()).astype(int)
    return Timeline(steps // np.gcd.reduce(steps), used, season)


def _by_dates(dates: Column, columns: list[Column], unit: str, hints: Hints) -> Timeline:
    values, used = dates.values.dropna(), [dates]
    clock = next((c for c in columns if c.kind == "clock"), None) or _named(columns, "hour", "hr")
    if clock and not values.is_unique:
        used.append(clock)
    readings, failures = [], []
    for text in _year_first(values, hints):
        try:
            readings.append(_steps(_timestamps(text, used, unit), used, unit))
        except DataError as failure:
            failures.append(failure)
    if not readings:
        raise failures[0]
    if len(readings) == 2 and not readings[0].steps.equals(readings[1].steps):
        readings = [r for r in readings if r.steps.max() + r.holidays == len(values) - 1]  # no gap
        if len(readings) != 1:
            raise DataError(
                f"{unit} {values.index[0]}: dates like {values.iloc[0]!r} can be read two ways; "
                "give --dates day-first or --dates month-first"
            )
    return readings[0]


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


def _first_day(period: re.Match[str]) -> str:
    """Of a month, quarter or ISO week: 2023M04, Q3 2019, 2019-W07."""
    year, part = int(period[1] or period[4]), (period[2] or period[3]).lower()
    count = int(part[1:]) - 1
    if part[0] == "w":
        return str(date.fromisocalendar(year, 1, 1) + timedelta(weeks=count))
    return str(date(year, 1 + count * (3 if part[0] == "q" else 1), 1))


def _timestamps(values: pd.Series, columns: list[Column], unit: str) -> pd.Series:
    times = values
    if not pd.api.types.is_datetime64_any_dtype(values):
        if PERIOD.fullmatch(values.iloc[0]):
            times = values.map(
                lambda text: _first_day(m) if (m := PERIOD.fullmatch(text)) else text
            )
        for form in ("ISO8601", "%b-%y", "%b %y", "%d-%b-%y", "mixed"):
            if pd.notna(pd.to_datetime(times.iloc[0], format=form, errors="coerce")):
                break
        times = pd.to_datetime(times, format=form, errors="coerce", utc=True)
        if "%y" in form:
            times = times.mask(times.dt.year > _latest_year(), times - pd.DateOffset(years=100))
    _require_read(times, columns[0], unit, "a date")
    for clock in columns[1:]:
        hours = clock.require_clean()[values.index]
        if clock.kind == "clock":
            hours = "2000-01-01 " + hours.str.replace(r"^(\d+)\.(\d+)\.", r"\1:\2:", regex=True)
            hours = pd.to_datetime(hours, format="mixed", errors="coerce") - pd.Timestamp("2000")
        else:
            hours = pd.to_timedelta(hours.where(hours.between(0, 24)), unit="h")
        _require_read(times := times + hours, clock, unit, "a time of day")
    return times


def _require_read(times: pd.Series, column: Column, unit: str, what: str) -> None:
    if times.isna().any():
        where = times.isna().idxmax()
        place = f"{unit} {where}: {str(column.values[where])!r} in column {column.name!r}"
        raise DataError(f"{place} is not {what}; correct it, or {IGNORE}")


def _steps(times: pd.Series, columns: list[Column], unit: str) -> Timeline:
    if times.duplicated().any():
        raise DataError(
            f"{unit} {times.duplicated().idxmax()} repeats a date of column {columns[0].name!r}; "
            f"a series has one value at a time, so remove it, or {IGNORE}"
        )
    ordered, holidays = times.sort_values(), 0
    intervals = ordered.diff().dt.total_seconds().iloc[1:].to_numpy()
    step = np.quantile(intervals, 0.5, method="lower") if len(intervals) else 1.0
    season = next((n for seconds, n in SEASONS.items() if abs(step / seconds - 1) < 0.05), None)
    counts = np.maximum(np.round(intervals / step), 1)
    if season == 7 and len(ordered) > 10:
        per_weekday = np.bincount(ordered.dt.day_of_week, minlength=7)
        is_open = per_weekday > per_weekday.max() / 10
        if (season := int(is_open.sum())) < 7:  # working days: weekends and holidays are no gaps
            days = ordered.dt.tz_localize(None).to_numpy().astype("datetime64[D]")
            skipped = np.maximum(np.busday_count(days[:-1], days[1:], is_open.tolist()) - 1, 0)
            holidays = int(skipped[skipped <= LONGEST_HOLIDAY].sum())
            counts = 1 + np.where(skipped <= LONGEST_HOLIDAY, 0, skipped)
    steps = pd.Series(np.append(0, np.cumsum(counts)), ordered.index, dtype=int)
    return Timeline(steps.sort_index(), columns, season, holidays)
