"""`tribench report`: from results files, and nothing else, to tables, plots or a page."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from tribench.errors import InputError, require_choice
from tribench.reports import formats, wording
from tribench.reports.formats import Files
from tribench.results.storage import load
from tribench.results.summary import contests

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
            print(_text(files, kind), end="")
            return []
        _require_free([out], paths, overwrite)
        out.write_text(_text(files, kind), "utf-8", newline="\n")
        return [out]

    from tribench.reports.style import save  # Matplotlib is slow to import

    if out is None:
        raise InputError(f"--format {kind} needs --out FOLDER")
    figures = {out / f"{wording.file_name(name)}.{kind}": each for name, each in _figures(files)}
    _require_free(list(figures), paths, overwrite)
    for path, figure in figures.items():
        save(figure, path, kind)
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
        in_sweeps = {cell.contest for _, along in swept for cell in along}
        alone = [cells for cells in contests(results.cells) if cells[0].contest not in in_sweeps]
        if 1 < len(alone) <= MOST_PANELS and any(cell.rounds for cell in results.cells):
            yield f"{file} overview", plots.step_times(alone)
        for cells in alone:
            for name, plot in plots.contest_plots(cells).items():
                yield f"{file} {wording.heading(cells[0])} {name}", plot


def _require_free(targets: list[Path], inputs: list[Path], overwrite: bool) -> None:
    for target in targets:
        if target.is_dir() or (target.exists() and any(map(target.samefile, inputs))):
            raise InputError(f"{target} is a folder or a results file; choose another --out")
        if target.exists() and not overwrite:
            raise InputError(f"{target} exists; add --overwrite to replace it")
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"cannot write {target}: {error.strerror}") from None
