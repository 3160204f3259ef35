"""One look for every plot."""

import io
import textwrap
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from tribench.reports import wording
from tribench.results.records import PEER, SHIPPED, CellResult, Results

# From Okabe and Ito's palette, which colour-blind readers can tell apart.
COLOURS = {"torch": "#D55E00", "tensorflow": "#56B4E9", "jax": "#009E73", "numpy": "#E69F00"}
OTHER, GRID = "#CC79A7", "#88888830"
INK = "#000000"
MARKERS = {"eager": "o", "compiled": "s", "fused": "D"}
DASHES = {"eager": ":", "compiled": "--", "fused": "-"}


def figure(
    title: str, size: tuple[float, float], rows: int = 1, columns: int = 1
) -> tuple[Figure, list[Axes]]:
    picture = Figure(figsize=size, dpi=130, layout="constrained")
    picture.suptitle(literal(title), fontsize=11, wrap=True)
    panels = picture.subplots(rows, columns, sharex=rows > 1, sharey=columns > 1, squeeze=False)
    for axes in panels.flat:
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(color=GRID, linewidth=0.6)
        axes.set_axisbelow(True)
    return picture, list(panels.flat)


def colour(cell: CellResult) -> str:
    """A framework's own; a file given to --impl and a second environment are set apart."""
    is_usual = cell.implementation in (SHIPPED, PEER) or cell.check.original
    return (
        COLOURS.get(cell.framework, OTHER) if is_usual and cell.environment_number == 1 else OTHER
    )


def legend(
    picture: Figure, cells: list[CellResult], names: bool = True, lines: bool = True
) -> None:
    """Colours say who, and markers or dashes say in which mode."""
    who = {named(cell): colour(cell) for cell in cells if names}
    keys = [Line2D([], [], color=shade, lw=4, label=name) for name, shade in who.items()]
    for mode in (mode for mode in MARKERS if any(cell.mode == mode for cell in cells)):
        how: dict[str, Any] = {"ls": DASHES[mode]} if lines else {"ls": "", "marker": MARKERS[mode]}
        keys.append(Line2D([], [], color=INK, label=mode, **how))
    if names:  # a row of names above a row of modes
        keys = [key for i in range(3) for key in keys[i::3]]
    picture.legend(handles=keys, loc="outside lower center", ncols=3, frameon=False)


def named(cell: CellResult) -> str:
    return short(cell.label) + ("\nwith accepted differences" if cell.accepted else "")


def literal(text: str) -> str:
    """Matplotlib reads $...$ as mathematics, and leaves _names out of a legend."""
    return (" " if text.startswith("_") else "") + text.replace("$", r"\$")


def short(name: str, most: int = 22) -> str:
    """A long name would leave the plot no room."""
    return literal(name if len(name) <= most else f"{name[: most - 10]}…{name[-9:]}")


def widths(cells: list[CellResult]) -> dict[str, float]:
    """By label. Lines may coincide, so each is thinner than those beneath it."""
    labels = list(dict.fromkeys(cell.label for cell in cells))
    return {label: 1 + min(1.2, 4 / len(labels)) * i for i, label in enumerate(labels[::-1])}


def signed(picture: Figure, results: Results) -> Figure:
    """With its hardware, versions and command beneath it, so that it can be shown alone."""
    setups = "; ".join(wording.setup(results, results.cells))
    letters = int(16 * picture.get_figwidth())
    parts = (setups, f"From: {results.command}")
    lines = "\n".join(textwrap.fill(part, letters, break_on_hyphens=False) for part in parts)
    picture.draw_without_rendering()
    picture.set_layout_engine("none")  # the layout is now fixed
    for key in picture.legends:  # or it would follow the figure's edge down, onto these lines
        key.set_bbox_to_anchor((0, 0, 1, 1), picture.transFigure)
    picture.text(0.01, -0.01, literal(lines), va="top", fontsize=7, color="grey")
    return picture


def rendered(picture: Figure, kind: str) -> bytes:
    """The same results give the same bytes."""
    undated: dict[str, Any] = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}
    with matplotlib.rc_context({"svg.hashsalt": picture.get_suptitle(), "svg.fonttype": "none"}):
        picture.savefig(
            file := io.BytesIO(), format=kind, bbox_inches="tight", metadata=undated.get(kind)
        )
    return file.getvalue()
