"""The Python API. Keywords are the command line's options: see docs/commands.md."""

import io
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from tribench.errors import InputError
from tribench.harness.cluster import run_on_cluster
from tribench.harness.execute import Outcome, execute
from tribench.harness.training import Fit
from tribench.interface import Array
from tribench.options import Options
from tribench.outputs import write_whole
from tribench.planning.cells import plan
from tribench.planning.specs import single_spec
from tribench.reports.comparison import Comparison, compare_results
from tribench.reports.wording import file_name
from tribench.results.records import Results
from tribench.results.storage import load
from tribench.shipped_code import listing as show
from tribench.tasks.definition import Problem

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

__all__ = [
    "InputError",
    "Results",
    "Trained",
    "check",
    "compare",
    "load",
    "run",
    "show",
    "train",
    "workload",
]


@dataclass(repr=False)
class Trained(Results):
    """Results, with what was learned. Only the results go into a results file."""

    fits: list[Fit] = field(default_factory=list)

    def pictures(self) -> dict[str, "Figure"]:
        from tribench.reports.pictures import training_pictures  # Matplotlib is slow to import

        return training_pictures(self)

    def predict(self, new: Any = None) -> "pd.DataFrame":
        """Predictions in the data's own units: a column for each cell, from the weights it learned.

        `new` is rows of features, as a DataFrame or an array. For a series it is the values that
        follow its end, perhaps none; there is a forecast after the end, and after each of them.
        Without `new`, the predictions are those for the workload's own rows.
        """
        import pandas as pd

        columns, several = {}, len({fit.record.label for fit in self.fits}) < len(self.fits)
        for fit in self.fits:
            values = fit.predictions if new is None else _predict(fit, new)
            index = fit.problem.rows if new is None else None
            for i in range(values.shape[1]):
                name = fit.record.name if several else fit.record.label
                name += f" {i + 1}" * (values.shape[1] > 1)
                columns[name] = pd.Series(values[:, i], index).sort_index()
        return pd.DataFrame(columns)

    def save_fits(self, folder: Path) -> list[Path]:
        """Each cell's weights as .npz, and its predictions in the data's units as .csv."""
        import pandas as pd

        written = []
        for fit in self.fits:
            stem, problem = file_name(fit.record.name), fit.problem
            written += [folder / f"{stem}-weights.npz", folder / f"{stem}-predictions.csv"]
            np.savez(archive := io.BytesIO(), allow_pickle=False, **fit.weights)
            write_whole(written[-2], archive.getvalue())
            training = np.arange(len(fit.predictions)) < len(problem.workload.x)
            columns = {"row": problem.rows, "split": np.where(training, "train", "test")}
            for i in range(outputs := max(problem.targets.shape[1], fit.predictions.shape[1])):
                for name, values in (("actual", problem.targets), ("predicted", fit.predictions)):
                    if i < values.shape[1]:
                        columns[name + (str(i + 1) if outputs > 1 else "")] = values[:, i]
            write_whole(written[-1], pd.DataFrame(columns).to_csv(index=False).encode())
        return written


def run(*names: str, progress: bool = True, **options: Any) -> Results:
    """Check each cell, then time those that agree."""
    return perform(Options.from_python(command="run", tasks=names, **options), progress).results


def check(*names: str, progress: bool = True, **options: Any) -> Results:
    """Agreement alone, in float32 and float64 unless `dtype` says which."""
    return perform(Options.from_python(command="check", tasks=names, **options), progress).results


def train(task: str, progress: bool = True, **options: Any) -> Trained:
    """The whole recipe: losses, metrics, weights and pictures."""
    outcome = perform(Options.from_python(command="train", tasks=task, **options), progress)
    return Trained(**vars(outcome.results), fits=outcome.fits)


def workload(task: str, **options: Any) -> Problem:
    """A task's data: `.table` in its own units, `.trend`, and `.workload` as the models get it."""
    return single_spec(Options.from_python(**options), task).build()


def compare(
    old: Results | str | Path, new: Results | str | Path, threshold: float = 10
) -> Comparison:
    """What got faster or slower. The threshold is a percentage."""
    old, new = (each if isinstance(each, Results) else load(each) for each in (old, new))
    return compare_results(old, new, threshold / 100)


def perform(options: Options, progress: bool = True) -> Outcome:
    if options.cluster:
        return run_on_cluster(options, progress)
    return execute(options, plan(options), progress)


def _predict(fit: Fit, new: Any) -> Array:
    """By the reference's forward pass, with which the cell's own was checked."""
    from tribench_datasets.own import DataError, as_features

    problem = fit.problem
    if not (fit.predict and problem.encode):
        raise InputError("to predict new rows with your own model, load `weights` into it")
    try:
        series = problem.trend is not None
        raw = np.asarray(new, float).ravel() if series else as_features(new, problem.table)
    except DataError as error:
        raise InputError(str(error)) from None
    inputs, to_units = problem.encode(raw)
    return to_units(fit.predict(fit.weights, inputs))
