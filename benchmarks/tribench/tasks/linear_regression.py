"""The stock dense layer and the stock SGD."""

import numpy as np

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
    xavier,
)
from tribench.tasks.settings import TRAINING
from tribench_datasets import Table


def build(table: Table, settings: Settings, dtype: str) -> Problem:
    kernel = xavier(weight_generator(settings), table.x.shape[1], 1)
    weights = {"kernel": kernel, "bias": np.zeros(1)}
    return table_problem(TASK.name, table, settings, dtype, weights, "standard", coefficients)


def coefficients(table: Table, x: Scale, y: Scale, weights: Weights) -> dict[str, float]:
    slopes = weights["kernel"][:, 0].astype(float) * y.spread / x.spread
    intercept = y.undo(weights["bias"].astype(float)) - np.sum(slopes * x.offset)
    return {"intercept": intercept.item()} | dict(zip(table.features, slopes.tolist(), strict=True))


def cost(rows: int, features: int, settings: Settings) -> Cost:
    return dense_cost(rows, [features, 1])


TASK = Task(
    name="linear-regression",
    position=2,
    summary="the stock dense layer, trained by the stock SGD",
    maths=("ŷ = XW + b", "L = mean((ŷ − y)²)", "θ ← θ − η ∂L/∂θ"),
    notes=(
        "PyTorch stores a kernel as (outputs, inputs); Keras and Flax store its transpose.",
        "Keras's loss function takes the targets first and averages only the last axis."
        " Optax's l2_loss is half the squared error.",
    ),
    blanks={
        "forward": "return the dense layer's output for x",
        "loss": "return the mean of the squared errors, as one number",
        "optimizer": "return the stock SGD, at settings['learning_rate']",
        **STEP_AND_LOOP,
    },
    settings=TRAINING,
    small=Preset("line", {"epochs": 200}),
    large=Preset("plane", {"rows": 100_000, "features": 256}),
    describe=lambda settings: "One dense layer, trained by SGD.",
    build=build,
    cost=cost,
    adapt=lambda table: descent_for(table, "standard"),
    is_convex=True,
    hints=lambda settings: {"forward pass": ("an activation, or a missing bias",)},
    exercises=(Preset("plane", MINI_BATCHES), Preset("plane", FULL_BATCHES)),
)
