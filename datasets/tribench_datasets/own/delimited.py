"""Delimited text: its first and last lines say where the table is, and pandas parses the rest."""

import csv
import re
import warnings
from dataclasses import dataclass, replace
from itertools import chain, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import cast

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tribench_datasets.own.cells import kind
from tribench_datasets.own.hints import DataError, Hints
from tribench_datasets.own.layout import Layout, Row, decimal_mark, find_layout, is_lone_column
from tribench_datasets.own.raw import Raw

MOST_COLUMNS = 5000
HEAD_LINES, HEAD_CHARACTERS, TAIL_CHARACTERS, PIECE = 200, 2**19, 2**14, 2**16
ENCODINGS = ["utf-8", "windows-1252", "latin-1"]  # in this order, unless there is a byte-order mark
PADDING = re.compile(r"(?<=[ ,;|\t]) +| +(?=[,;|\t])")
LINE = re.compile(r"[^\r\n]*(?:\r*\n|\r)|[^\r\n]+")
# pandas miscounts lines that it skips if a title has a quote, or a line ends in a bare \r.
SKIPPABLE = re.compile(r'(?:[^\r\n"]+\r?\n)*(?:[^\r\n]+\r?\n)?')


@dataclass
class Survey:
    """What the ends of a text show."""

    delimiter: str
    mark: str | None  # unknown while all the numbers are whole
    padded: bool  # allowing for spaces after a delimiter slows the parser by a third
    width: int
    names: Row | None
    first_line: int
    body: slice  # the characters of the rows of data
    remarks: list[str]


def read(source: Path | str, hints: Hints, delimiter: str | None) -> Raw:
    """A file, or the text itself."""
    text, encoding = _decoded(source) if isinstance(source, Path) else (source, None)
    survey = _survey(text, hints, delimiter)
    # pandas uses several threads only on a UTF-8 file that it can read to the end.
    above, below = text[: survey.body.start], text[survey.body.stop :]
    is_bare = encoding == "utf-8" and SKIPPABLE.fullmatch(above) and not below
    has_quotes = '"' in text
    with TemporaryDirectory(prefix="tribench-") as folder:
        path = Path(source) if is_bare else _bare_copy(text, survey, Path(folder))
        del text  # as large as the table that is about to be made
        frame = _parse(path, survey)
        if survey.mark is None and (mark := _late_mark(frame, survey.delimiter)):
            frame = _parse(path, survey := replace(survey, mark=mark))
        if has_quotes and (breaks := _breaks_within(frame)).any():
            frame.index += np.cumsum(breaks) - breaks
            survey.remarks.append(f"a cell of line {frame.index[breaks > 0][0]} has several lines")
        frame = _without_empty_rows(frame, path, survey.delimiter)
    frame.columns = _names(survey.names, frame)
    remarks = ["decimal commas"] * (survey.mark == ",") + survey.remarks
    return Raw(frame, "line", survey.mark or ".", remarks)


def _decoded(path: Path) -> tuple[str, str | None]:
    from bs4 import UnicodeDammit

    decoded = UnicodeDammit(cast(bytes, np.memmap(path, mode="r").data), user_encodings=ENCODINGS)
    return decoded.unicode_markup or "", decoded.original_encoding


def _survey(text: str, hints: Hints, delimiter: str | None) -> Survey:
    head = [m[0] for m in islice(LINE.finditer(text[:HEAD_CHARACTERS]), HEAD_LINES)]
    if "\0" in text[:HEAD_CHARACTERS]:
        raise DataError("it has NUL bytes, so it is not text; save it as UTF-8 CSV or xlsx")
    if len(text) > HEAD_CHARACTERS and len(head) < HEAD_LINES:
        head.pop()  # it may be cut short
    if delimiter is None:
        delimiter = _delimiter(head)
        delimiter = ";" if is_lone_column(head, delimiter, hints) else delimiter
    rows, lines = _rows(head, delimiter)
    if (width := max(map(len, rows), default=0)) > MOST_COLUMNS:
        raise DataError(f"it has {width:,} columns; the limit is {MOST_COLUMNS:,}")
    layout = find_layout(rows, lines, hints)
    if layout.first >= len(rows):
        raise DataError("there are no rows beneath the names")
    first_line = lines[layout.first]
    start = sum(map(len, head[: first_line - 1]))
    end, footer = _end_of_table(text, start, layout, delimiter)
    mark = hints.mark or decimal_mark(rows[layout.first :], lines[layout.first :], delimiter)

    remarks = ["no header, so columns go by number"] * (layout.names is None)
    skipped = sum(any(map(str.strip, row)) for row in rows[: layout.first]) - bool(layout.names)
    for count, where in ((skipped, "above"), (footer, "below")):
        remarks += [f"{count} line{'s' * (count > 1)} {where} the table skipped"] * bool(count)
    padded, body = f"{delimiter} " in "".join(head), slice(start, end)
    return Survey(delimiter, mark, padded, width, layout.names, first_line, body, remarks)


