"""A multilayer perceptron with a linear output."""

from itertools import pairwise

import numpy as np

from tribench.interface import Settings
from tribench.tasks.definition import Cost, Preset, Problem, Task
from tribench.tasks.recipe import dense_cost, table_problem, weight_generator, xavier
from tribench.tasks.settings import TRAINING, Setting, choice
from tribench_datasets import Table, phone_demand_weights


def build(table: Table, settings: Settings, dtype: str) -> Problem:
    widths, rng = [table.x.shape[1], *settings["hidden"], 1], weight_generator(settings)
    weights = {}
    for i, (m, n) in enumerate(pairwise(widths)):
        weights[f"dense{i}.kernel"], weights[f"dense{i}.bias"] = xavier(rng, m, n), np.zeros(n)
    if widths == [3, 10, 5, 1] and settings["seed"] == 0:
        weights = phone_demand_weights()
    return table_problem(TASK.name, table, settings, dtype, weights, "min-max")


def cost(rows: int, features: int, settings: Settings) -> Cost:
    return dense_cost(rows, [features, *settings["hidden"], 1])


TASK = Task(
    name="mlp",
    position=4,
    summary="a multilayer perceptron that predicts weekly phone demand",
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
    build=build,
    cost=cost,
)
