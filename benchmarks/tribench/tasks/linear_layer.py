"""A layer of one's own, and gradient descent written out by hand."""

import math

from tribench.errors import InputError
from tribench.interface import Settings, Weights
from tribench.tasks.definition import Cost, Preset, Problem, Scale, Task
from tribench.tasks.recipe import (
    FULL_BATCHES,
    MINI_BATCHES,
    STEP_AND_LOOP,
    dense_cost,
    descent_for,
    table_problem,
    weight_generator,
)
from tribench.tasks.settings import TRAINING, Setting, whole
from tribench_datasets import Table


def build(table: Table, settings: Settings, dtype: str) -> Problem:
    if settings["units"] != table.y.shape[1]:
        raise InputError(f"units must be {table.y.shape[1]}, the number of targets in this data")
    shape = (table.x.shape[1], settings["units"])
    weights = {"w": weight_generator(settings).normal(0, settings["init_std"], shape)}
    return table_problem(TASK.name, table, settings, dtype, weights, "uncentred", coefficients)


def coefficients(table: Table, x: Scale, y: Scale, weights: Weights) -> dict[str, float]:
    slopes = weights["w"][:, 0].astype(float) * y.spread / x.spread
    return dict(zip(table.features, slopes.tolist(), strict=True))


def cost(rows: int, features: int, settings: Settings) -> Cost:
    return dense_cost(rows, [features, settings["units"]])


TASK = Task(
    name="linear-layer",
    position=3,
    summary="a layer of one's own, and gradient descent written out by hand",
    maths=("ŷ = XW", "L = mean((ŷ − y)²)", "W ← W − η ∂L/∂W"),
    notes=(
        "PyTorch records every operation unless told not to; TensorFlow records only "
        "inside a tape; JAX records nothing, and differentiates a function.",
        "All three broadcast a (n,) target against (n, 1) predictions without an error.",
    ),
    blanks={
        "forward": "return the matrix product of x and the weights w",
        "loss": "return the mean of the squared errors, as one number",
        "train_step": "find the loss on x and y and its gradient, move model.w against that by the "
        "learning rate, in place, and return the loss",
        "fit": STEP_AND_LOOP["fit"],
    },
    settings={
        **TRAINING,
        "units": whole(1, most=100_000),
        "init_std": Setting(0.05, "a number from 0", float, lambda std: 0 <= std < math.inf),
    },
    small=Preset("ramp", {"epochs": 80}),
    # The loss averages over the units too, which is why the rate is so large.
    large=Preset("plane", {"rows": 4096, "features": 512, "units": 512, "learning_rate": 10.0}),
    describe=lambda s: (
        f"One matrix with {s['units']} output{'s' * (s['units'] > 1)}, trained by gradient descent."
    ),
    build=build,
    cost=cost,
    adapt=lambda table: descent_for(table, "uncentred"),
    is_convex=True,
    hints=lambda settings: {"forward pass": ("an elementwise product (*) for a matrix one (@)",)},
    exercises=(
        Preset("plane", MINI_BATCHES | {"units": 3}),
        Preset("plane", FULL_BATCHES | {"units": 2}),
    ),
)
