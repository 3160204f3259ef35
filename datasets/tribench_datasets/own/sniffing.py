"""Reads the first and last lines of delimited text, to see where the table is and in what form."""

import csv
import re
from dataclasses import dataclass
from itertools import islice, takewhile

from tribench_datasets.own.entries import counted
from tribench_datasets.own.hints import DataError, Hints
from tribench_datasets.own.layout import Layout, Row, decimal_mark, find_layout, is_single_column

MOST_COLUMNS = 5000
HEAD_LINES, HEAD_CHARACTERS, TAIL_CHARACTERS = 200, 2**19, 2**14
PADDING = re.compile(r"(?<=[ ,;|\t]) +| +(?=[,;|\t])")
LINE = re.compile(r"[^\r\n]*(?:\r*\n|\r)|[^\r\n]+")


@dataclass
class Form:
    delimiter: str
    mark: str | None  # unknown while all the numbers are whole
    padded: bool  # allowing for spaces after a delimiter slows the parser by a third
    width: int
    names: Row | None
    first_line: int
    body: slice  # the characters of the rows of data
    remarks: list[str]


def sniff(text: str, hints: Hints) -> Form:
    head = [m[0] for m in islice(LINE.finditer(text[:HEAD_CHARACTERS]), HEAD_LINES)]
    if "\0" in text[:HEAD_CHARACTERS]:
        raise DataError("it has NUL bytes, so it is not text; save it as UTF-8 CSV or xlsx")
    if len(text) > HEAD_CHARACTERS and len(head) < HEAD_LINES:
        head.pop()  # it may be cut short
    if not (delimiter := hints.delimiter):
        delimiter = _delimiter(head)
        delimiter = ";" if is_single_column(head, delimiter, hints) else delimiter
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

    remarks = [] if layout.names else ["no header, so columns go by number"]
    skipped = sum(any(map(str.strip, row)) for row in rows[: layout.first]) - bool(layout.names)
    for count, where in ((skipped, "above"), (footer, "below")):
        if count:
            remarks.append(f"{counted(count, 'line')} {where} the table skipped")
    padded, body = f"{delimiter} " in "".join(head), slice(start, end)
    return Form(delimiter, mark, padded, width, layout.names, first_line, body, remarks)


def _end_of_table(text: str, start: int, layout: Layout, delimiter: str) -> tuple[int, int]:
    """Where the table ends in the text, and how many non-empty rows follow it."""
    tail = LINE.findall(text[max(start, len(text) - TAIL_CHARACTERS) :])[1:]
    rows, lines = _rows(tail, delimiter)
    if rows and lines[-1] < len(tail) and "".join(tail[lines[-1] - 1 :]).count('"') % 2:
        return len(text), 0  # a quote is left open; the parser reports it
    footer = list(takewhile(layout.is_note, reversed(rows)))
    below = tail[lines[-len(footer)] - 1 :] if footer else []
    return len(text) - sum(map(len, below)), sum(any(map(str.strip, row)) for row in footer)


def _delimiter(head: list[str]) -> str:
    from clevercsv import Detector

    # Spaces that only pad a field would count as columns.
    excerpt = "\n".join(PADDING.sub("", line.strip(" \r\n")) for line in head[:60])
    dialect = Detector().detect(excerpt, delimiters=list(",;\t| "))
    return dialect.delimiter if dialect and dialect.delimiter else ";"


def _rows(lines: list[str], delimiter: str) -> tuple[list[Row], list[int]]:
    """The fields of each row, and the number of the line on which it begins."""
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
