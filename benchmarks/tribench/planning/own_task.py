"""A user's folder as a task, with its data."""

import json
import math
from typing import Any

import numpy as np

from tribench.errors import InputError
from tribench.interface import Array, Settings
from tribench.options import Options, written
from tribench.tasks.definition import Cost, Preset, Problem, Task, rmse
from tribench.tasks.recipe import training_workload
from tribench.tasks.settings import TRAINING, Setting, switch
from tribench.user_folder import DEFAULTS, TASK_FILE, Folder, read_folder
from tribench_datasets import Dataset, Table


def own_task(path: str, options: Options) -> Task:
    if options.data is not None or options.dataset or options.size or options.impl:
        raise InputError(
            f"{path} has its own data and files, so it takes no --data, --dataset, --size or --impl"
        )
    folder = read_folder(path, options.worker_timeout)
    if options.command == "check" and len(folder.files) == 1:  # it can still be timed or trained
        raise InputError(
            f"{path} has no port to compare with {folder.original.path.name}: "
            "no other file there sets FRAMEWORK"
        )
    for key in DEFAULTS:
        if (
            TRAINING[key].parse(f"{key} in {TASK_FILE}", written(folder.settings[key]))
            != folder.settings[key]
        ):
            raise InputError(f"{key} in {TASK_FILE} must be {TRAINING[key].valid}, not text")

    def cost(rows: int, features: int, settings: Settings) -> Cost:
        x, y = folder.data(settings)  # the model's size is known only to its workers
        return Cost(len(x), x[0].size + y[0].size, 0, 0, 0)

    def build(table: Table, settings: Settings, dtype: str) -> Problem:
        workload = training_workload(folder.path.name, settings, dtype, table.x, table.y, {})
        targets, rows = table.y.reshape(len(table.y), -1), np.arange(len(table.y))
        return Problem(
            workload, table, workload.x, targets, rows, lambda predictions: predictions, None
        )

    preset = Preset(TASK_FILE, folder.settings)
    return Task(
        name=folder.path.name,
        position=0,
        summary=f"a model of your own, whose original is {folder.original.path.name}",
        maths=(),
        notes=(),
        blanks={},
        settings={
            k: TRAINING[k] if k in DEFAULTS else _setting(v) for k, v in folder.settings.items()
        },
        small=preset,
        large=preset,
        build=build,
        cost=cost,
        kind="own",
        folder=folder,
    )


def own_dataset(folder: Folder) -> Dataset:
    def load(**settings: Any) -> Table:
        return Table(*folder.data(settings), (), "y", needs_scaling=False)

    return Dataset(TASK_FILE, "", load, 0, 0, takes=tuple(folder.settings))


def scored(predictions: Array, y: Array) -> tuple[Array, dict[str, float]]:
    """The predictions in rows, as classes where the labels show that; and what metric fits."""
    if y.dtype.kind != "f" and predictions.shape[-1] > 1 and predictions[..., 0].size == y.size:
        classes = predictions.argmax(axis=-1).reshape(len(y), -1)
        return classes, {"train_accuracy": float(np.mean(classes == y.reshape(classes.shape)))}
    rows = predictions.reshape(len(y), -1)
    # Targets of 0 and 1 usually go with logits, whose distance from them means nothing.
    is_regression = rows.size == y.size and not np.isin(y, (0, 1)).all()
    return rows, {"train_rmse": rmse(rows, y.reshape(rows.shape))} if is_regression else {}


def _setting(default: Any) -> Setting:
    """`--set` takes a value of the same type."""
    if isinstance(default, bool):
        return switch(default)
    if isinstance(default, str):
        return Setting(default, "text", str, keeps_case=True)
    if isinstance(default, int | float):
        return Setting(default, "a number", lambda text: _number(text, default), math.isfinite)
    return Setting(
        default, "numbers written like 10x5", lambda text: [_number(t) for t in text.split("x")]
    )


def _number(text: str, like: float = 0) -> float:
    value = json.loads(text) if text.lstrip("-").isdigit() else float(text)
    return float(value) if isinstance(like, float) else value
