"""Typed columns as a table of numbers or as a series, with an account of what was left out."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from string import punctuation
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tribench_datasets.own.columns import COUNTER, MOST_LEVELS, Column, typed_columns
from tribench_datasets.own.entries import counted, folded
from tribench_datasets.own.files import read
from tribench_datasets.own.hints import DataError, Hints
from tribench_datasets.own.timeline import TIME_NAME, timeline_of
from tribench_datasets.table import Table

NOUNS = {"date": "dates", "clock": "times", "name": "names", "row number": "row numbers"}


class OwnData:
    def __init__(self, source: Any, hints: Hints) -> None:
        self.name = Path(source).name if isinstance(source, str | Path) else "data"
        self.hints = hints
        with self._naming_the_file():
            raw = read(source, hints)
            self.unit, self.remarks = raw.unit, raw.remarks
            self.columns = typed_columns(raw, hints)
            last = isinstance(source, tuple | pd.Series) and hints.target is None
            self.target = self.columns[-1] if last else self._find_target()
            if not self.target.values.count():
                raise DataError(f"the target {self.target.name!r} is empty")
            if self.target.kind not in ("number", "row number"):
                what = NOUNS.get(self.target.kind, "text")
                raise DataError(
                    f"the target {self.target.name!r} holds {what}, and must hold numbers"
                )
            self.features = self._choose_features()

    @property
    def has_features(self) -> bool:
        return bool(self.features)

    def table(self) -> tuple[Table, str]:
        with self._naming_the_file():
            used = [*self.features, self.target]
            self.target.require_clean()
            advice = "; --features chooses other columns"
            present = [column.require_clean(advice).notna().to_numpy() for column in used]
            complete = np.logical_and.reduce(present)
            if complete.sum() < 2:
                worst = used[int(np.argmin([each.sum() for each in present]))]
                raise DataError(
                    f"under 2 rows are complete, as {worst.name!r} lacks values{advice}"
                )
            rows = slice(None) if complete.all() else complete
            y = self._varying(self.target.values[rows])
            encoded: dict[str, NDArray[Any]] = {}
            levels, kept = {}, []
            for column in self.features:
                values = column.values[rows]
                if column.kind in ("category", "name"):
                    levels[column.name] = tuple(sorted(values.unique(), key=folded))
                    parts = _one_hot(column.name, values, levels[column.name])
                else:
                    parts = {column.name: values.to_numpy()} if _varies(values.to_numpy()) else {}
                if clash := parts.keys() & encoded.keys():
                    raise DataError(f"two columns are named {min(clash)!r}; rename one")
                encoded |= parts
                if parts:
                    kept.append(column)
            if not encoded:
                raise DataError("every feature is constant")
        x = np.array(list(encoded.values()), dtype=float).T
        table = Table(x, y[:, None], tuple(encoded), self.target.name, levels=levels)
        return table, self._account(len(y), f"from {_listed(list(encoded))}", kept)

    def series(self) -> tuple[Table, str]:
        with self._naming_the_file():
            values = self.target.require_clean()
            others = [c for c in self.columns if c is not self.target and c.values.count()]
            timeline = timeline_of(others, values.index, self.unit, self.hints)
            steps = timeline.steps[values[timeline.steps.index].notna()].sort_values()
            y = self._varying(values[steps.index])
        time = (steps - steps.iloc[0]).to_numpy(float)
        names = [column.name for column in timeline.columns]
        how = f"as a series by {' and '.join(names)}" if names else "as a series in the order given"
        if not timeline.steps.is_monotonic_increasing:
            how += " (put in time order)"
        if gaps := int(np.sum(np.diff(time) > 1)):
            how += f" with {counted(gaps, 'gap')}"
        if timeline.holidays:
            how += f", taking {counted(timeline.holidays, 'skipped day')} for holidays"
        feature = names[-1] if names else "step"
        table = Table(
            time[:, None], y[:, None], (feature,), self.target.name, season=timeline.season
        )
        return table, self._account(len(y), how, timeline.columns)

    def _varying(self, target: pd.Series) -> NDArray[Any]:
        if not _varies(target.to_numpy()):
            raise DataError(
                f"the target {self.target.name!r} is constant: there is nothing to learn"
            )
        return target.to_numpy(float)

    def _find_target(self) -> Column:
        numeric = [column for column in self.columns if column.kind == "number"]
        wanted = self.hints.target
        if wanted is not None and (found := self._find(wanted)):
            return found
        # A long title can be chosen by any of its words.
        if len(numeric) == 1 and _words(wanted or "") <= _words(numeric[0].name):
            return numeric[0]
        raise self._unknown(wanted)

    def _find(self, name: str) -> Column | None:
        exact = [column for column in self.columns if column.name == name]
        found = exact or [column for column in self.columns if folded(column.name) == folded(name)]
        if len(found) > 1:
            raise DataError(f"{len(found)} columns are named {name!r}; choose one by its number")
        if not found and name.isdecimal() and 1 <= int(name) <= len(self.columns):
            return self.columns[int(name) - 1]
        return found[0] if found else None

    def _unknown(self, name: str | None) -> DataError:
        problem = f"there is no column {name!r}" if name else "--target is needed"
        names = _listed([column.name or "(unnamed)" for column in self.columns], 30)
        return DataError(
            f"{problem}; choose from {names}" + "".join(f" ({r})" for r in self.remarks)
        )

    def _choose_features(self) -> list[Column]:
        others = [column for column in self.columns if column is not self.target]
        if not self.hints.features:
            usable = [column for column in others if not self._flaw(column)]
            # With no other feature, use a column that counts 1, 2, 3, unless it is named as an id.
            counts = (c for c in others if c.kind == "row number")
            return usable or [c for c in counts if not COUNTER.fullmatch(folded(c.name))][:1]
        chosen = []
        for text in self.hints.features:
            for name in [text] if self._find(text) else map(str.strip, text.split(",")):
                if (column := self._find(name)) is None:
                    raise self._unknown(name)
                if column is self.target or column.kind in ("date", "clock"):
                    raise DataError(f"{name!r} is the target or a date, so it cannot be a feature")
                if column.kind == "name" and column.values.nunique() > MOST_LEVELS:
                    raise DataError(f"{name!r} has more than {MOST_LEVELS} different texts")
                chosen.append(column)
        return list(dict.fromkeys(chosen))

    def _flaw(self, column: Column) -> str | None:
        """Why a column is no feature unless the user asks for it."""
        values = column.values
        if 2 * (count := values.count()) < self.target.values.count():
            return "mostly empty" if count else "empty"
        if (
            values.iloc[:100].nunique() < 2 and values.nunique() < 2
        ):  # the first test is the fast one
            return "constant"
        if column.kind == "name" and TIME_NAME.fullmatch(folded(column.name)):
            return "cannot be read as dates"
        return NOUNS.get(column.kind)

    def _account(self, used: int, how: str, kept: list[Column]) -> str:
        rows = len(self.target.values)
        left_out = [f"{counted(rows - used, 'row')} with a missing value"] if rows > used else []
        for column in (c for c in self.columns if c is not self.target and c not in kept):
            why = self._flaw(column) or "not used"
            left_out.append(f"{column.name or 'the unnamed column'} ({why})")
        remarks = f" ({'; '.join(self.remarks)})" * bool(self.remarks)
        return (
            f"{self.name}: read {rows:,} rows{remarks}; used {used:,} to predict "
            f"{self.target.name} {how}; left out {', '.join(left_out) or 'nothing'}."
        )

    @contextmanager
    def _naming_the_file(self) -> Iterator[None]:
        try:
            yield
        except DataError as error:
            raise DataError(f"{self.name}: {error}") from None


def as_features(new: Any, table: Table) -> NDArray[Any]:
    """New rows in a table's own encoding: by name from a DataFrame or dict, else by position."""
    try:
        if isinstance(new, pd.DataFrame | dict):
            columns = {str(name): pd.Series(values) for name, values in new.items()}
            for name, levels in table.levels.items():
                known = {folded(level): level for level in levels}
                values = columns[name].map(lambda value, known=known: known.get(folded(value)))
                if values.isna().any():
                    raise ValueError(f"{name} must be one of {_listed(list(levels))}")
                columns |= _one_hot(name, values, levels)
            new = np.column_stack([columns[name] for name in table.features])
        x = np.asarray(new, float)
    except KeyError as error:
        raise DataError(f"the new rows lack the column {error}") from None
    except ValueError as error:
        raise DataError(f"the new rows cannot be used: {error}") from None
    x = x.reshape(-1, 1) if len(table.features) == 1 and x.ndim < 2 else np.atleast_2d(x)
    if x.shape[1:] != (len(table.features),):
        raise DataError(f"each new row needs a value for each of {_listed(list(table.features))}")
    return x


def _words(name: str) -> set[str]:
    return {word.strip(punctuation) for word in folded(name).split()}


def _varies(values: NDArray[Any]) -> bool:
    return bool((values != values[:1]).any())


def _one_hot(name: str, values: pd.Series, levels: tuple[str, ...]) -> dict[str, NDArray[Any]]:
    """Omits the first level, which the intercept represents."""
    return {f"{name}_{level}": (values == level).to_numpy(bool) for level in levels[1:]}


def _listed(names: list[str], most: int = 12) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if names[most:] else "")
