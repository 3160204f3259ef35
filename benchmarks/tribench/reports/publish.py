"""`tribench report`: from results files, and nothing else, to tables, plots or a page."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from tribench.errors import InputError, require_choice
from tribench.outputs import require_free, write_whole
from tribench.reports import formats, latex, wording
from tribench.reports.formats import Files
from tribench.results.storage import load
from tribench.results.summary import summarise

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SUFFIXES = {".md": "md", ".tex": "latex", ".csv": "csv", ".html": "html"}
PLOTS = ("svg", "pdf", "png")


def publish(paths: list[Path], kind: str | None, out: Path | None, overwrite: bool) -> list[Path]:
    """Gives the files that it wrote. Without `out`, it prints."""
    if out and not (kind or out.suffix in SUFFIXES):
        raise InputError(f"{out} does not tell the format; add --format")
    kind = kind or (SUFFIXES[out.suffix] if out else "md")
    require_choice("format", kind, [*SUFFIXES.values(), "latex-fragment", *PLOTS])
    files: Files = {}
    for path in paths:
        repeats = sum(name.partition(" (")[0] == path.stem for name in files)
        files[path.stem + f" ({repeats + 1})" * bool(repeats)] = results = load(path)
        summarise(results)  # an older file's figures were derived by older rules

    if kind not in PLOTS:
        if out is None:
            sys.stdout.buffer.write(_text(files, kind).encode())  # UTF-8 even when redirected
            return []
        require_free([out], paths, overwrite)
        write_whole(out, _text(files, kind).encode())
        return [out]

    from tribench.reports.style import rendered  # Matplotlib is slow to import

    if out is None:
        raise InputError(f"--format {kind} needs --out FOLDER")
    figures = {out / f"{wording.file_name(name)}.{kind}": each for name, each in _figures(files)}
    require_free(figures, paths, overwrite)
    for path, figure in figures.items():
        write_whole(path, rendered(figure, kind))
    return list(figures)


def _text(files: Files, kind: str) -> str:
    if kind == "html":
        from tribench.reports.page import html

        return html(files)
    writers = {"md": formats.markdown, "csv": formats.csv}
    return (writers | {"latex": latex.document, "latex-fragment": latex.fragment})[kind](files)


def _figures(files: Files) -> Iterator[tuple[str, "Figure"]]:
    from tribench.reports import plots
    from tribench.reports.pictures import training_pictures
    from tribench.reports.style import signed

    for file, results in files.items():
        figures = training_pictures(results)
        swept = list(plots.sweeps([cell for cell in results.cells if cell.rounds]))
        for number, (key, along) in enumerate(swept, 1):
            figures[f"{along[0].task} by {key} {number}"] = plots.sweep(key, along)
        alone = plots.outside_sweeps(results.cells)
        if picture := plots.overview(alone):
            figures["overview"] = picture
        for cells in alone:
            for name, plot in plots.workload_plots(cells).items():
                figures[f"{wording.heading(cells[0])} {name}"] = plot
        yield from ((f"{file} {name}", signed(each, results)) for name, each in figures.items())
