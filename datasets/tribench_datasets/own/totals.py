"""Finds rows of totals, means and the like at the end of a table, by checking their numbers."""

import math
import re

import pandas as pd

from tribench_datasets.own.entries import kind
from tribench_datasets.own.raw import Raw

# Each group is named after the pandas method that computes it.
LABEL = re.compile(
    r"(?:(?P<sum>(?:grand )?totals?|sum|summe|gesamt|all|overall)|(?P<mean>mean|average|avg)"
    r"|(?P<median>median)|(?P<min>min|minimum)|(?P<max>max|maximum)"
    r"|(?P<count>count)|(?P<std>sd|std|st\.? ?dev))\b\W*",
    re.IGNORECASE,
)
MOST_ROWS = 8


def summary_rows(raw: Raw, numeric: list[pd.Series]) -> int:
    """How many of the last rows summarise those above them. Adds a remark for the account."""
    rows = [list(map(str, row)) for row in raw.frame.tail(MOST_ROWS).to_numpy()]
    for count in range(min(MOST_ROWS, len(raw.frame) - 2), 0, -1):
        if all(_summarises(rows[i], i, count, raw.frame, numeric) for i in range(-count, 0)):
            raw.remarks.append(f"totals from line {raw.frame.index[-count]} on skipped")
            return count
    if LABEL.fullmatch(label := _label(rows[-1])) and label not in map(_label, rows[:-1]):
        raw.remarks.append(f"the last row, {label!r}, is kept, as its numbers are no summary")
    return 0


def _label(row: list[str]) -> str:
    return next((entry.strip() for entry in row if kind(entry) == "text"), "")


def _summarises(
    row: list[str], index: int, count: int, frame: pd.DataFrame, numeric: list[pd.Series]
) -> bool:
    pairs = [(v.iloc[index], v.iloc[:-count]) for v in numeric if pd.notna(v.iloc[index])]
    if not pairs or "date" in map(kind, row):
        return False
    if not (found := LABEL.match(label := _label(row))):
        # Without a label, few values or signed ones might add up by chance.
        adds_up = all(math.isclose(value, above.sum(), rel_tol=1e-12) for value, above in pairs)
        return adds_up and any(above.min() >= 0 and (above > 0).sum() > 3 for _, above in pairs)
    if frame.iloc[:-count].tail(1000).eq(label).any(axis=None):  # a grade named Average
        return False

    def matches(value: float, above: pd.Series) -> bool:
        exact = above.agg(found.lastgroup)
        rounded = found[0] == label and value in (round(exact, digits) for digits in range(4))
        return rounded or math.isclose(value, exact, rel_tol=0.002)

    if found.lastgroup == "sum":  # one sum is enough: a row of totals may also hold rates
        return any(matches(value, above) and (above.abs() > 0).sum() > 1 for value, above in pairs)
    return all(matches(*pair) for pair in pairs)
