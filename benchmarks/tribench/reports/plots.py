"""Plots of times and errors."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from tribench.options import written
from tribench.reports import wording
from tribench.reports.style import DASHES, MARKERS, colour, figure, legend, literal, named
from tribench.results.records import PEER, CellResult
from tribench.results.summary import grouped, until_first_step
from tribench.timing.statistics import Estimate

SIZE = (4.8, 3.7)


def workload_plots(cells: list[CellResult]) -> dict[str, Figure]:
    plots, ours = {}, [cell for cell in cells if cell.implementation != PEER]
    if any(cell.step_seconds for cell in cells):
        plots["step"] = step_times([cells])
    if looping := [cell for cell in ours if cell.step_seconds and cell.recipe_steps > 1]:
        plots["total"] = total_times(looping)
    if traced := [cell for cell in ours if len(cell.check.errors_by_step) > 1]:
        plots["error"] = errors(traced)
    return plots


def step_times(workloads: list[list[CellResult]]) -> Figure:
    """A panel for each workload, on one scale."""
    size = SIZE if len(workloads) == 1 else (8.0, 1.0 + 0.85 * len(workloads))
    picture, panels = figure("Time per step, with 95% intervals", size, rows=len(workloads))
    for axes, cells in zip(panels, workloads, strict=True):
        labelled = grouped(cells, lambda cell: cell.label)
        for y, own in enumerate(labelled.values()):
            timed = [(cell, cell.step_seconds) for cell in own if cell.step_seconds]
            for cell, time in timed:
                height = y + 0.2 * (list(MARKERS).index(cell.mode) - 1) * (len(own) > 1)
                style: Any = {
                    "marker": MARKERS[cell.mode],
                    "ms": 5,
                    "color": colour(cell),
                    "capsize": 2,
                }
                axes.errorbar(time.median, height, xerr=_whiskers([time]), **style)
            if not timed:
                axes.text(
                    0.01, y, own[0].verdict, transform=axes.get_yaxis_transform(), va="center"
                )
        axes.set_yticks(
            range(len(labelled)), [named(own[0]) for own in labelled.values()], fontsize=9
        )
        axes.set(xscale="log", ylim=(len(labelled) - 0.4, -0.6))
        axes.set_title(literal(wording.heading(cells[0])), loc="left", fontsize=9, pad=2)
    _in_seconds(panels[-1].xaxis)
    legend(picture, [cell for cells in workloads for cell in cells], names=False, lines=False)
    return picture


def total_times(cells: list[CellResult]) -> Figure:
    picture, (axes,) = figure("Total time; a dot where compiling has paid", SIZE)
    last = 10 * max(max(cell.recipe_steps, cell.break_even_steps or 0) for cell in cells)
    steps = np.geomspace(1, last, 60)
    for cell in cells:
        assert cell.step_seconds
        first, step = until_first_step(cell).median, cell.step_seconds.median
        axes.plot(steps, first + (steps - 1) * step, DASHES[cell.mode], color=colour(cell), lw=1.4)
        if paid := cell.break_even_steps:
            axes.plot(paid, first + (paid - 1) * step, "o", color=colour(cell), ms=5)
    axes.axvline(cells[0].recipe_steps, color="grey", lw=0.8)
    axes.set(xscale="log", yscale="log", xlabel="steps (the grey line is the whole recipe)")
    axes.set_title(literal(wording.heading(cells[0])), loc="left", fontsize=9)
    axes.xaxis.set_major_formatter(FuncFormatter(lambda n, _: _short(n)))
    _in_seconds(axes.yaxis)
    legend(picture, cells)
    return picture


def errors(cells: list[CellResult]) -> Figure:
    picture, (axes,) = figure("Relative error against the reference", SIZE)
    for cell in cells:
        values = np.maximum(np.array(cell.check.errors_by_step, float), 1e-17)
        axes.plot(values, DASHES[cell.mode], color=colour(cell), lw=1.4)
    axes.set(yscale="log", xlabel="step")
    low, high = axes.get_ylim()
    axes.set_ylim(min(low, high / 10), high)  # so that the ticks have different labels
    axes.set_title(literal(wording.heading(cells[0])), loc="left", fontsize=9)
    _label_logarithmic(axes.yaxis, "{:.0e}".format)
    legend(picture, cells)
    return picture


def sweeps(cells: list[CellResult]) -> Iterator[tuple[str, list[CellResult]]]:
    """Each setting that varies while the others stay, with the cells along it."""
    for key in dict.fromkeys(key for cell in cells for key in cell.settings):

        def rest(cell: CellResult, key: str = key) -> str:
            others = {name: value for name, value in cell.settings.items() if name != key}
            return repr((cell.task, cell.size, cell.dataset, cell.dtype, cell.machine, others))

        for along in grouped(cells, rest).values():
            if len({repr(cell.settings.get(key)) for cell in along}) > 1:
                yield key, along


def sweep(key: str, cells: list[CellResult]) -> Figure:
    devices = grouped(cells, lambda cell: cell.device)
    name = " ".join(word for word in cells[0].workload.split() if not word.startswith(f"{key}="))
    size = (3.2 + 3.6 * len(devices), 4.4)
    picture, panels = figure(f"{name}: time per step against {key}", size, columns=len(devices))
    values = {written(cell.settings[key]): cell.settings[key] for cell in cells}
    numeric = all(type(value) in (int, float) and value > 0 for value in values.values())
    places: dict[str, Any] = values if numeric else {text: i for i, text in enumerate(values)}
    for axes, (device, here) in zip(panels, devices.items(), strict=True):
        for line in grouped(here, lambda cell: (cell.label, cell.mode)).values():
            points = [(places[written(c.settings[key])], c.step_seconds) for c in line]
            timed = sorted((x, i, time) for i, (x, time) in enumerate(points) if time)
            times, first = [time for *_, time in timed], line[0]
            style: Any = {
                "ls": DASHES[first.mode],
                "color": colour(first),
                "marker": ".",
                "capsize": 2,
            }
            axes.errorbar(
                [x for x, *_ in timed], [t.median for t in times], _whiskers(times), **style
            )
        title = f"{wording.hardware(here[0])}, with 95% intervals"
        if device == "gpu" and (host := _best_times(devices.get("cpu", []), key, places)):
            axes.plot(*zip(*host, strict=True), color="grey", lw=3, alpha=0.4)
            title += "\nin grey, the best on the CPU"
        axes.set(xscale="log" if numeric else "linear", yscale="log", xlabel=key)
        axes.set_xticks(list(places.values()), list(places))
        axes.set_xticks([], minor=True)
        axes.set_title(title, loc="left", fontsize=9)
        _in_seconds(axes.yaxis)
    legend(picture, cells)
    return picture


def _best_times(
    cells: list[CellResult], key: str, places: dict[str, float]
) -> list[tuple[float, float]]:
    best: dict[float, float] = {}
    for cell in cells:
        if cell.step_seconds:
            place = places[written(cell.settings[key])]
            best[place] = min(cell.step_seconds.median, best.get(place, np.inf))
    return sorted(best.items())


def _whiskers(times: list[Estimate]) -> Any:
    ends = [(t.median - (t.low or t.median), (t.high or t.median) - t.median) for t in times]
    return np.array(ends).reshape(-1, 2).T


def _in_seconds(axis: Axis) -> None:
    def label(value: float) -> str:
        number, unit = wording.seconds(value).split()
        return f"{float(number.replace(',', '')):g} {unit}"

    _label_logarithmic(axis, label)


def _label_logarithmic(axis: Axis, label: Any) -> None:
    low, high = sorted(axis.get_view_interval())
    within = (1,) if high > 60 * low else (1, 2, 5) if high > 4 * low else (1, 1.5, 2, 3, 4, 6, 8)
    axis.set_major_locator(LogLocator(subs=within, numticks=8))
    axis.set_major_formatter(FuncFormatter(lambda value, _: label(value)))
    axis.set_minor_formatter(NullFormatter())


def _short(count: float) -> str:
    return (
        f"{count / 1e6:g}M"
        if count >= 1e6
        else f"{count / 1e3:g}k"
        if count >= 1e3
        else f"{count:g}"
    )
