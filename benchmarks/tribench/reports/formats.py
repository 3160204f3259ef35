"""Tables as Markdown, LaTeX and CSV. Each format escapes all text, whoever wrote it."""

import re
import unicodedata
from collections.abc import Iterator

from tribench.options import written
from tribench.reports import wording
from tribench.reports.findings import findings
from tribench.reports.table import Entry, Table
from tribench.reports.tables import headlines, workload_tables
from tribench.results.records import Results
from tribench.results.summary import by_workload

Files = dict[str, Results]  # by name


def tables_of(results: Results) -> Iterator[Table]:
    yield from headlines(results)
    for cells in by_workload(results.cells):
        yield from workload_tables(results, cells)


def markdown(files: Files) -> str:
    parts = []
    for name, results in files.items():
        parts += [f"# {_markdown(name)}", _markdown(" ".join(findings(results)))]
        for table in tables_of(results):
            parts += [f"## {_markdown(table.title)}", markdown_table(table)]
    return "\n\n".join(parts) + "\n"


def markdown_table(table: Table) -> str:
    def entry(each: Entry) -> str:
        text = f"**{_markdown(each.in_one_line)}**" if each.strong else _markdown(each.in_one_line)
        return text + " | –" * (each.span - 1)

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


PREAMBLE = r"""\documentclass{article}
\usepackage[T1]{fontenc}
\usepackage[utf8]{inputenc}
\usepackage[landscape,margin=12mm]{geometry}
\usepackage{array,booktabs,longtable}
\setlength{\parindent}{0pt}
\setlength{\tabcolsep}{4pt}
\begin{document}
\footnotesize\raggedright"""
LATEX = {
    **{sign: "\\" + sign for sign in "&%$#_{}"},
    **{sign: "{" + sign + "}" for sign in "[]*`"},  # after \\ they would be read as its options
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "-": "-{}",  # two would become a dash
    "'": r"\textquotesingle{}",
    "µ": r"\textmu{}",
    "×": r"\texttimes{}",
    "±": r"\textpm{}",
    "–": "--",
    "†": r"\dag{}",
    "‡": r"\ddag{}",
    "“": "``",
    "”": "''",
}


def latex(files: Files) -> str:
    parts = [PREAMBLE]
    for name, results in files.items():
        parts += [rf"\section*{{{_latex(name)}}}", _latex(" ".join(findings(results)))]
        parts += map(_latex_table, tables_of(results))
    return "\n\n".join([*parts, r"\end{document}"]) + "\n"


def _latex_table(table: Table) -> str:
    def entry(each: Entry) -> str:
        text = (
            rf"\textbf{{{_latex(each.in_one_line)}}}" if each.strong else _latex(each.in_one_line)
        )
        if each.span > 1 or len(each.in_one_line) > 60:  # a reason, which has to wrap
            width = 110 if each.span > 1 else 60
            wrapping = rf">{{\raggedright\arraybackslash}}p{{{width}mm}}"
            return rf"\multicolumn{{{each.span}}}{{{wrapping}}}{{{text}}}"
        return text

    columns = "l" * table.text_columns + "r" * (len(table.columns) - table.text_columns)
    kind = "longtable" if len(table.rows) > 30 else "tabular"  # a longtable needs two passes
    lines = [
        rf"\subsection*{{{_latex(table.title)}}}",
        rf"\begin{{{kind}}}{{{columns}}}",
        r"\toprule",
        " & ".join(map(_latex, table.columns)) + r" \\",
        r"\midrule",
        *(" & ".join(map(entry, row)) + r" \\" for row in table.rows),
        r"\bottomrule",
        rf"\end{{{kind}}}\par\smallskip",
        rf"{_latex(' '.join(table.notes))} Reproduce with \texttt{{{_latex(table.command)}}}.",
    ]
    return "\n".join(lines)


def _latex(text: str) -> str:
    def letter(sign: str) -> str:
        if " " <= sign <= "~" or "À" <= sign <= "ÿ" or sign in "°²³£€ČčŁłŘřŠšŽžĆćŃńŚśŹźŻżĞğŞşİı":
            return sign
        # pdfLaTeX stops at a letter that its fonts lack.
        return (
            rf"\textlangle{{}}{unicodedata.name(sign, f'U+{ord(sign):04X}').lower()}\textrangle{{}}"
        )

    return "".join(LATEX.get(sign) or letter(sign) for sign in " ".join(text.split()))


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
