"""A table as plain text, which the terminal and each format then render in their own way."""

from dataclasses import dataclass, field

from tribench.terms import Verdict


@dataclass
class Entry:
    text: str
    strong: bool = False
    span: int = 1
    beneath: str = ""  # lesser figures, on a second line where the format has one
    verdict: Verdict | None = None  # that it states, for a format with colours

    @property
    def in_one_line(self) -> str:
        return f"{self.text}; {self.beneath}" if self.beneath else self.text


@dataclass
class Table:
    title: str
    columns: list[str]
    rows: list[list[Entry]]
    text_columns: int  # the rest hold numbers
    notes: list[str] = field(default_factory=list)
    command: str = ""
