"""A table as plain text, which the terminal and each format then render in their own way."""

from dataclasses import dataclass, field

from tribench.reports import wording
from tribench.results.records import STOCK_SINCE, CellResult, Results
from tribench.terms import Verdict


@dataclass
class Entry:
    text: str
    strong: bool = False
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
    workloads: list[str] = field(default_factory=list)  # what each is, for a table shown alone


def signed(table: Table, results: Results, cells: list[CellResult]) -> Table:
    """With all that it needs to be published: its hardware, versions and command."""
    table.notes += [f"{line}." for line in wording.setup(results, cells)]
    if results.kind == "run" and results.format < STOCK_SINCE:
        table.notes += ["In this file's format, eager and compiled had tribench's tuning too."]
    table.notes += results.readings + results.warnings
    table.command, table.workloads = results.command, wording.definitions(results, cells)
    return table