def _end_of_table(text: str, start: int, layout: Layout, delimiter: str) -> tuple[int, int]:
    """Its last character, and how many rows with words stand below it."""
    tail = LINE.findall(text[max(start, len(text) - TAIL_CHARACTERS) :])[1:]
    rows, lines = _rows(tail, delimiter)
    if rows and lines[-1] < len(tail) and "".join(tail[lines[-1] - 1 :]).count('"') % 2:
        return len(text), 0  # a quote left open has swallowed rows, which the parser will say
    footer = layout.footer(rows)
    below = tail[lines[-len(footer)] - 1 :] if footer else []
    return len(text) - sum(map(len, below)), sum(any(map(str.strip, row)) for row in footer)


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


def _bare_copy(text: str, survey: Survey, folder: Path) -> Path:
    body = survey.body
    with (path := folder / "table").open("w", encoding="utf-8", newline="") as file:
        file.write("skipped\n" * (survey.first_line - 1))
        for start in range(body.start, body.stop, PIECE):  # a piece stays in the cache
            file.write(text[start : min(start + PIECE, body.stop)])
    return path


def _parse(path: Path, survey: Survey) -> pd.DataFrame:
    """Clean numbers come back as numbers. Any other column stays text, for `columns` to type."""
    try:
        with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
            frame = pd.read_csv(
                path,
                skiprows=survey.first_line - 1,
                compression=None,
                sep=r"\s+" if survey.delimiter == " " else survey.delimiter,
                header=None,
                names=range(survey.width),
                index_col=False,
                decimal=survey.mark or "\a",  # with no mark, a fraction stays text
                skipinitialspace=survey.padded,
                skip_blank_lines=False,
                na_values=["?"],
            )
    except pd.errors.ParserError as error:
        if found := re.search(r"in line (\d+), saw (\d+)", str(error)):
            raise _too_long(int(found[1])) from None
        raise DataError("a quote is left open, so the rows cannot be told apart") from None
    frame.index += survey.first_line
    return frame


def _texts(frame: pd.DataFrame) -> list[pd.Series]:
    return [column.astype(str) for _, column in frame.items() if column.dtype.kind == "O"]


def _late_mark(frame: pd.DataFrame, delimiter: str) -> str | None:
    found = (texts[texts.str.contains(r"\d[.,]|[.,]\d")][:1000].items() for texts in _texts(frame))
    cells = sorted(chain.from_iterable(found))
    return decimal_mark([[text] for _, text in cells], [line for line, _ in cells], delimiter)


def _breaks_within(frame: pd.DataFrame) -> NDArray[np.int_]:
    counts = (texts.str.count(r"\r\n|\r|\n").fillna(0).to_numpy(int) for texts in _texts(frame))
    return sum(counts, np.zeros(len(frame), int))


def _without_empty_rows(frame: pd.DataFrame, path: Path, delimiter: str) -> pd.DataFrame:
    """A row of NA is not empty: it is missing, and in a series it is a gap."""
    if not all(column.hasnans for _, column in frame.items()):
        return frame
    valueless, blanks = set(frame.index[frame.isna().all(axis=1)]), f' \t\n"{delimiter}'
    with path.open(encoding="utf-8") as file:
        empty = [i for i, line in enumerate(file, 1) if i in valueless and not line.strip(blanks)]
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
