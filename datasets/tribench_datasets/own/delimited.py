"""From delimited text to a raw table: `sniffing` finds its rows, and pandas parses them."""

import re
import warnings
from dataclasses import replace
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import cast

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tribench_datasets.own.entries import kind
from tribench_datasets.own.hints import DataError, Hints
from tribench_datasets.own.layout import Row, decimal_mark
from tribench_datasets.own.raw import Raw
from tribench_datasets.own.sniffing import Form, sniff

PIECE = 2**16  # characters
ENCODINGS = ["utf-8", "windows-1252", "latin-1"]  # in this order, unless there is a byte-order mark
# pandas miscounts skipped lines if a title has a quote, or a line ends in a lone \r.
SKIPPABLE = re.compile(r'(?:[^\r\n"]+\r?\n)*(?:[^\r\n]+\r?\n)?')


def read(source: Path | str, hints: Hints) -> Raw:
    """The source is a path, or text that was converted from a workbook."""
    text, encoding = _decoded(source) if isinstance(source, Path) else (source, None)
    form = sniff(text, hints)
    # pandas uses several threads only on a UTF-8 file that it can read to the end.
    above, below = text[: form.body.start], text[form.body.stop :]
    in_place = encoding == "utf-8" and SKIPPABLE.fullmatch(above) and not below
    has_quotes = '"' in text
    with TemporaryDirectory(prefix="tribench-") as folder:
        path = Path(source) if in_place else _copy_of_rows(text, form, Path(folder))
        del text  # free its memory before pandas allocates the table
        frame = _parse(path, form)
        if form.mark is None and (mark := _mark_in_whole_table(frame, form.delimiter)):
            frame = _parse(path, form := replace(form, mark=mark))
        if has_quotes and (breaks := _line_breaks(frame)).any():
            frame.index += np.cumsum(breaks) - breaks
            form.remarks.append(f"a field of line {frame.index[breaks > 0][0]} has several lines")
        frame = _without_empty_rows(frame, path, form.delimiter)
    frame.columns = _names(form.names, frame)
    remarks = ["decimal commas"] * (form.mark == ",") + form.remarks
    return Raw(frame, "line", form.mark or ".", remarks)


def _decoded(path: Path) -> tuple[str, str | None]:
    from bs4 import UnicodeDammit

    decoded = UnicodeDammit(cast(bytes, np.memmap(path, mode="r").data), user_encodings=ENCODINGS)
    return decoded.unicode_markup or "", decoded.original_encoding


def _copy_of_rows(text: str, form: Form, folder: Path) -> Path:
    body = form.body
    with (path := folder / "table").open("w", encoding="utf-8", newline="") as file:
        file.write("skipped\n" * (form.first_line - 1))
        for start in range(body.start, body.stop, PIECE):  # small pieces fit the CPU cache
            file.write(text[start : min(start + PIECE, body.stop)])
    return path


def _parse(path: Path, form: Form) -> pd.DataFrame:
    """Clean numbers come back as numbers. Any other column stays text, for `columns` to type."""
    try:
        with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
            frame = pd.read_csv(
                path,
                skiprows=form.first_line - 1,
                compression=None,
                sep=r"\s+" if form.delimiter == " " else form.delimiter,
                header=None,
                names=range(form.width),
                index_col=False,
                decimal=form.mark or "\a",  # with no mark, a fraction stays text
                skipinitialspace=form.padded,
                skip_blank_lines=False,
                na_values=["?"],
            )
    except pd.errors.ParserError as error:
        if found := re.search(r"in line (\d+), saw (\d+)", str(error)):
            raise _too_long(int(found[1])) from None
        raise DataError("a quote is left open, so the rows cannot be told apart") from None
    frame.index += form.first_line
    return frame


def _texts(frame: pd.DataFrame) -> list[pd.Series]:
    return [column.astype(str) for _, column in frame.items() if column.dtype.kind == "O"]


def _mark_in_whole_table(frame: pd.DataFrame, delimiter: str) -> str | None:
    found = (texts[texts.str.contains(r"\d[.,]|[.,]\d")][:1000].items() for texts in _texts(frame))
    fields = sorted(chain.from_iterable(found))
    return decimal_mark([[text] for _, text in fields], [line for line, _ in fields], delimiter)


def _line_breaks(frame: pd.DataFrame) -> NDArray[np.int_]:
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
        return frame.loc[: frame.last_valid_index()]  # in one column, a blank line is a gap
    return frame.drop(index=empty)


def _names(header: Row | None, frame: pd.DataFrame) -> list[str]:
    if header is None:
        used = frame.notna().any()  # an empty column has no number
        return used.cumsum().astype(str).where(used, "").tolist()
    names = [" ".join(name.split()) for name in header]
    while not names[-1]:
        names.pop()
    beyond = frame.iloc[:, len(names) :].replace(r"^\s*$", np.nan, regex=True).notna()
    if beyond.any(axis=None):
        labels = frame.iloc[:, 0].dropna()
        counted = labels.tolist() == list(range(1, len(labels) + 1))
        textual = labels.is_unique and all(kind(str(label)) == "text" for label in labels[:50])
        if not ((counted or textual) and beyond.iloc[:, 0].mean() > 0.5 and len(names) > 1):
            raise _too_long(beyond.any(axis=1).idxmax())
        names.insert(0, "")  # R writes no header above its row names
    return names + [""] * (frame.shape[1] - len(names))


def _too_long(line: int) -> DataError:
    return DataError(
        f"line {line} has more fields than there are columns: quote the field that holds the "
        "separator, or give --separator"
    )
