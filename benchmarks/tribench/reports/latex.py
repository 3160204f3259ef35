"""Tables as LaTeX: a whole document, or floats for a paper."""

import unicodedata

from tribench.reports.answers import answers
from tribench.reports.formats import Files, tables_of
from tribench.reports.table import Entry, Table
from tribench.reports.wording import Slugs

PREAMBLE = r"""\documentclass{article}
\usepackage[T1]{fontenc}
\usepackage[utf8]{inputenc}
\usepackage[margin=20mm]{geometry}
\usepackage{array,booktabs,longtable}
\setlength{\parindent}{0pt}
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


def document(files: Files) -> str:
    parts = [PREAMBLE]
    for name, results in files.items():
        parts += [rf"\section*{{{_latex(name)}}}"]
        parts += [rf"\textbf{{{_latex(q)}}} {_latex(a)}" for q, a in answers(results).items()]
        for table in tables_of(results):
            kind = "longtable" if len(table.rows) > 30 else "tabular"  # that needs two passes
            parts += [
                rf"\subsection*{{{_latex(table.title)}}}",
                _tabular(table, kind),
                _notes(table),
            ]
    return "\n\n".join([*parts, r"\end{document}"]) + "\n"


def fragment(files: Files) -> str:
    """Each table fits the width of its column, and says what its workloads are."""
    parts, labels = [r"% Needs \usepackage{array,booktabs}."], Slugs()
    for table in (table for results in files.values() for table in tables_of(results)):
        lines = [
            r"\begin{table}[htbp]",
            rf"\caption{{{_latex(table.title)}}}",
            rf"\label{{tab:{labels.new(table.title)}}}",
            r"\footnotesize\raggedright\setlength{\tabcolsep}{3pt}",
            _tabular(table, "tabular"),
            rf"{{\scriptsize {_latex(' '.join(table.workloads))} {_notes(table)}\par}}",
            r"\end{table}",
        ]
        parts.append("\n".join(lines))
    return "\n\n".join(parts) + "\n"


def _tabular(table: Table, kind: str) -> str:
    def entry(each: Entry) -> str:
        text = _latex(each.in_one_line)
        return rf"\textbf{{{text}}}" if each.strong else text

    def column(number: int) -> str:
        """The names get a little more, and text wraps within its share."""
        share = (1.25 if number == 0 else 1) / (len(table.columns) + 0.26)
        side = "raggedright" if number < table.text_columns else "raggedleft"
        return rf">{{\{side}\arraybackslash}}p{{\dimexpr {share:.3f}\linewidth-2\tabcolsep}}"

    lines = [
        rf"\begin{{{kind}}}{{{''.join(map(column, range(len(table.columns))))}}}",
        r"\toprule",
        " & ".join(map(_latex, table.columns)) + r" \\",
        r"\midrule",
        *(" & ".join(map(entry, row)) + r" \\" for row in table.rows),
        r"\bottomrule",
        rf"\end{{{kind}}}\par\smallskip",
    ]
    return "\n".join(lines)


def _notes(table: Table) -> str:
    return rf"{_latex(' '.join(table.notes))} Reproduce with \texttt{{{_latex(table.command)}}}."


def _latex(text: str) -> str:
    def letter(sign: str) -> str:
        if " " <= sign <= "~" or "À" <= sign <= "ÿ" or sign in "°²³£€ČčŁłŘřŠšŽžĆćŃńŚśŹźŻżĞğŞşİı":
            return sign
        # pdfLaTeX stops at a letter that its fonts lack.
        return (
            rf"\textlangle{{}}{unicodedata.name(sign, f'U+{ord(sign):04X}').lower()}\textrangle{{}}"
        )

    return "".join(LATEX.get(sign) or letter(sign) for sign in " ".join(text.split()))
