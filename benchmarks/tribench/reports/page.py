"""The HTML report: one file, with no script and nothing to fetch."""

import re
from dataclasses import dataclass, field, replace
from pathlib import Path
from urllib.parse import quote

from jinja2 import Environment, FileSystemLoader, Template
from markupsafe import Markup
from matplotlib.figure import Figure
from pygments.formatters import HtmlFormatter

from tribench.frameworks import REFERENCE
from tribench.reports import answers, plots, style, wording
from tribench.reports.formats import Files
from tribench.reports.headlines import headlines
from tribench.reports.listing import highlighted, in_rows, is_tuned, solvers
from tribench.reports.pictures import training_pictures
from tribench.reports.table import Table, signed
from tribench.reports.tables import workload_tables
from tribench.results.records import PEER, SHIPPED, CellResult, Lesson, Results
from tribench.results.summary import by_workload


@dataclass
class Plot:
    name: str
    address: str


@dataclass
class Block:
    """A workload or a sweep, folded until it is asked for."""

    title: str
    about: list[str]
    plots: list[Plot]
    tables: list[Table]


@dataclass
class Code:
    """One task's files, each by its path."""

    lesson: Lesson | None
    columns: dict[str, tuple[str, str]] = field(default_factory=dict)  # framework and source
    solvers: dict[str, tuple[str, str]] = field(default_factory=dict)
    reference: dict[str, str] = field(default_factory=dict)
    users: dict[str, str] = field(default_factory=dict)


def html(files: Files) -> str:
    """The first file gives the answers at the top. A workload is ranked from its first run."""
    order = (answers.UPGRADE, answers.FINISHES, answers.STEP, answers.FUSE)
    questions: dict[str, list[Table]] = {question: [] for question in order}
    blocks: list[Block] = []
    code: dict[str, Code] = {}
    tuned: dict[str, str] = {}
    seen: set[object] = set()
    for results in files.values():
        new = [
            own for own in plots.outside_sweeps(results.cells) if own[0].workload_key not in seen
        ]
        for question, table in headlines(replace(results, cells=[c for own in new for c in own])):
            questions[question].append(table)
        blocks += _blocks(results, seen)
        seen |= {cell.workload_key for cell in results.cells}
        for task in dict.fromkeys(cell.task for cell in results.cells):
            _add_code(code.setdefault(task, Code(results.lessons.get(task))), results, task)
        peers = {cell.source for cell in results.cells if cell.implementation == PEER}
        tuned = {
            p: text for p, text in results.sources.items() if is_tuned(p) or p in peers
        } | tuned

    first = next(iter(files.values()))
    overview = plots.overview(plots.outside_sweeps(first.cells))
    return _template().render(
        answers=answers.answers(first),
        overview=overview and _plot(overview, first, "Time to a trained model and time per step"),
        summary=signed(answers.summary(first), first, first.cells),
        scope=wording.scope(first.cells),
        has_more=len(files) > 1,
        dates=sorted({results.created[:10] for results in files.values()}),
        questions={question: tables for question, tables in questions.items() if tables},
        blocks=blocks,
        code=code,
        tuned=dict(sorted(tuned.items())),
    )


def _blocks(results: Results, seen: set[object]) -> list[Block]:
    def apart(cells: list[CellResult]) -> list[str]:
        if not any(cell.workload_key in seen for cell in cells):
            return []
        return ["This is a further run. Times drift between runs, so compare only within one."]

    blocks = []
    for key, along in plots.sweeps(answers.timed(results.cells)):
        title = f"{along[0].task} with several values of {key}"
        about = [wording.definitions(results, along)[0], f"The other points differ only in {key}."]
        about += ["This is a run of its own. Times drift between runs, so compare only within one."]
        points = {cell.workload_key for cell in along}
        own = (cells for cells in by_workload(results.cells) if cells[0].workload_key in points)
        tables = [table for cells in own for table in workload_tables(results, cells)]
        blocks.append(Block(title, about, [_plot(plots.sweep(key, along), results, title)], tables))
    for cells in plots.outside_sweeps(results.cells):
        has_peers = any(cell.implementation == PEER for cell in cells)
        title = wording.heading(cells[0]) + ", against the usual ways" * has_peers
        figures = plots.workload_plots(cells) | training_pictures(replace(results, cells=cells))
        drawn = [
            _plot(each, results, f"{title}: {_kind(name)} plot") for name, each in figures.items()
        ]
        about = [wording.definition(results, cells[0]), wording.tolerance(cells)]
        about += [*filter(None, [wording.reach(cells)]), *apart(cells)]
        blocks.append(Block(title, about, drawn, workload_tables(results, cells)))
    return blocks


def _kind(name: str) -> str:
    return name.rpartition("-")[2]


def _add_code(code: Code, results: Results, task: str) -> None:
    sources = results.sources
    for cell in (cell for cell in results.cells if cell.task == task and cell.source in sources):
        if cell.check.original or (cell.implementation == SHIPPED and cell.framework != REFERENCE):
            code.columns.setdefault(cell.source, (cell.framework, sources[cell.source]))
            for path in () if cell.check.original else solvers(cell.source, sources):
                code.solvers.setdefault(path, (cell.framework, sources[path]))
        elif cell.implementation not in (SHIPPED, PEER):
            code.users.setdefault(cell.source, sources[cell.source])
    path = f"tribench_numpy/{task.replace('-', '_')}.py"
    if path in sources and not code.reference:
        imported = re.findall(r"from tribench_numpy\.(\w+)", sources[path])
        paths = [path, *(f"tribench_numpy/{module}.py" for module in imported)]
        code.reference = {path: sources[path] for path in paths if path in sources}


def _plot(picture: Figure, results: Results, name: str) -> Plot:
    svg = style.rendered(style.signed(picture, results), "svg").decode()
    svg = re.sub(r'<metadata>.*?</metadata>|(?<=<g) id="[^"]*"', "", svg, flags=re.S)
    return Plot(name, _address(" ".join(svg[svg.index("<svg") :].split()), "image/svg+xml"))


def _address(text: str, kind: str = "text/x-python") -> str:
    """A link that holds the file itself."""
    return f"data:{kind};charset=utf-8,{quote(text, safe=' /=:;,()')}"


def _template() -> Template:
    templates = Environment(
        loader=FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {"python": lambda code: Markup(highlighted(code)), "address": _address}
    templates.filters["unbroken"] = lambda text: re.sub(r"(?<=\d) (?=[mµn]?s\b)", "\u00a0", text)
    templates.filters["new_id"] = wording.Slugs().new
    templates.globals |= {"in_rows": in_rows, "colours": style.COLOURS}
    for scheme, theme in {"light": "default", "dark": "github-dark"}.items():
        rules = HtmlFormatter(style=theme).get_token_style_defs("pre")
        templates.globals[scheme] = Markup("\n".join(rules))
    return templates.get_template("page.html")
