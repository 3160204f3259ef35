"""What a course would draw of a trained model."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from tribench.harness.training import Fit
from tribench.interface import Array
from tribench.reports.style import DATA, QUIET, figure, line_style, literal

MOST_POINTS = 2000


def training_pictures(fits: list[Fit]) -> dict[str, Figure]:
    """Of one workload, with every cell's curve overlaid."""
    problem = fits[0].problem
    pictures = {"loss": _losses(fits)} if fits[0].record.losses else {}
    if problem.trend is not None:
        return pictures | {"forecast": _forecast(fits, problem.trend)}
    return pictures | {"fit": _before_and_after(fits)}


def _overlay(
    axes: Axes, fits: list[Fit], x: Array, curves: list[Array], named: bool = True
) -> None:
    """Agreeing curves coincide, so each is thinner than the one beneath it."""
    for i, (fit, curve) in enumerate(zip(fits, curves, strict=True)):
        width = 1.3 + 1.8 * (len(fits) - 1 - i) * min(1, 3 / len(fits))
        label = literal(_name(fit, fits)) if named else None
        axes.plot(x, curve, linewidth=width, label=label, **line_style(fit.record))


def _name(fit: Fit, fits: list[Fit]) -> str:
    record = fit.record
    varying = [key for key in ("mode", "device") if len({getattr(f.record, key) for f in fits}) > 1]
    return " ".join([record.label, *(getattr(record, key) for key in varying)])


def _losses(fits: list[Fit]) -> Figure:
    workload = fits[0].problem.workload
    picture, (axes,) = figure(fits[0].record.workload + ": training loss")
    # Single batches jump about, so a long run of them is averaged over about an epoch.
    span = max(min(round(len(workload.x) / workload.batch_size), workload.steps // 50), 1)
    span *= -(-workload.steps // span // MOST_POINTS) if workload.batches is not None else 1
    kept = workload.steps // span * span
    curves = [np.array(f.record.losses[:kept], float).reshape(-1, span).mean(axis=1) for f in fits]
    _overlay(axes, fits, np.arange(0, kept, span), curves)
    averaged = f", averaged over {span} steps" * (span > 1)
    axes.set(xlabel="step", ylabel=f"mean squared error{averaged}", yscale="log")
    axes.legend()
    return picture


def _before_and_after(fits: list[Fit]) -> Figure:
    problem = fits[0].problem
    table, stages = problem.table, {"the fit": [fit.after for fit in fits]}
    if starts := [fit.before for fit in fits if fit.before is not None]:
        stages = {"before training": starts, "after training": stages["the fit"]}
    picture, panels = figure(fits[0].record.workload, len(stages))
    rows = np.arange(0, len(table.y), -(-len(table.y) // MOST_POINTS))
    target = literal(table.target)
    for axes, (title, predictions) in zip(panels, stages.items(), strict=True):
        if table.x.shape[1] == 1:
            rows = rows[np.argsort(table.x[rows, 0])]
            axes.scatter(table.x[rows, 0], table.y[rows, 0], s=10, color=DATA, label="data")
            _overlay(axes, fits, table.x[rows, 0], [each[rows, 0] for each in predictions])
            axes.set(xlabel=literal(table.features[0]), ylabel=target)
        else:
            actual = problem.targets[rows, 0]
            for i, (fit, each) in enumerate(zip(fits, predictions, strict=True)):
                style = {
                    "color": line_style(fit.record)["color"],
                    "s": 3 + 12 * (len(fits) - 1 - i),
                }
                axes.scatter(actual, each[rows, 0], label=literal(_name(fit, fits)), lw=0, **style)
            ends = [actual.min(), actual.max()]
            axes.plot(ends, ends, color=DATA, linewidth=0.8, label="a perfect fit")
            axes.set(xlabel=f"actual {target}", ylabel=f"predicted {target}")
        axes.set_title(title)
        axes.label_outer()
    panels[0].legend()
    return picture


def _forecast(fits: list[Fit], trend: Array) -> Figure:
    problem = fits[0].problem
    table, training_rows = problem.table, len(problem.workload.x)
    picture, (axes,) = figure(fits[0].record.workload + ": one step ahead", width=9)
    time = table.x[:, 0]
    predicted = time[problem.rows]
    for part, named in ((slice(training_rows), True), (slice(training_rows, None), False)):
        _overlay(axes, fits, predicted[part], [fit.after[part, 0] for fit in fits], named)
    axes.plot(time, table.y[:, 0], ".-", color=DATA, linewidth=0.6, markersize=3, label="data")
    axes.plot(time, trend, "--", color=DATA, linewidth=1, label="trend of the training rows")
    axes.axvspan(predicted[training_rows], time[-1], color=QUIET, lw=0, label="test: the forecast")
    axes.set(xlabel=literal(table.features[0]), ylabel=literal(table.target))
    axes.legend()
    return picture
