"""The Python API. Keywords are the command line's options: see docs/commands.md."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from tribench import saved_models
from tribench.errors import InputError, require_choice
from tribench.grading.marks import grade_folder
from tribench.harness.cluster import run_on_cluster
from tribench.harness.execute import Outcome, execute
from tribench.harness.training import Fit
from tribench.options import READING, Options, require_threshold
from tribench.outputs import require_free, write_whole
from tribench.planning.cells import plan
from tribench.planning.specs import single_spec
from tribench.reports.comparison import Comparison, compare_results
from tribench.reports.wording import file_name
from tribench.results.records import Results
from tribench.results.storage import load
from tribench.shipped_code import listing as show
from tribench.starters import write_implementation
from tribench.tasks.definition import Problem
from tribench.tasks.encodings import Windows

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

__all__ = [
    "InputError",
    "Results",
    "Trained",
    "check",
    "compare",
    "grade",
    "load",
    "new",
    "predict",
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

    def predict(self, new: Any = None, **reading: Any) -> "pd.DataFrame":
        """Predictions in the data's own units: a column for each cell, from the weights it learned.

        `new` is as for `tribench.predict`. Without it, they are for the workload's own rows.
        """
        import pandas as pd

        frames, several = {}, len({fit.record.label for fit in self.fits}) < len(self.fits)
        for fit in self.fits:
            name = fit.record.name if several else fit.record.label
            if new is None:
                frames[name] = pd.DataFrame(fit.predictions, fit.problem.rows).sort_index()
            elif predictor := fit.predictor:
                frames[name] = predictor.predict(new, _checked(reading))
            else:
                raise InputError("to predict new rows with your own model, load `weights` into it")
        return _side_by_side(frames)

    def save(self, folder: str | Path, overwrite: bool = False) -> list[Path]:
        """Each cell's weights, the rest of its model for `predict`, and its predictions."""
        files = {}
        for fit in self.fits:
            stem = Path(folder).expanduser() / file_name(fit.record.name)
            files[Path(f"{stem}{saved_models.WEIGHTS}")] = saved_models.as_npz(fit.weights)
            if predictor := fit.predictor:
                files[Path(f"{stem}{saved_models.MODEL}")] = saved_models.as_json(predictor)
            files[Path(f"{stem}-predictions.csv")] = _predictions_as_csv(fit)
        require_free(files, (), overwrite, "choose another folder, or give overwrite=True")
        for path, content in files.items():
            write_whole(path, content)
        return list(files)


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


def predict(saved: str | Path, new: Any = None, **reading: Any) -> "pd.DataFrame":
    """A column of predictions for each model that `train` saved in a folder, or for one of them.

    `new` is rows of features: a file, a DataFrame, a dictionary or an array. For a series it is the
    values that follow its end, perhaps none; there is a forecast after the end, and after each.
    """
    frames, targets = {}, {}
    for name, files in saved_models.files_of(Path(saved).expanduser()).items():
        predictor = saved_models.load_predictor(*files)
        if new is None and not isinstance(predictor.encode, Windows):
            raise InputError("give the new rows to predict for, as --data FILE")
        targets[predictor.target] = name
        if len(targets) > 1:
            both = " and ".join(f"{target} ({model})" for target, model in targets.items())
            raise InputError(f"{saved} has models that predict {both}; name one's weights file")
        frames[name] = predictor.predict(new, _checked(reading))
    return _side_by_side(frames)


def new(task: str, framework: str, file: str | Path, exercise: bool = False) -> None:
    """Write a file to edit, or an exercise to complete. It never replaces one."""
    write_implementation(task, framework, Path(file).expanduser(), exercise)


def grade(
    folder: str | Path,
    out: str | Path | None = None,
    overwrite: bool = False,
    time_limit: float | None = None,
    progress: bool = True,
) -> "pd.DataFrame":
    """A row for each exercise under the folder. This runs their code, with your permissions."""
    import pandas as pd

    folder, out = Path(folder).expanduser(), Path(out).expanduser() if out else None
    return pd.DataFrame(grade_folder(folder, out, overwrite, time_limit, progress))


def workload(task: str, **options: Any) -> Problem:
    """A task's data: `.table` in its own units, `.trend`, and `.workload` as the models get it."""
    return single_spec(Options.from_python(**options), task).build()


def compare(
    old: Results | str | Path, new: Results | str | Path, threshold: float = 10
) -> Comparison:
    """What got faster or slower. The threshold is a percentage."""
    require_threshold(threshold)
    old, new = (each if isinstance(each, Results) else load(each) for each in (old, new))
    return compare_results(old, new, threshold / 100)


def perform(options: Options, progress: bool = True) -> Outcome:
    if options.cluster:
        return run_on_cluster(options, progress)
    return execute(options, plan(options), progress)


def _checked(reading: dict[str, Any]) -> dict[str, Any]:
    for name in reading:
        require_choice("option", name, READING)
    options = Options.from_python(data="", **reading)
    return {name: getattr(options, name) for name in READING}


def _side_by_side(frames: dict[str, "pd.DataFrame"]) -> "pd.DataFrame":
    import pandas as pd

    columns = {}
    for name, frame in frames.items():
        for i in range(outputs := frame.shape[1]):
            columns[f"{name} {i + 1}" if outputs > 1 else name] = frame[i]
    return pd.DataFrame(columns)


def _predictions_as_csv(fit: Fit) -> bytes:
    import pandas as pd

    problem = fit.problem
    training = np.arange(len(fit.predictions)) < len(problem.workload.x)
    columns = {"row": problem.rows, "split": np.where(training, "train", "test")}
    for i in range(outputs := max(problem.targets.shape[1], fit.predictions.shape[1])):
        for name, values in (("actual", problem.targets), ("predicted", fit.predictions)):
            if i < values.shape[1]:
                columns[name + (str(i + 1) if outputs > 1 else "")] = values[:, i]
    return pd.DataFrame(columns).to_csv(index=False).encode()
