"""What a course would draw of a trained model."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from tribench.reports.style import GRID, INK, colour, figure, literal, short
from tribench.reports.wording import file_name
from tribench.results.records import CellResult, PlotData, Results
from tribench.results.summary import grouped

LABEL = 36  # characters that fit along an axis
MOST_LOSSES = 1000


def training_pictures(results: Results, task: str | None = None) -> dict[str, Figure]:
    """For each workload, with every cell's curve overlaid."""
    trained = (
        cell for cell in results.cells if (cell.after or cell.losses) and task in (None, cell.task)
    )
    pictures = {}
    for (workload, dtype), cells in grouped(trained, lambda c: (c.workload, c.dtype)).items():
        data, stem = results.samples[workload], file_name(f"{workload} {dtype}")
        if cells[0].losses:
            pictures[f"{stem}-loss"] = _losses(cells, data)
        if not cells[0].after:  # a results file keeps none of a user's rows
            continue
        if data.trend:
            pictures[f"{stem}-forecast"] = _forecast(cells, data)
        else:
            pictures[f"{stem}-fit"] = _before_and_after(cells, data)
    return pictures


def _overlay(axes: Axes, cells: list[CellResult], x: Any, curves: Any) -> None:
    """Agreeing curves coincide, so each is thinner than the one beneath it."""
    for i, (cell, curve) in enumerate(zip(cells, curves, strict=True)):
        width = 1.2 + 1.7 * (len(cells) - 1 - i) * min(1, 3 / len(cells))
        axes.plot(x, curve, lw=width, color=colour(cell), label=_name(cell, cells))


def _name(cell: CellResult, cells: list[CellResult]) -> str:
    varying = [key for key in ("mode", "device") if len({getattr(c, key) for c in cells}) > 1]
    return literal(" ".join([cell.label, *(getattr(cell, key) for key in varying)]))


def _losses(cells: list[CellResult], data: PlotData) -> Figure:
    tested = [cell for cell in cells if cell.test_losses]
    title = "training and test loss" if tested else "training loss"
    picture, (axes,) = figure(f"{cells[0].workload}: {title}", (6.5, 4.2))
    steps, span = len(cells[0].losses), 1
    if data.steps_per_epoch > 1:  # single batches jump about, so a long run is averaged
        span = max(min(data.steps_per_epoch, steps // 50), steps // MOST_LOSSES, 1)
    kept = steps // span * span
    curves = [np.array(cell.losses[:kept], float).reshape(-1, span).mean(axis=1) for cell in cells]
    _overlay(axes, cells, np.arange(0, kept, span) + (span - 1) / 2, curves)
    for i, cell in enumerate(tested):
        curves.append(np.array(cell.test_losses, float))
        size = 3.5 + 1.5 * (len(tested) - 1 - i) * min(1, 3 / len(tested))
        style: dict[str, Any] = {"color": colour(cell), "lw": 1, "ms": size, "mfc": "white"}
        axes.plot(cell.test_steps, curves[-1], "o--", **style)
    if tested:
        axes.plot([], [], "-", color=INK, label="training rows")
        axes.plot([], [], "o--", color=INK, lw=1, ms=4, mfc="white", label="test rows")
    averaged = f", {'in training ' * bool(tested)}averaged over {span} steps" * (span > 1)
    scale = "log" if all((curve > 0).all() for curve in curves) else "linear"
    axes.set(xlabel="step", ylabel=f"loss{averaged}", yscale=scale)
    axes.legend(frameon=False)
    return picture


def _before_and_after(cells: list[CellResult], data: PlotData) -> Figure:
    stages = {"the fit": np.array([cell.after for cell in cells], float)}
    if cells[0].before:
        before = np.array([cell.before for cell in cells], float)
        stages = {"before training": before, "after training": stages["the fit"]}
    size = (2.6 + 3.7 * len(stages), 4.2)
    picture, panels = figure(cells[0].workload, size, columns=len(stages))
    target = short(data.target, LABEL)
    x, y, test = np.array(data.x), np.array(data.y), slice(data.first_test or len(data.y), None)
    training = slice(test.start)
    held_out: dict[str, Any] = {"s": 18, "facecolors": "none", "edgecolors": INK, "lw": 0.5}
    held_out |= {"marker": "^", "label": "held-out test rows" if len(y[test]) else None}
    for axes, (title, predictions) in zip(panels, stages.items(), strict=True):
        if data.feature is not None:
            order, name = np.argsort(x), "training rows" if len(y[test]) else "data"
            axes.scatter(x[training], y[training], s=10, color=INK, alpha=0.6, lw=0, label=name)
            axes.scatter(x[test], y[test], **held_out)
            _overlay(axes, cells, x[order], predictions[:, order])
            axes.set(xlabel=short(data.feature, LABEL), ylabel=target)
        else:
            for i, (cell, values) in enumerate(zip(cells, predictions, strict=True)):
                area, name = 5 + 12 * (len(cells) - 1 - i), _name(cell, cells)
                axes.scatter(data.y, values, s=area, color=colour(cell), lw=0, label=name)
            axes.scatter(y[test], predictions[0, test], **held_out)
            ends = [min(data.y), max(data.y)]
            axes.plot(ends, ends, color=INK, linewidth=0.8, label="a perfect fit")
            axes.set(xlabel=f"actual {target}", ylabel=f"predicted {target}")
        axes.set_title(title, fontsize=10)
        axes.label_outer()
    panels[-1].legend(frameon=False)
    return picture


def _forecast(cells: list[CellResult], data: PlotData) -> Figure:
    picture, (axes,) = figure(f"{cells[0].workload}: one step ahead", (9, 4.2))
    time, test = np.array(data.x), data.first_test or 0
    curves = np.array([cell.after for cell in cells], float)
    breaks = sorted({test, *(np.flatnonzero(np.diff(time) > 1) + 1)})  # lines stop at each gap
    broken = np.insert(time, breaks, np.nan)
    _overlay(axes, cells, broken, np.insert(curves, breaks, np.nan, axis=1))
    values = np.insert(data.y, breaks, np.nan)
    axes.plot(broken, values, ".-", color=INK, linewidth=0.5, markersize=3, label="data")
    axes.plot(time, data.trend, "--", color=INK, linewidth=1, label="trend of the training rows")
    axes.axvspan(time[test], time[-1], color=GRID, lw=0, label="test rows: the forecast")
    axes.set(xlabel=short(data.feature or "time", LABEL), ylabel=short(data.target, LABEL))
    axes.legend(frameon=False)
    return picture
