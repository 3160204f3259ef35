"""`tribench report`: from results files, and nothing else, to tables, plots or a page."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from tribench.errors import InputError, require_choice
from tribench.outputs import require_free, write_whole
from tribench.reports import formats, wording
from tribench.reports.formats import Files
from tribench.results.storage import load
from tribench.results.summary import by_workload

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SUFFIXES = {".md": "md", ".tex": "latex", ".csv": "csv", ".html": "html"}
PLOTS = ("svg", "pdf", "png")
MOST_PANELS = 12


def publish(paths: list[Path], kind: str | None, out: Path | None, overwrite: bool) -> list[Path]:
    """Gives the files that it wrote. Without `out`, it prints."""
    if out and not (kind or out.suffix in SUFFIXES):
        raise InputError(f"{out} does not tell the format; add --format")
    kind = kind or (SUFFIXES[out.suffix] if out else "md")
    require_choice("format", kind, [*SUFFIXES.values(), *PLOTS])
    files: Files = {}
    for path in paths:
        repeats = sum(name.partition(" (")[0] == path.stem for name in files)
        files[path.stem + f" ({repeats + 1})" * bool(repeats)] = load(path)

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
    return {"md": formats.markdown, "latex": formats.latex, "csv": formats.csv}[kind](files)


def _figures(files: Files) -> Iterator[tuple[str, "Figure"]]:
    from tribench.reports import plots
    from tribench.reports.pictures import training_pictures

    for file, results in files.items():
        for name, picture in training_pictures(results).items():
            yield f"{file} {name}", picture
        swept = list(plots.sweeps([cell for cell in results.cells if cell.rounds]))
        for number, (key, along) in enumerate(swept, 1):
            yield f"{file} {along[0].task} by {key} {number}", plots.sweep(key, along)
        in_sweeps = {cell.workload_key for _, along in swept for cell in along}
        alone = [
            cells for cells in by_workload(results.cells) if cells[0].workload_key not in in_sweeps
        ]
        if 1 < len(alone) <= MOST_PANELS and any(cell.rounds for cell in results.cells):
            yield f"{file} overview", plots.step_times(alone)
        for cells in alone:
            for name, plot in plots.workload_plots(cells).items():
                yield f"{file} {wording.heading(cells[0])} {name}", plot
