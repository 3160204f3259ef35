"""From delimited text to a raw table: `survey` says where its rows are, and pandas parses them."""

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

from tribench_datasets.own.cells import kind
from tribench_datasets.own.hints import DataError, Hints
from tribench_datasets.own.layout import Row, decimal_mark
from tribench_datasets.own.raw import Raw
from tribench_datasets.own.survey import Survey, survey_of

PIECE = 2**16  # characters
ENCODINGS = ["utf-8", "windows-1252", "latin-1"]  # in this order, unless there is a byte-order mark
# pandas miscounts lines that it skips if a title has a quote, or a line ends in a bare \r.
SKIPPABLE = re.compile(r'(?:[^\r\n"]+\r?\n)*(?:[^\r\n]+\r?\n)?')


def read(source: Path | str, hints: Hints) -> Raw:
    """A file, or the text itself."""
    text, encoding = _decoded(source) if isinstance(source, Path) else (source, None)
    survey = survey_of(text, hints)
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
