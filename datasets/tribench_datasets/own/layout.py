"""Finds the table among the first and last rows of a file."""

import re
from collections import Counter
from dataclasses import dataclass

from tribench_datasets.own.entries import folded, kind, number
from tribench_datasets.own.hints import DataError, Hints

Row = list[str]
MARKED_NUMBER = re.compile(r"\W*\d[\d.,]*\W*")  # 12* is a faulty value, not a footnote
YEAR = re.compile(r"\s*(19|20)\d\d\s*")


@dataclass
class Layout:
    names: Row | None
    first: int  # the index of the first row of data
    typed: list[int]  # the columns that hold numbers or dates
    filled: int  # the fields in a usual row

    def is_note(self, row: Row) -> bool:
        """Whether a row at the end of the file is a footnote or blank, rather than data."""
        words = [field.strip() for field in row if field.strip()]
        if not words:
            return True
        kinds = [kind(row[i]) for i in self.typed if i < len(row)]
        if kind(words[0]) != "text" or MARKED_NUMBER.fullmatch(words[0]):
            return False
        return not {"number", "date", "missing"} & {*kinds} or (
            kinds[0] == "text" and len(words) < self.filled
        )


def find_layout(rows: list[Row], lines: list[int], hints: Hints) -> Layout:
    kinds = [[kind(field) for field in row] for row in rows]
    with_values = [row for row in kinds if {"number", "date"} & {*row}]
    if not with_values:
        raise DataError("no numbers were found; if the columns run together, give --separator")
    usual = with_values[len(with_values) // 3 :]  # skip any titles
    filled = Counter(len(row) - row.count("empty") for row in usual).most_common(1)[0][0]
    typed = []
    for i in range(max(map(len, usual))):
        counts = Counter(row[i] for row in usual if i < len(row))
        if counts["number"] + counts["date"] > counts["text"]:
            typed.append(i)

    def of_typed(index: int) -> list[str]:
        return [kinds[index][i] for i in typed if i < len(kinds[index])]

    def is_wide(index: int) -> bool:
        return 2 * (len(kinds[index]) - kinds[index].count("empty")) >= filled

    if hints.header:
        if hints.header not in lines or not "".join(rows[lines.index(hints.header)]).strip():
            raise DataError(f"--header {hints.header}: the names are not on that line")
        header = lines.index(hints.header)
        return Layout(rows[header], header + 1, typed, filled)

    numeric = [i for i in range(len(rows)) if is_wide(i) and {"number", "date"} & {*of_typed(i)}]
    clean = next((i for i in numeric if "text" not in of_typed(i)), numeric[0] if numeric else None)
    if clean is None:
        raise DataError("no rows of numbers were found; check --separator")
    above = [i for i in range(clean) if is_wide(i) and "text" in of_typed(i)]
    named = [i for i in above if hints.target and folded(hints.target) in map(folded, rows[i])]
    text_only = [i for i in above if not {"number", "date"} & {*of_typed(i)}]
    # The header is the row with most text; on a tie, the lower one, as titles come first.
    headers = named or sorted(text_only, key=lambda i: kinds[i].count("text"))
    if hints.header is None and headers:
        first = min(
            i for i in range(headers[-1] + 1, clean + 1) if i not in text_only
        )  # skip units
        return Layout(rows[headers[-1]], first, typed, filled)

    first = numeric[0]
    fields = [field.strip() for field in rows[first] if field.strip()]
    counting = len(fields) > 1 and fields == [str(i) for i in range(len(fields))]
    top = rows[first : first + 2]
    years = [all(YEAR.fullmatch(row[i]) for i in typed if i < len(row)) for row in top]
    yearly = len(typed) > 1 and years == [True, False]
    if hints.header is None and (first != clean or counting or yearly):
        line = lines[first]
        raise DataError(
            f"line {line} could be names or data ({', '.join(fields[:6])}): "
            f"give --header {line} if it is names, or --header 0"
        )
    return Layout(None, first, typed, filled)


def is_single_column(lines: list[str], delimiter: str, hints: Hints) -> bool:
    """Whether the delimiter is really part of one column: "Units sold", "1 200", "12,5"."""
    lines = [line.strip(" \r\n") for line in lines]
    numbers = [line for line in lines if kind(line) == "number"]
    if 2 * len(numbers) <= len(lines) - lines.count(""):
        return False
    split = [line for line in numbers if delimiter in line]
    named = hints.target and folded(hints.target) in map(folded, {*lines} - {*numbers})
    if named or not split or delimiter == hints.mark:
        return True
    if delimiter == " " and len(split) < len(numbers):
        raise DataError(
            f"line {lines.index(split[0]) + 1}: {split[0]!r} could be one number or several; "
            "give --separator space, or --separator tab for a single column"
        )
    return False


def decimal_mark(rows: list[Row], lines: list[int], delimiter: str) -> str | None:
    """The decimal mark that most numbers use. 1.234 and 1,234 fit both, so they do not count."""
    votes: Counter[str] = Counter()
    ambiguous: dict[str, tuple[int, str]] = {}
    for line, row in zip(lines, rows, strict=True):
        if votes.total() > 200:
            break
        for field in (field for field in row if "." in field or "," in field):
            readings = {mark: value for mark in ".," if (value := number(field, mark)) is not None}
            if len(readings) == 1:
                votes.update(readings.keys())
            elif readings:
                ambiguous.setdefault("," if "," in field else ".", (line, field.strip()))
    if votes:
        return votes.most_common(1)[0][0]
    if found := ambiguous.get(",") or (ambiguous.get(".") if delimiter == ";" else None):
        raise DataError(
            f"line {found[0]}: {found[1]!r} could have a decimal mark or a thousands separator; "
            "give --decimal point or --decimal comma"
        )
    return "." if ambiguous else None
