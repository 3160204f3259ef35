"""Implementations aligned definition by definition."""

import ast
import html
import re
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
BREAK = re.compile(r"[ (\[{,/]|\.(?=[^\W\d])")  # a line may break after one of these

Sources = Mapping[str, str]


@dataclass
class _Code:
    """For a terminal. A long line goes on beneath its own indentation, and only between names."""

    code: str

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        coloured = Syntax("", "python", theme="ansi_light").highlight(self.code)
        for line in coloured.split():
            indent = len(line.plain) - len(line.plain.lstrip())
            hanging = min(indent + 4, options.max_width // 3)
            while len(line) > options.max_width:
                breaks = [found.end() for found in BREAK.finditer(line.plain[: options.max_width])]
                end = max(
                    (at for at in breaks if at > max(indent, hanging)), default=options.max_width
                )
                yield line[:end]
                line, indent = Text(" " * hanging) + line[end:], hanging
            yield line


@dataclass
class Listing:
    labels: list[str]
    rows: dict[str, list[str]] = field(repr=False)  # by title: the code in each column, or ""

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        for title, pieces in self.rows.items():
            yield Rule(Text(title, "bold"), align="left")
            code = [_Code(piece) for piece in pieces]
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


def in_rows(sources: list[str]) -> list[dict[int, str]]:
    """Whole files in order, each cut into numbered rows so that like definitions line up."""
    files = [[(TITLES.get(name, name), code) for name, code in _definitions(s)] for s in sources]
    titles = list(
        dict.fromkeys(title for each in sorted(files, key=len)[::-1] for title, _ in each)
    )
    columns = []
    for definitions in files:
        rows: dict[int, str] = {}
        for title, code in definitions:
            row = max(titles.index(title), *rows, 0)  # never above what came before it
            rows[row] = f"{rows[row]}\n{code}" if row in rows else code
        columns.append(rows)
    return columns


def solvers(own: str, sources: Sources) -> list[str]:
    """The paths of those that this task file imports."""
    package = own.partition("/")[0]
    return [
        f"{package}/{name}.py" for name in SOLVERS if f"{package}.{name} import" in sources[own]
    ]


def highlighted(code: str, inline: bool = False) -> str:
    if not inline:  # a long line wraps beneath its own indentation
        marked = highlight(code, PythonLexer(), HtmlFormatter(nowrap=True))
        lines = re.sub(r"(?<=[(\[.]</span>)", "<wbr>", marked).rstrip("\n").split("\n")
        plain = code.strip("\n").split("\n")
        depths = (len(line) - len(line.lstrip()) + 4 for line in plain)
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
    for path in solvers(own, sources):
        column[f"The solver that auto runs: {path.partition('/')[2]}"] = sources[path].strip()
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
