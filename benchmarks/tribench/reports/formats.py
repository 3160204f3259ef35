"""Tables as Markdown and CSV. Each format escapes all text, whoever wrote it."""

import re
from collections.abc import Iterator

from tribench.options import written
from tribench.reports import wording
from tribench.reports.answers import answers
from tribench.reports.headlines import headlines
from tribench.reports.table import Entry, Table
from tribench.reports.tables import workload_tables
from tribench.results.records import Results
from tribench.results.summary import by_workload

Files = dict[str, Results]  # by name


def tables_of(results: Results) -> Iterator[Table]:
    yield from (table for _, table in headlines(results))
    for cells in by_workload(results.cells):
        yield from workload_tables(results, cells)


def markdown(files: Files) -> str:
    parts = []
    for name, results in files.items():
        parts += [f"# {_markdown(name)}", markdown_answers(results)]
        parts += [f"- {_markdown(line)}" for line in wording.definitions(results, results.cells)]
        for table in tables_of(results):
            parts += [f"## {_markdown(table.title)}", markdown_table(table)]
    return "\n\n".join(parts) + "\n"


def markdown_answers(results: Results) -> str:
    return "\n".join(f"- **{q}** {_markdown(answer)}" for q, answer in answers(results).items())


def markdown_table(table: Table) -> str:
    def entry(each: Entry) -> str:
        return f"**{_markdown(each.in_one_line)}**" if each.strong else _markdown(each.in_one_line)

    rule = ["---" if i < table.text_columns else "---:" for i in range(len(table.columns))]
    rows = [map(_markdown, table.columns), rule, *(map(entry, row) for row in table.rows)]
    command = " ".join(table.command.splitlines())
    fence = "`" * (1 + max(map(len, re.findall("`+", command)), default=0))
    notes = f"{_markdown(' '.join(table.notes))} Reproduce with {fence} {command} {fence}."
    if fence == "`":
        notes = notes.replace(f"` {command} `", f"`{command}`")
    return "\n".join(f"| {' | '.join(row)} |" for row in rows) + f"\n\n{notes}"


def _markdown(text: str) -> str:
    text = re.sub(r"([\\`*_\[\]|~$#!])", r"\\\1", " ".join(text.split()))
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def csv(files: Files) -> str:
    """Tidy: a row for each cell, and numbers in seconds."""
    import pandas as pd

    frames = []
    for name, results in files.items():
        setups = ["; ".join(wording.setup(results, [cell])) for cell in results.cells]
        frames.append(results.to_frame().assign(file=name, setup=setups, command=results.command))
    return pd.concat(frames).map(not_a_formula).to_csv(index=False, lineterminator="\n")


def not_a_formula(value: object) -> object:
    if isinstance(value, list):
        return written(value)
    risky = isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{value}" if risky else value
