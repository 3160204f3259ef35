"""The options that describe a user's data, and the error for data that cannot be read."""

from dataclasses import dataclass
from string import punctuation

DELIMITERS = set(punctuation + " \t\x01\x1f") - {'"'}  # databases also export \x01 and \x1f


class DataError(ValueError):
    """Names the cause and, where there is one, the line and the option that settles it."""


@dataclass(frozen=True)
class Hints:
    target: str | None = None
    features: tuple[str, ...] = ()
    missing: tuple[str, ...] = ()
    separator: str | None = None
    decimal: str | None = None
    header: int | None = None
    dates: str | None = None
    sheet: str | None = None

    def __post_init__(self) -> None:
        if self.decimal not in (None, "point", "comma", ".", ","):
            raise DataError(f"--decimal is point or comma, not {self.decimal!r}")
        if self.dates not in (None, "day-first", "month-first", "ignore"):
            raise DataError(f"--dates is day-first, month-first or ignore, not {self.dates!r}")
        if self.delimiter is not None and self.delimiter not in DELIMITERS:
            raise DataError(f"--separator is tab, space or an ASCII sign, not {self.separator!r}")
        if self.header is not None and not (isinstance(self.header, int) and self.header >= 0):
            raise DataError(f"--header is a line's number, or 0 for none, not {self.header!r}")

    @property
    def delimiter(self) -> str | None:
        return {"tab": "\t", "\\t": "\t", "space": " "}.get(self.separator or "", self.separator)

    @property
    def mark(self) -> str | None:
        return {"point": ".", "comma": ","}.get(self.decimal or "", self.decimal)
