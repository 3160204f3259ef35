"""Which workloads the options describe."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product
from math import prod
from typing import Any

from tribench.errors import InputError, require_choice
from tribench.interface import Workload
from tribench.options import DTYPES, Options, pair, written
from tribench.planning.own_task import own_dataset, own_task
from tribench.planning.user_data import UserData
from tribench.tasks import tasks
from tribench.tasks.definition import Cost, Preset, Problem, Task
from tribench.tasks.recipe import batch_rows, recipe_steps
from tribench.tasks.settings import SHAPE, Setting
from tribench.user_folder import is_path
from tribench_datasets import DATASETS, Dataset

MOST_WORKLOADS = 1000
MOST_STEPS = 10_000_000
MOST_SCHEDULED_ROWS = 20_000_000  # `check` and `run` take the first batches again after so many


@dataclass(frozen=True, eq=False)
class Spec:
    """A workload that is not yet built."""

    task: Task
    size: str
    dataset: Dataset
    settings: dict[str, Any]
    dtype: str
    changes: tuple[str, ...]  # how it differs from its preset, as words
    is_run_whole: bool = True  # as by `train`; `check` and `run` need only its beginning
    is_exercise: bool = False
    widened: bool = False  # see Workload

    @property
    def name(self) -> str:
        size = [] if self.task.folder else [self.size]
        return " ".join([self.task.name, *size, *self.changes])

    def described(self, workload: Workload) -> str:
        """Its model, its data and its training, in sentences."""
        dataset, (rows, *shape) = self.dataset, workload.x.shape
        about = "" if dataset.is_users or not dataset.summary else f" ({dataset.summary})"
        inputs = " × ".join(map(str, shape or [1]))
        text = f"{self.task.describe(self.settings)} The data is from {dataset.name}{about}: "
        text += f"{rows:,} training rows with {inputs} input{'s' * (inputs != '1')} each."
        if self.task.kind != "solved":
            batch = "all the rows" if workload.batches is None else f"{workload.batch_size:,} rows"
            rate = self.settings.get("learning_rate")
            text += f" Training takes {workload.steps:,} steps, each on {batch}"
            text += f", at a learning rate of {rate}." if rate else "."
        return text.strip()

    @property
    def cost(self) -> Cost:
        rows = self.settings.get("rows", self.dataset.rows)
        features = self.settings.get("features", self.dataset.features)
        return self.task.cost(rows, features, self.settings)

    @property
    def steps(self) -> int:
        return recipe_steps(self.cost.rows, self.settings)

    @property
    def batch_rows(self) -> int:
        return batch_rows(self.cost.rows, self.settings)

    @property
    def checked_steps(self) -> int:
        """Every checked step's weights are kept, so a large model gets fewer."""
        heavy = self.cost.parameters > 200_000 or self.cost.flops_per_row * self.batch_rows > 1e9
        usual = 10 if self.size == "large" or heavy else 50
        return min(usual, self.steps) if self.is_run_whole or self.is_exercise else usual

    @property
    def scheduled_steps(self) -> int:
        return recipe_steps(self.cost.rows, self._scheduled_settings)

    @property
    def _scheduled_settings(self) -> dict[str, Any]:
        most = max(MOST_SCHEDULED_ROWS // self.cost.rows, 2)
        if self.is_run_whole or self.settings.get("epochs", 1) <= most:
            return self.settings
        return self.settings | {"epochs": most}

    def build(self) -> Problem:
        taken = {key: self.settings[key] for key in self.dataset.takes if key in self.settings}
        problem = self.task.build(self.dataset.load(**taken), self._scheduled_settings, self.dtype)
        whole = replace(
            problem.workload, settings=self.settings, steps=self.steps, widened=self.widened
        )
        # Published coefficients hold only for the model that was published with them.
        is_published = self.dataset.model.items() <= self.settings.items()
        return replace(
            problem, workload=whole, certified=problem.certified if is_published else None
        )


def find_task(name: str, options: Options) -> Task:
    """A shipped one by its name, or a user's own by the path of its folder."""
    if name not in tasks() and is_path(name):
        return own_task(name, options)
    require_choice("task", name, tasks())
    return tasks()[name]


def specs(options: Options, task_names: list[str]) -> list[Spec]:
    chosen = [find_task(name, options) for name in task_names]
    if len({task.name for task in chosen}) < len(chosen):
        raise InputError("two of these tasks have the same name; run them one at a time")
    asked: dict[str, list[str]] = {}
    for text in options.set:
        key, values = pair("--set", text)
        if key in asked:
            raise InputError(f"{key} is set twice; to sweep it, write --set {key}=A,B")
        asked[key] = values.split(",")

    bases = list(_bases(options, chosen))
    known = {key: None for task, _, dataset in bases for key in settings_of(task, dataset)}
    for key in asked:
        if key in SHAPE and key not in known:
            raise InputError(f"{key} is a setting of generated data; try --dataset plane or waves")
        require_choice("setting", key, known)

    found: list[Spec] = []
    for task, size, dataset in bases:
        own = settings_of(task, dataset)
        sweep = {
            key: list({written(v := own[key].parse(key, t)): v for t in texts}.values())
            for key, texts in asked.items()
            if key in own
        }
        checked = ("float64",) if task.folder else DTYPES
        dtypes = options.dtype or (checked if options.command == "check" else (task.dtype,))
        if len(found) + prod(map(len, [*sweep.values(), dtypes])) > MOST_WORKLOADS:
            raise InputError(f"a sweep is limited to {MOST_WORKLOADS:,} workloads")
        for values, dtype in product(product(*sweep.values()), dict.fromkeys(dtypes)):
            spec = _spec(task, size, dataset, dict(zip(sweep, values, strict=True)), dtype)
            found.append(replace(spec, is_run_whole=options.command == "train"))
            if found[-1].is_run_whole and spec.steps > MOST_STEPS:
                raise InputError(
                    f"{spec.name} has {spec.steps:,} steps; the limit is {MOST_STEPS:,}"
                )
    return found


def single_spec(options: Options, task: str) -> Spec:
    """With its whole recipe."""
    found = specs(replace(options, command="train"), [task])
    if len(found) != 1:
        raise InputError(f"these options describe {len(found)} workloads; choose one")
    return found[0]


def exercise_specs(options: Options, task_names: list[str]) -> Iterator[Spec]:
    """Widened to float64, unless a dtype is asked for."""
    for task, dtype in product(map(tasks().__getitem__, task_names), options.dtype or ["float64"]):
        for preset in task.exercises or [Preset(task.small.dataset, {})]:
            spec = _spec(task, "small", DATASETS[preset.dataset], dict(preset.settings), dtype)
            yield replace(spec, is_exercise=True, widened=not options.dtype)


def settings_of(task: Task, dataset: Dataset) -> dict[str, Setting]:
    return {key: SHAPE[key] for key in SHAPE if key in dataset.takes} | dict(task.settings)


def default_settings(task: Task, preset: Preset, dataset: Dataset) -> dict[str, Any]:
    given = {"rows": dataset.rows, "features": dataset.features, **preset.settings, **dataset.model}
    return {key: given.get(key, s.default) for key, s in settings_of(task, dataset).items()}


def _bases(options: Options, chosen: list[Task]) -> Iterator[tuple[Task, str, Dataset]]:
    for name in options.dataset:
        require_choice("dataset", name, DATASETS)
    own = UserData(options) if options.data is not None else None
    for task, size in product(chosen, dict.fromkeys(options.size or ["small"])):
        if task.folder:
            yield task, size, own_dataset(task.folder)
            continue
        if own:
            yield task, size, own.dataset_for(task, size)
            continue
        for dataset in dict.fromkeys(options.dataset or [getattr(task, size).dataset]):
            if DATASETS[dataset].is_series or not task.needs_series:
                yield task, size, DATASETS[dataset]
            elif options.tasks:
                series = ", ".join(each.name for each in DATASETS.values() if each.is_series)
                raise InputError(f"{task.name} needs a series, not {dataset}; choose from {series}")


def _spec(task: Task, size: str, dataset: Dataset, chosen: dict[str, Any], dtype: str) -> Spec:
    preset = getattr(task, size)
    changes = [] if dataset.name == preset.dataset else [dataset.name]
    changes += [f"{key}={written(value)}" for key, value in chosen.items()]
    settings = default_settings(task, preset, dataset) | chosen
    return Spec(task, size, dataset, settings, dtype, tuple(changes))
