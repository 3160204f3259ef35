"""Implementations aligned definition by definition."""

import ast
import html
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import PythonLexer
from rich.console import Console, ConsoleOptions, RenderResult
from rich.rule import Rule
from rich.syntax import Syntax
from rich.table import Column, Table
from rich.text import Text

TITLES = {
    "": "Imports and constants",
    "Model": "Model",
    "predict": "Model",
    "time_loop": "Model",
    "loss": "Loss",
    "optimizer": "Optimiser",
    "train_step": "Training step",
    "compiled": "Compiling",
    "batches": "Batches",
    "fit": "Training loop",
    "main": "Running it",
    "weights": "Weights by name",
    "__main__": "Starting it",
}
SOLVERS = ("careful_solver", "exact_solver")  # that `auto` comes from
NARROWEST_COLUMN = 50

Sources = Mapping[str, str]


@dataclass
class Listing:
    labels: list[str]
    rows: dict[str, list[str]] = field(repr=False)  # by title: the code in each column, or ""

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        for title, pieces in self.rows.items():
            yield Rule(Text(title, "bold"), align="left")
            code = [Syntax(piece, "python", theme="ansi_light", word_wrap=True) for piece in pieces]
            if options.max_width >= NARROWEST_COLUMN * len(self.labels):
                columns = (Column(label, ratio=1, header_style="cyan") for label in self.labels)
                table = Table(*columns, box=None, expand=True, pad_edge=False)
                table.add_row(*code)
                yield from (table, "")
            else:
                for label, piece in zip(self.labels, code, strict=True):
                    yield from (Text(label, "cyan"), piece, "") if piece.code else ()

    def _repr_html_(self) -> str:
        """For a notebook, which allows no style sheet."""
        cell = '<td style="text-align:left;vertical-align:top">{}</td>'
        rows = ["".join(f'<th style="text-align:left">{html.escape(x)}</th>' for x in self.labels)]
        for pieces in self.rows.values():
            rows.append("".join(cell.format(highlighted(piece, inline=True)) for piece in pieces))
        body = "".join(f"<tr>{row}</tr>" for row in rows)
        return f'<table style="table-layout:fixed;width:100%">{body}</table>'


def align(columns: Mapping[str, tuple[str, Sources]]) -> Listing:
    """Each column is a task file's name, and the sources of its package."""
    found = [_column(*column) for column in columns.values()]
    titles = dict.fromkeys(title for column in found for title in column)
    return Listing(list(columns), {title: [c.get(title, "") for c in found] for title in titles})


def highlighted(code: str, inline: bool = False) -> str:
    if not inline:  # a long line wraps beneath its own indentation
        lines = highlight(code, PythonLexer(), HtmlFormatter(nowrap=True)).rstrip("\n").split("\n")
        plain = code.strip("\n").split("\n")
        depths = (len(line) - len(line.lstrip()) + 8 for line in plain)
        return "".join(
            f'<span class="line" style="--in:{depth}ch">{line}\n</span>'
            for depth, line in zip(depths, lines, strict=False)
        )
    styles = "white-space:pre-wrap;font-size:12px;color:#000;background:#f8f8f8"
    return highlight(code, PythonLexer(), HtmlFormatter(noclasses=True, prestyles=styles))


def is_tuned(path: str) -> bool:
    return "tuned" in path.split("/")[:-1]


def _column(own: str, sources: Sources) -> dict[str, str]:
    """The whole task file, and then the solver that it imports, if any."""
    column: dict[str, str] = {}
    for name, code in _definitions(sources[own]):
        title = TITLES.get(name, name)
        column[title] = f"{column[title]}\n{code}" if title in column else code.strip("\n")
    package = own.partition("/")[0]
    for solver in (name for name in SOLVERS if f"{package}.{name} import" in sources[own]):
        column[f"The solver that auto runs: {solver}.py"] = sources[
            f"{package}/{solver}.py"
        ].strip()
    return column


def _definitions(source: str) -> Iterator[tuple[str, str]]:
    """Functions and classes by name, and all else under "". Comments go with what follows them."""
    lines, end = source.splitlines(), 0
    for node in ast.parse(source).body:
        start, end = end, node.end_lineno or end
        code = "\n".join(lines[start:end])
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            yield node.name, code
        elif isinstance(node, ast.If):
            yield "__main__", code
        elif isinstance(node, ast.AnnAssign | ast.Assign) and "METHODS" in code:
            yield "METHODS", code
        else:
            yield "", code
