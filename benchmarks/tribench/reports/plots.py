"""Plots of times and errors."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from tribench.options import written
from tribench.reports import answers, quantities, wording
from tribench.reports.style import (
    DASHES,
    INK,
    MARKERS,
    colour,
    figure,
    legend,
    literal,
    named,
    widths,
)
from tribench.results.records import PEER, CellResult
from tribench.results.summary import by_workload, grouped, until_first_step
from tribench.timing.statistics import Estimate

SIZE = (4.8, 3.7)
MOST_ROWS = 12  # in the overview


def workload_plots(cells: list[CellResult]) -> dict[str, Figure]:
    plots, ours = {}, [cell for cell in cells if cell.implementation != PEER]
    if any(cell.step_seconds for cell in cells):
        plots["step"] = step_times(cells)
    if looping := [cell for cell in ours if cell.step_seconds and cell.recipe_steps > 1]:
        plots["total"] = total_times(looping)
    if traced := [cell for cell in ours if len(cell.check.errors_by_step) > 1]:
        plots["error"] = errors(traced)
    return plots


def overview(workloads: list[list[CellResult]]) -> Figure | None:
    """Who finishes first, and who has the fastest step; a line leads to the time with fuse."""
    workloads = [cells for cells in workloads if answers.timed(answers.untuned(cells))]
    if not 0 < len(workloads) <= MOST_ROWS:
        return None
    everyone = [cell for cells in workloads for cell in cells]
    shown = {c.label: c for cells in workloads for c in answers.timed(answers.untuned(cells))}
    size = (8.6, 1.3 + 0.48 * len(workloads))
    picture, panels = figure("Further left is faster", size, columns=2)
    for axes, field in zip(panels, ("recipe_seconds", "step_seconds"), strict=True):
        for row, cells in enumerate(workloads):
            fused = {plain.label: cell for cell, plain in answers.with_and_without_fuse(cells)}
            for cell in answers.timed(answers.untuned(cells)):
                y = row + 0.75 * ((list(shown).index(cell.label) + 0.5) / len(shown) - 0.5)
                time, shade = getattr(cell, field), colour(cell)
                if cell.label in fused:
                    tuned = getattr(fused[cell.label], field).median
                    axes.plot([time.median, tuned], [y, y], color=shade, lw=0.7, alpha=0.6)
                    axes.plot(tuned, y, "D", ms=4.5, mec=shade, mfc="white", zorder=3)
                axes.errorbar(time.median, y, xerr=_whiskers([time]), fmt="o", color=shade, ms=6)
            axes.axhline(row + 0.5, color="grey", lw=0.4)
        axes.set(xscale="log", ylim=(len(workloads) - 0.5, -0.5))
        axes.grid(axis="y", visible=False)
        _in_seconds(axes.xaxis)
    names = [literal(wording.name(cells[0], everyone)) for cells in workloads]
    panels[0].set_yticks(range(len(workloads)), names)
    panels[0].set_title("Time to a trained model, compiling included", fontsize=10)
    panels[1].set_title("Time per step", fontsize=10)
    keys = [Line2D([], [], color=colour(c), lw=4, label=named(c)) for c in shown.values()]
    keys.append(Line2D([], [], color=INK, ls="", marker="o", label=answers.how_written(everyone)))
    if any(cell.mode == "fused" for cell in everyone):
        keys.append(Line2D([], [], color=INK, ls="", marker="D", mfc="white", label="with fuse"))
    picture.legend(handles=keys, loc="outside lower center", ncols=5, frameon=False)
    return picture


def step_times(cells: list[CellResult]) -> Figure:
    picture, (axes,) = figure("Time per step, with 95% intervals", SIZE)
    labelled = grouped(cells, lambda cell: cell.label)
    for y, own in enumerate(labelled.values()):
        timed = [(cell, cell.step_seconds) for cell in own if cell.step_seconds]
        for cell, time in timed:
            height = y + 0.2 * (list(MARKERS).index(cell.mode) - 1) * (len(own) > 1)
            style: Any = {"marker": MARKERS[cell.mode], "ms": 5, "color": colour(cell)}
            axes.errorbar(time.median, height, xerr=_whiskers([time]), capsize=2, **style)
        if not timed:
            axes.text(0.01, y, own[0].verdict, transform=axes.get_yaxis_transform(), va="center")
    axes.set_yticks(range(len(labelled)), [named(own[0]) for own in labelled.values()], fontsize=9)
    axes.set(xscale="log", ylim=(len(labelled) - 0.4, -0.6))
    axes.set_title(literal(wording.heading(cells[0])), loc="left", fontsize=9, pad=2)
    _in_seconds(axes.xaxis)
    legend(picture, cells, names=False, lines=False)
    return picture


def total_times(cells: list[CellResult]) -> Figure:
    picture, (axes,) = figure("Total time; a dot where compiling has paid", SIZE)
    last = 10 * max(max(cell.recipe_steps, cell.break_even_steps or 0) for cell in cells)
    steps = np.geomspace(1, last, 60)
    for cell in cells:
        assert cell.step_seconds
        first, step = until_first_step(cell).median, cell.step_seconds.median
        axes.plot(
            steps,
            first + (steps - 1) * step,
            DASHES[cell.mode],
            color=colour(cell),
            lw=widths(cells)[cell.label],
        )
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
    """A panel for each mode, since one framework's modes often have the very same errors."""
    modes = grouped(cells, lambda cell: cell.mode)
    title = f"Relative error at each checked step\n{wording.heading(cells[0])}"
    picture, panels = figure(title, SIZE, columns=len(modes))
    for axes, (mode, own) in zip(panels, modes.items(), strict=True):
        for cell in own:
            values = np.maximum(np.array(cell.check.errors_by_step, float), 1e-17)
            axes.plot(values, DASHES[mode], color=colour(cell), lw=widths(cells)[cell.label])
        axes.set(yscale="log", xlabel="step")
        axes.set_title(mode, fontsize=9)
    low, high = panels[0].get_ylim()
    panels[0].set_ylim(min(low, high / 10), high)  # so that the ticks have different labels
    _label_logarithmic(panels[0].yaxis, "{:.0e}".format)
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


def outside_sweeps(cells: list[CellResult]) -> list[list[CellResult]]:
    """The other workloads."""
    swept = {cell.workload_key for _, along in sweeps(answers.timed(cells)) for cell in along}
    return [own for own in by_workload(cells) if own[0].workload_key not in swept]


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
                "lw": widths(cells)[first.label],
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
        number, unit = quantities.seconds(value).split()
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
