"""The options that describe a user's data, and the error for data that cannot be read."""

from dataclasses import dataclass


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
        if self.dates not in (None, "day-first", "month-first"):
            raise DataError(f"--dates is day-first or month-first, not {self.dates!r}")
        if self.delimiter and (len(self.delimiter) != 1 or self.delimiter in '"\r\n'):
            raise DataError(f"--separator is one character, tab or space, not {self.separator!r}")
        if self.header is not None and self.header < 0:
            raise DataError("--header is a line's number, or 0 for none")

    @property
    def delimiter(self) -> str | None:
        return {"tab": "\t", "\\t": "\t", "space": " "}.get(self.separator or "", self.separator)

    @property
    def mark(self) -> str | None:
        return {"point": ".", "comma": ","}.get(self.decimal or "", self.decimal)
