"""One look for every plot."""

from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from tribench.results.records import CellResult

# From Okabe and Ito's palette, which colour-blind readers can tell apart.
COLOURS = {"torch": "#D55E00", "tensorflow": "#F0C030", "jax": "#0072B2", "numpy": "#009E73"}
OTHER, DATA, QUIET = "#CC79A7", "#333333", "#00000010"


def figure(title: str, panels: int = 1, width: float = 0) -> tuple[Figure, list[Axes]]:
    picture = Figure(figsize=(width or 2.6 + 3.9 * panels, 4.2), dpi=130, layout="constrained")
    picture.suptitle(literal(title))
    row = list(picture.subplots(1, panels, sharey=True, squeeze=False)[0])
    for axes in row:
        axes.spines[["top", "right"]].set_visible(False)
    return picture, row


def line_style(cell: CellResult) -> dict[str, Any]:
    shipped = cell.label == cell.framework
    return {"color": COLOURS.get(cell.framework, OTHER), "linestyle": "-" if shipped else ":"}


def literal(text: str) -> str:
    """Matplotlib reads $...$ as mathematics, and leaves _names out of a legend."""
    return ("\N{ZERO WIDTH SPACE}" if text.startswith("_") else "") + text.replace("$", r"\$")
