"""A one-step-ahead forecast of a series, less its trend."""

from itertools import pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tribench.errors import InputError
from tribench.interface import Array, Settings, Weights
from tribench.tasks.definition import Cost, Preset, Problem, Task
from tribench.tasks.recipe import training_workload, weight_generator
from tribench.tasks.settings import TRAINING, switch, whole
from tribench_datasets import Table

TRAINING_SHARE = 0.67


def build(table: Table, settings: Settings, dtype: str) -> Problem:
    series, window = table.y[:, 0], settings["window"]
    time, split = np.arange(len(series)), int(TRAINING_SHARE * len(series))
    if settings["log"] and series.min() <= 0:
        raise InputError(f"log=true needs values above 0, but the series reaches {series.min():g}")
    forward, back = (np.log, np.exp) if settings["log"] else (np.positive, np.positive)

    # The trend and the scale see the training rows alone, or the test would be no test.
    values = forward(series)
    trend = np.polynomial.Polynomial.fit(time[:split], values[:split], settings["trend"])(time)
    spread = np.std((values - trend)[:split])
    windows = sliding_window_view((values - trend) / spread, window + 1)
    x, y = windows[:, :-1, None].astype(dtype), windows[:, -1:]

    def to_units(predictions: Array) -> Array:
        return back(predictions * spread + trend[window:, None])

    baselines = {
        name: float(np.sqrt(np.mean((series[split:] - series[split - lag : -lag]) ** 2)))
        for name, lag in {"last value": 1, "last season": table.season}.items()
        if lag and lag <= split
    }
    x_train, y_train = x[: split - window], y[: split - window]
    workload = training_workload("lstm", settings, dtype, x_train, y_train, first_weights(settings))
    return Problem(
        workload, table, x, table.y[window:], time[window:], to_units, None, baselines, back(trend)
    )


def shapes(settings: Settings) -> dict[str, tuple[int, ...]]:
    hidden, head = settings["hidden"], settings["head"]
    named: dict[str, tuple[int, ...]] = {}
    for i in range(settings["layers"]):
        named[f"lstm{i}.kernel"] = (hidden if i else 1, 4 * hidden)
        named[f"lstm{i}.recurrent"] = (hidden, 4 * hidden)
        named[f"lstm{i}.bias"] = (4 * hidden,)
    for i, (m, n) in enumerate(pairwise([hidden, head, 1] if head else [hidden, 1])):
        named[f"dense{i}.kernel"], named[f"dense{i}.bias"] = (m, n), (n,)
    return named


def first_weights(settings: Settings) -> Weights:
    rng, limit = weight_generator(settings), settings["hidden"] ** -0.5
    return {name: rng.uniform(-limit, limit, shape) for name, shape in shapes(settings).items()}


def cost(rows: int, features: int, settings: Settings) -> Cost:
    window, split = settings["window"], int(TRAINING_SHARE * rows)
    if split <= max(window, settings["trend"] + 1):
        raise InputError(
            f"the series is too short: {split} of its {rows} values train, and a window of "
            f"{window} with a trend of degree {settings['trend']} needs more"
        )
    sizes = {name: int(np.prod(shape)) for name, shape in shapes(settings).items()}
    products = sum(n * (window if "lstm" in name else 1) for name, n in sizes.items())
    activations = 8 * window * settings["hidden"] * settings["layers"] + settings["head"]
    return Cost(split - window, 2 * (window + 1), sum(sizes.values()), activations, 6 * products)


TASK = Task(
    name="lstm",
    position=5,
    summary="an LSTM that forecasts next month's airline passengers",
    settings={
        **TRAINING,
        "window": whole(3, most=10_000),
        "hidden": whole(64, most=100_000),
        "layers": whole(1, most=8),
        "head": whole(0, least=0, most=100_000),
        "trend": whole(2, least=0, most=10),
        "log": switch(False),
    },
    small=Preset("airline", {"learning_rate": 0.001, "batch_size": 8, "epochs": 1000}),
    large=Preset(
        "waves",
        {
            "rows": 10_000,
            "window": 64,
            "hidden": 256,
            "learning_rate": 0.001,
            "batch_size": 64,
            "epochs": 2,
        },
    ),
    build=build,
    cost=cost,
    needs_series=True,
)
