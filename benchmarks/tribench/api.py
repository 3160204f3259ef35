"""The Python API. Keywords are the command line's options: see docs/commands.md."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from tribench.errors import InputError
from tribench.harness.cluster import run_on_cluster
from tribench.harness.execute import Outcome, execute
from tribench.harness.training import Fit
from tribench.options import Options
from tribench.planning.cells import plan
from tribench.reports.comparison import Comparison, compare_results
from tribench.results.records import Results
from tribench.results.storage import load

if TYPE_CHECKING:
    from matplotlib.figure import Figure

__all__ = ["InputError", "Results", "Trained", "check", "compare", "load", "run", "train"]


@dataclass
class Trained(Results):
    """Results, with what was learned. Only the results go into a results file."""

    fits: list[Fit] = field(default_factory=list, repr=False)

    def pictures(self) -> dict[str, "Figure"]:
        from tribench.reports.pictures import training_pictures  # Matplotlib is slow to import

        groups: dict[str, list[Fit]] = {}
        for fit in self.fits:
            groups.setdefault(f"{fit.record.workload} {fit.record.dtype}", []).append(fit)
        return {
            _file_name(f"{workload} {name}"): picture
            for workload, fits in groups.items()
            for name, picture in training_pictures(fits).items()
        }

    def save_fits(self, folder: Path) -> list[Path]:
        """Each cell's weights as .npz, and its predictions in the data's units as .csv."""
        import pandas as pd

        written = []
        for fit in self.fits:
            stem, problem = _file_name(fit.record.name), fit.problem
            written += [folder / f"{stem}-weights.npz", folder / f"{stem}-predictions.csv"]
            np.savez(written[-2], allow_pickle=False, **fit.weights)
            training = np.arange(len(fit.after)) < len(problem.workload.x)
            columns = {"row": problem.rows, "split": np.where(training, "train", "test")}
            for i in range(outputs := problem.workload.outputs):
                suffix = str(i + 1) if outputs > 1 else ""
                columns[f"actual{suffix}"] = problem.targets[:, i]
                columns[f"predicted{suffix}"] = fit.after[:, i]
            pd.DataFrame(columns).to_csv(written[-1], index=False)
        return written


def run(*tasks: str, progress: bool = True, **options: Any) -> Results:
    """Check each cell, then time those that agree."""
    return perform(Options.from_python(command="run", tasks=tasks, **options), progress).results


def check(*tasks: str, progress: bool = True, **options: Any) -> Results:
    """Agreement alone, in float32 and float64 unless `dtype` says which."""
    return perform(Options.from_python(command="check", tasks=tasks, **options), progress).results


def train(task: str, progress: bool = True, **options: Any) -> Trained:
    """The whole recipe: losses, metrics, weights and pictures."""
    outcome = perform(Options.from_python(command="train", tasks=task, **options), progress)
    return Trained(**vars(outcome.results), fits=outcome.fits)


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


def _file_name(name: str) -> str:
    return re.sub(r"[^\w.=#]+", "-", name)
