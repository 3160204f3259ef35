"""From a file, or from arrays in memory, to a frame whose index says where each row is."""

import csv
import io
import re
import warnings
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import psutil

from tribench_datasets.own.cells import folded, kind
from tribench_datasets.own.hints import DataError, Hints
from tribench_datasets.own.layout import Row, decimal_mark, find_layout

MOST_BYTES = {".xlsx": 100 * 2**20, "": 4 * 2**30}
MOST_COLUMNS = 5000
HEAD_LINES, HEAD_CHARACTERS, TAIL_CHARACTERS = 200, 2**19, 2**14
ENCODINGS = ["utf-8", "windows-1252", "latin-1"]  # in this order, unless there is a byte-order mark
PADDING = re.compile(r"(?<=[ ,;|\t]) +| +(?=[,;|\t])")
LINE = re.compile(r"[^\r\n]*(?:\r*\n|\r)|[^\r\n]+")


@dataclass
class Raw:
    frame: pd.DataFrame
    unit: str = "row"  # what the index counts, for messages
    mark: str = "."
    remarks: list[str] = field(default_factory=list)


def read(source: Any, hints: Hints) -> Raw:
    if not isinstance(source, str | Path):
        return _from_memory(source)
    path = Path(source).expanduser()
    suffix = path.suffix.lower()
    try:
        size = path.stat().st_size
        most = min(MOST_BYTES.get(suffix, MOST_BYTES[""]), psutil.virtual_memory().available // 5)
        if size > most:
            raise DataError(
                f"it has {size / 2**20:,.0f} MiB; the limit here is {most / 2**20:,.0f}"
            )
        if suffix in (".xls", ".ods", ".gz", ".zip", ".json"):
            raise DataError(f"{suffix} files are not read; save it as CSV, xlsx or Parquet")
        if suffix in (".xlsx", ".xlsm"):
            return _from_text(_sheet_as_text(path, hints), hints, ",")
        if suffix in (".parquet", ".pq"):
            return _from_memory(_by_library(pd.read_parquet, path))
        text, encoding = _decoded(path)
        return _from_text(text, hints, hints.delimiter, path if encoding == "utf-8" else None)
    except OSError as error:
        raise DataError(error.strerror or str(error)) from None


def _decoded(path: Path) -> tuple[str, str | None]:
    from bs4 import UnicodeDammit

    decoded = UnicodeDammit(path.read_bytes(), user_encodings=ENCODINGS)
    return decoded.unicode_markup or "", decoded.original_encoding


def _by_library(reader: Any, path: Path, **options: Any) -> Any:
    try:
        return reader(path, **options)
    except Exception as error:  # each library has errors of its own for a damaged file
        raise DataError(f"it cannot be read as {path.suffix}: {error}") from None


def _sheet_as_text(path: Path, hints: Hints) -> str:
    options = {"sheet_name": None, "header": None, "dtype": object, "keep_default_na": False}
    sheets = _by_library(pd.read_excel, path, engine="openpyxl", **options)
    found = {name: sheet for name, sheet in sheets.items() if sheet.size}
    if hints.sheet:
        found = {name: s for name, s in found.items() if folded(name) == folded(hints.sheet)}
    elif len(found) > 1 and hints.target:
        target = folded(hints.target)
        found = {n: s for n, s in found.items() if target in map(folded, s.head(50).values.flat)}
    if len(found) != 1:
        raise DataError(f"choose a sheet with --sheet: {', '.join(sheets)}")
    return next(iter(found.values())).to_csv(header=False, index=False)


def _from_text(text: str, hints: Hints, delimiter: str | None, path: Path | None = None) -> Raw:
    head = [m[0] for m in islice(LINE.finditer(text[:HEAD_CHARACTERS]), HEAD_LINES)]
    if "\0" in text[:HEAD_CHARACTERS]:
        raise DataError("it has NUL bytes, so it is not text; save it as UTF-8 CSV or xlsx")
    if len(text) > HEAD_CHARACTERS and len(head) < HEAD_LINES:
        head.pop()  # it may be cut short
    delimiter = delimiter or _delimiter(head)
    rows, lines = _rows(head, delimiter)
    if (width := max(map(len, rows), default=0)) > MOST_COLUMNS:
        raise DataError(f"it has {width:,} columns; the limit is {MOST_COLUMNS:,}")
    layout = find_layout(rows, lines, hints)
    if layout.first >= len(rows):
        raise DataError("there are no rows beneath the names")
    first_line = lines[layout.first]
    start, end, footer = sum(map(len, head[: first_line - 1])), len(text), 0
    for line in reversed(LINE.findall(text[max(start, end - TAIL_CHARACTERS) :])[1:]):
        row = next(iter(_rows([line], delimiter)[0]), [])
        if not layout.is_footer(row) or line.count('"') % 2:
            break
        end, footer = end - len(line), footer + any(map(str.strip, row))
    mark = decimal_mark(rows[layout.first :], lines[layout.first :], delimiter, hints)

    if path and first_line == 2 and not footer and "\r\r" not in head[0]:
        body: Path | io.BytesIO = path  # pandas reads a file on several threads, but not a buffer
    else:
        body = io.BytesIO(b"\n" + text[start:end].encode())
    padded = f"{delimiter} " in "".join(head)  # allowing for that slows the parser by a third
    frame = _parse(body, delimiter, mark, width, first_line, padded)
    frame = _without_empty_rows(frame, text, start, delimiter)
    frame.index += first_line
    frame.columns = _names(layout.names, frame)
    remarks = ["no header, so columns go by number"] * (layout.names is None)
    remarks += ["decimal commas"] * (mark == ",")
    skipped = sum(any(map(str.strip, row)) for row in rows[: layout.first]) - bool(layout.names)
    for count, where in ((skipped, "above"), (footer, "below")):
        remarks += [f"{count} line{'s' * (count > 1)} {where} the table skipped"] * bool(count)
    return Raw(frame, "line", mark, remarks)


def _delimiter(head: list[str]) -> str:
    from clevercsv import Detector

    # Spaces that only pad a cell would count as columns.
    sample = "\n".join(PADDING.sub("", line.strip(" \r\n")) for line in head[:60])
    dialect = Detector().detect(sample, delimiters=list(",;\t| "))
    return dialect.delimiter if dialect and dialect.delimiter else ";"


def _rows(lines: list[str], delimiter: str) -> tuple[list[Row], list[int]]:
    """The cells of each row, and the number of the line on which it begins."""
    if delimiter == " ":
        lines = [line.replace("\t", " ").strip() for line in lines]
    clean = (line.rstrip("\r\n") + "\n" for line in lines)
    reader, rows, numbers = csv.reader(clean, delimiter=delimiter, skipinitialspace=True), [], [1]
    try:
        for row in reader:
            rows.append(row)
            numbers.append(reader.line_num + 1)
    except csv.Error as error:
        raise DataError(f"line {numbers[-1]}: {error}; is a quote left open?") from None
    return rows, numbers[:-1]


def _parse(
    body: Any, delimiter: str, mark: str, width: int, first_line: int, padded: bool
) -> pd.DataFrame:
    """Clean numbers come back as numbers. Any other column stays text, for `columns` to type."""
    try:
        with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
            return pd.read_csv(
                body,
                skiprows=1,
                compression=None,
                sep=r"\s+" if delimiter == " " else delimiter,
                header=None,
                names=range(width),
                index_col=False,
                decimal=mark,
                skipinitialspace=padded,
                skip_blank_lines=False,
                na_values=["?"],
            )
    except pd.errors.ParserError as error:
        if found := re.search(r"in line (\d+), saw (\d+)", str(error)):
            raise _too_long(first_line + int(found[1]) - 2) from None
        raise DataError("a quote is left open, so the rows cannot be told apart") from None


def _without_empty_rows(frame: pd.DataFrame, text: str, start: int, delimiter: str) -> pd.DataFrame:
    """A row of NA is not empty: it is missing, and in a series it is a gap."""
    if not all(column.hasnans for _, column in frame.items()):
        return frame
    valueless = np.flatnonzero(frame.isna().all(axis=1))
    lines = re.split(r"\r\n|\r|\n", text[start:])
    empty = [i for i in valueless if not lines[i].strip(f' \t"{delimiter}')]
    if frame.notna().any().sum() == 1 and 3 * len(empty) < len(frame):
        return frame.loc[: frame.last_valid_index()]  # a lone column saves an empty cell so
    return frame.drop(index=empty)


def _names(header: Row | None, frame: pd.DataFrame) -> list[str]:
    if header is None:
        used = frame.notna().any().cumsum()  # an empty column has no number
        return [str(number) for number in used]
    names = [" ".join(name.split()) for name in header]
    while not names[-1]:
        names.pop()
    beyond = frame.iloc[:, len(names) :].replace(r"^\s*$", np.nan, regex=True).notna()
    if beyond.any(axis=None):
        labels = frame.iloc[:, 0].dropna()
        counted = labels.tolist() == list(range(1, len(labels) + 1))
        worded = labels.is_unique and all(kind(str(label)) == "text" for label in labels[:50])
        if not ((counted or worded) and beyond.iloc[:, 0].mean() > 0.5 and len(names) > 1):
            raise _too_long(beyond.any(axis=1).idxmax())
        names.insert(0, "")  # as R writes its row names
    return names + [""] * (frame.shape[1] - len(names))


def _too_long(line: int) -> DataError:
    return DataError(
        f"line {line} has more cells than there are columns: quote the cell that holds the "
        "separator, or give --separator"
    )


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
    if isinstance(frame.index, pd.DatetimeIndex | pd.PeriodIndex):
        frame = frame.rename_axis(frame.index.name or "date").reset_index()
    elif isinstance(frame.columns, pd.RangeIndex):
        frame = frame.set_axis(frame.columns + 1, axis=1)  # numbered from 1, as in a file
    frame = frame.set_axis(list(map(str, frame.columns)), axis=1)
    return Raw(frame.set_axis(range(1, len(frame) + 1)))
