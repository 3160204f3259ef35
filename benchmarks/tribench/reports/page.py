"""The HTML report: one file, with no script and nothing to fetch."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from jinja2 import Environment, FileSystemLoader
from markupsafe import Markup, escape
from matplotlib.figure import Figure
from pygments.formatters import HtmlFormatter

from tribench.frameworks import REFERENCE
from tribench.reports import plots, style, wording
from tribench.reports.findings import findings
from tribench.reports.formats import Files
from tribench.reports.listing import Listing, align, highlighted, is_tuned
from tribench.reports.pictures import training_pictures
from tribench.reports.table import Table
from tribench.reports.tables import headlines, workload_tables
from tribench.results.records import PEER, SHIPPED, Lesson, Results
from tribench.results.summary import by_workload


@dataclass
class Block:
    """Plots, and the tables behind them."""

    title: str
    plots: list[Markup]
    tables: list[Table]
    folded: bool = False


@dataclass
class Section:
    lesson: Lesson | None
    blocks: list[Block] = field(default_factory=list)
    columns: dict[str, tuple[str, dict[str, str]]] = field(default_factory=dict)
    origins: dict[str, None] = field(default_factory=dict)  # the files that the code is from
    reference: dict[str, str] = field(default_factory=dict)
    users: dict[str, str] = field(default_factory=dict)

    @property
    def listing(self) -> Listing:
        return align(self.columns)


def html(files: Files) -> str:
    sections: dict[str, Section] = {}
    tuned: dict[str, str] = {}
    for name, results in files.items():
        for task in dict.fromkeys(cell.task for cell in results.cells):
            section = sections.setdefault(task, Section(results.lessons.get(task)))
            section.blocks += _blocks(name, results, task)
            _add_code(section, name, results, task)
        peers = {cell.source for cell in results.cells if cell.implementation == PEER}
        tuned = {
            p: code for p, code in results.sources.items() if is_tuned(p) or p in peers
        } | tuned

    templates = Environment(
        loader=FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters["python"] = lambda code: Markup(highlighted(code))
    return templates.get_template("page.html").render(
        summaries={name: (findings(each), headlines(each), each) for name, each in files.items()},
        sections=sections,
        reference=wording.reference([cell for each in files.values() for cell in each.cells]),
        tuned=dict(sorted(tuned.items())),
        colours=style.COLOURS,
        light=Markup(_code_colours("default")),
        dark=Markup(_code_colours("github-dark")),
    )


def _blocks(name: str, results: Results, task: str) -> list[Block]:
    own = [cells for cells in by_workload(results.cells) if cells[0].task == task]
    timed = [cell for cells in own for cell in cells if results.kind == "run"]
    swept = [(key, along) for key, along in plots.sweeps(timed) if any(c.rounds for c in along)]
    if swept:
        drawn = [_inline(plots.sweep(key, along)) for key, along in swept]
        return [Block(name, drawn, [t for c in own for t in workload_tables(results, c)], True)]
    if results.kind == "train":
        drawn = [_inline(picture) for picture in training_pictures(results, task).values()]
        return [Block(name, drawn, [t for c in own for t in workload_tables(results, c)])]
    return [
        Block(name, [*map(_inline, plots.workload_plots(c).values())], workload_tables(results, c))
        for c in own
    ]


def _add_code(section: Section, name: str, results: Results, task: str) -> None:
    sources = results.sources
    for cell in (cell for cell in results.cells if cell.task == task and cell.source in sources):
        if cell.check.original:
            section.columns.setdefault(cell.label, (cell.source, sources))
        elif cell.implementation not in (SHIPPED, PEER):
            section.users[f"{cell.source}, from {name}"] = sources[cell.source]
        elif cell.implementation == SHIPPED and cell.framework not in {*section.columns, REFERENCE}:
            section.columns[cell.framework] = cell.source, sources
            section.origins[name] = None
    path = f"tribench_numpy/{task.replace('-', '_')}.py"
    if path in sources and not section.reference:
        imported = re.findall(r"from tribench_numpy\.(\w+)", sources[path])
        paths = [path, *(f"tribench_numpy/{module}.py" for module in imported)]
        section.reference = {path: sources[path] for path in paths if path in sources}


def _inline(picture: Figure) -> Markup:
    svg = style.rendered(picture, "svg", transparent=True).decode()
    svg = svg[svg.index("<svg") :].replace(style.INK, "currentColor")
    svg = re.sub(
        r'<metadata>.*?</metadata>|<style.*?</style>|(?<=<g) id="[^"]*"', "", svg, flags=re.S
    )
    name = escape(picture.get_suptitle())
    return Markup(
        svg.replace("<svg", f'<svg role="img" fill="currentColor" aria-label="{name}"', 1)
    )


def _code_colours(theme: str) -> str:
    return "\n".join(HtmlFormatter(style=theme).get_token_style_defs("pre"))
