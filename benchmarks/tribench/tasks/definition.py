"""What a task is made of."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from tribench.interface import Array, Settings, Weights, Workload
from tribench.tasks.encodings import Encoding
from tribench.tasks.settings import Setting
from tribench.terms import Hints, Kind
from tribench.user_folder import Folder
from tribench_datasets import Table

Metric = Callable[[Array, Array], float]  # of predictions and targets, in the data's units


def rmse(predictions: Array, targets: Array) -> float:
    return float(np.sqrt(np.mean((predictions - targets) ** 2)))


@dataclass(frozen=True)
class Scale:
    """Takes columns from their own units to the model's, and back."""

    offset: Array | float = 0.0
    spread: Array | float = 1.0

    def apply(self, values: Array) -> Array:
        return (values - self.offset) / self.spread

    def undo(self, values: Array) -> Array:
        return values * self.spread + self.offset


@dataclass(frozen=True)
class Problem:
    """A workload, and what it takes to read its results in the data's own units."""

    workload: Workload
    table: Table
    inputs: Array  # for the model: the training rows, then any test rows
    targets: Array  # for those rows, in the data's units
    rows: Array  # where each of them is in the table
    to_units: Callable[[Array], Array]  # takes the predictions for those rows
    encode: Encoding | None  # for new data
    coefficients: Callable[[Weights], dict[str, float]] | None = None
    baselines: dict[str, float] = field(default_factory=dict)  # RMSE of naive predictions
    trend: Array | None = None  # of a series, for every row of the table
    certified: Array | None = None  # published coefficients
    test_y: Array | None = None  # the targets of the test rows, in the model's units


@dataclass(frozen=True)
class Cost:
    """The size of a workload, known before any of it is made."""

    rows: int  # for training
    values_per_row: int  # inputs and targets
    parameters: int
    activations_per_row: int
    flops_per_row: int  # in the matrix products of one step


@dataclass(frozen=True)
class Preset:
    dataset: str
    settings: Mapping[str, Any]


@dataclass(frozen=True)
class Task:
    name: str
    position: int  # in a course, and so in every table
    summary: str
    maths: tuple[str, ...]
    notes: tuple[str, ...]  # on where the frameworks differ
    blanks: Mapping[str, str]  # the parts that an exercise leaves open, each with its prompt
    settings: Mapping[str, Setting]
    small: Preset
    large: Preset
    build: Callable[[Table, Settings, str], Problem]  # from data, settings and dtype
    cost: Callable[[int, int, Settings], Cost]  # from rows, features and settings
    describe: Callable[[Settings], str] = lambda settings: ""  # the model and its optimiser
    kind: Kind = "trained"
    dtype: str = "float32"
    needs_series: bool = False
    is_convex: bool = False  # so that training cannot amplify rounding
    adapt: Callable[[Table], Settings] = lambda table: {}  # defaults that suit a user's data
    metrics: Mapping[str, Metric] = field(default_factory=lambda: {"rmse": rmse})
    hints: Callable[[Settings], Hints] = lambda settings: {}  # the mistakes that this task invites
    exercises: tuple[Preset, ...] = ()  # short recipes that reach every blank, unlike the presets
    folder: Folder | None = None  # of a user's own model
