"""A multilayer perceptron with a linear output."""

from itertools import pairwise

import numpy as np

from tribench.interface import Settings
from tribench.tasks.definition import Cost, Preset, Problem, Task
from tribench.tasks.recipe import (
    ADAM_HINTS,
    FULL_BATCHES,
    MINI_BATCHES,
    STEP_AND_LOOP,
    dense_cost,
    table_problem,
    training_rows,
    weight_generator,
    xavier,
)
from tribench.tasks.settings import TRAINING, Setting, choice
from tribench.terms import Hints
from tribench_datasets import Table, phone_demand_weights


def build(table: Table, settings: Settings, dtype: str) -> Problem:
    widths, rng = [table.x.shape[1], *settings["hidden"], 1], weight_generator(settings)
    weights = {}
    for i, (m, n) in enumerate(pairwise(widths)):
        weights[f"dense{i}.kernel"], weights[f"dense{i}.bias"] = xavier(rng, m, n), np.zeros(n)
    if widths == [3, 10, 5, 1] and settings["seed"] == 0:  # those behind the published losses
        weights = phone_demand_weights()
    return table_problem(TASK.name, table, settings, dtype, weights, "min-max")


def cost(rows: int, features: int, settings: Settings) -> Cost:
    return dense_cost(training_rows(rows, settings), [features, *settings["hidden"], 1])


def adapt(table: Table) -> Settings:
    """Past the classroom's 10,000 rows, about as many steps but on mini-batches."""
    if len(table.y) <= 10_000:
        return {"test_share": 0.2}
    epochs = max(round(20_000 * 512 / len(table.y)), 1)
    return {"test_share": 0.2, "batch_size": 512, "epochs": epochs}


def hints(settings: Settings) -> Hints:
    of_sgd = ("another momentum, dampening, or Nesterov's momentum for the plain one",)
    return {
        "forward pass": ("another activation, one too few or too many, or a missing bias",),
        "update": ADAM_HINTS if settings["optimizer"] == "adam" else of_sgd,
    }


def describe(settings: Settings) -> str:
    widths = " and ".join(map(str, settings["hidden"]))
    sgd = f"SGD with momentum {settings['momentum']}"
    rule = "Adam" if settings["optimizer"] == "adam" else sgd
    return (
        f"An MLP with hidden layers of {widths} {settings['activation']} units, trained by {rule}."
    )


TASK = Task(
    name="mlp",
    position=4,
    summary="a multilayer perceptron that predicts a number",
    maths=(
        "h₀ = X,  hᵢ = σ(hᵢ₋₁Wᵢ + bᵢ),  ŷ = hₙW + b",
        "L = mean((ŷ − y)²)",
        "v ← μv + ∂L/∂θ,  θ ← θ − ηv  (or Adam)",
    ),
    notes=(
        "Keras puts the activation inside the layer, and sizes each layer from its first input.",
        "Keras's Adam adds epsilon before the bias correction. PaperAdam moves it to "
        "where PyTorch and Optax have it.",
    ),
    blanks={
        "forward": "run x through the dense layers, with the activation after all but the last",
        "loss": "return the mean of the squared errors, as one number",
        "optimizer": "return SGD with settings['momentum'], or Adam (epsilon 1e-8) where "
        "settings['optimizer'] is 'adam'",
        **STEP_AND_LOOP,
    },
    settings={
        **TRAINING,
        "hidden": Setting(
            [10, 5],
            "up to 32 widths from 1, written like 10x5",
            lambda text: [int(width) for width in text.split("x")],
            lambda widths: min(widths) >= 1 and len(widths) <= 32,
        ),
        "activation": choice("sigmoid", "tanh", "relu"),
        "optimizer": choice("sgd", "adam"),
        "momentum": Setting(0.9, "from 0 to below 1 (for sgd)", float, lambda m: 0 <= m < 1),
        "test_share": Setting(0.0, "from 0 to below 1", float, lambda share: 0 <= share < 1),
    },
    small=Preset("phone-demand", {"learning_rate": 0.3, "epochs": 5000}),
    large=Preset(
        "hills",
        {
            "rows": 16_384,
            "features": 256,
            "hidden": [1024, 1024],
            "activation": "relu",
            "optimizer": "adam",
            "learning_rate": 0.001,
            "batch_size": 512,
            "epochs": 10,
        },
    ),
    describe=describe,
    build=build,
    cost=cost,
    adapt=adapt,
    hints=hints,
    exercises=(
        Preset(
            "hills", MINI_BATCHES | {"hidden": [7, 3, 6], "activation": "tanh", "momentum": 0.5}
        ),
        Preset("hills", MINI_BATCHES | {"hidden": [7], "activation": "relu", "optimizer": "adam"}),
        Preset("hills", FULL_BATCHES | {"hidden": [4], "momentum": 0.0}),
    ),
)
