"""A one-step-ahead forecast of a series, less its trend."""

from itertools import pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tribench.errors import InputError
from tribench.interface import Array, Settings, Weights
from tribench.tasks.definition import Cost, Preset, Problem, Task
from tribench.tasks.encodings import Windows
from tribench.tasks.recipe import ADAM_HINTS, STEP_AND_LOOP, training_workload, weight_generator
from tribench.tasks.settings import TRAINING, switch, whole
from tribench.terms import Hints
from tribench_datasets import Table

TRAINING_SHARE = 0.67
SHORT = {"rows": 50, "hidden": 5, "batch_size": 7, "epochs": 1}  # five steps, for exercises
HINTS: Hints = {
    "forward pass": (
        "gates in another order than input, forget, cell, output",
        "the recurrence run across the batch (PyTorch needs batch_first=True)",
        "another time step's output than the last, or a missing ReLU between dense layers",
    ),
    "update": ADAM_HINTS,
    "extra": ("PyTorch's second LSTM bias left trainable: zero bias_hh and freeze it",),
}


def build(table: Table, settings: Settings, dtype: str) -> Problem:
    time, series, window = table.x[:, 0], table.y[:, 0], settings["window"]
    split = int(TRAINING_SHARE * len(series))
    if settings["log"] and series.min() <= 0:
        raise InputError(f"log=true needs values above 0, but the series reaches {series.min():g}")
    forward, back = (np.log, np.exp) if settings["log"] else (np.positive, np.positive)

    # The trend and the scale see the training rows alone, or the test would be no test.
    values = forward(series)
    trend = np.polynomial.Polynomial.fit(time[:split], values[:split], settings["trend"])
    spread = np.std((values - trend(time))[:split])
    if spread <= 1e-12 * np.abs(values).max():
        raise InputError("the training values lie on their trend, which leaves nothing to learn")

    rows = table.window_targets(window)
    training = int(np.sum(rows < split))
    if training in (0, len(rows)):
        raise InputError(f"the gaps leave no window of {window} to train on, or none to test on")
    windows = sliding_window_view((values - trend(time)) / spread, window + 1)[rows - window]
    x, y = windows[:, :-1, None].astype(dtype), windows[:, -1:]

    def to_units(predictions: Array) -> Array:
        return back(predictions * spread + trend(time[rows])[:, None])

    fitted = (trend.coef.astype(float).tolist(), trend.domain.tolist(), float(spread))
    end = (time[-window:].tolist(), series[-window:].tolist(), len(series))
    encode = Windows(settings["log"], *fitted, *end)
    weights = first_weights(settings)
    workload = training_workload(TASK.name, settings, dtype, x[:training], y[:training], weights)
    naive = naive_errors(table, rows[training:])
    reading = (table.y[rows], rows, to_units, encode)
    return Problem(
        workload, table, x, *reading, None, naive, back(trend(time)), test_y=y[training:]
    )


def naive_errors(table: Table, test_rows: Array) -> dict[str, float]:
    time, series, errors = table.x[:, 0], table.y[:, 0], {}
    for name, lag in {"last value": 1, "last season": table.season}.items():
        if lag:
            earlier = np.searchsorted(time, time[test_rows] - lag)
            known = time[earlier] == time[test_rows] - lag
            if known.any():
                misses = (series[test_rows] - series[earlier])[known]
                errors[name] = float(np.sqrt(np.mean(misses**2)))
    return errors


def adapt(table: Table) -> Settings:
    """No more steps than the airline recipe takes, unless one epoch is longer."""
    windows = max(int(TRAINING_SHARE * len(table.y)) - 3, 1)
    return {"epochs": int(np.clip(round(93_000 / windows), 1, 1000))}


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


def describe(settings: Settings) -> str:
    layers = f"{settings['layers']} layer{'s' * (settings['layers'] > 1)}"
    return (
        f"An LSTM with {layers} of {settings['hidden']} units, trained by Adam to predict a value "
        f"from the {settings['window']} before it."
    )


TASK = Task(
    name="lstm",
    position=5,
    summary="an LSTM that forecasts the next value of a series",
    maths=(
        "i, f, g, o = split(xₜW + hₜ₋₁U + b)",
        "cₜ = σ(f) ⊙ cₜ₋₁ + σ(i) ⊙ tanh(g)",
        "hₜ = σ(o) ⊙ tanh(cₜ)",
        "ŷ = (the last h) V + d,  L = mean((ŷ − y)²),  trained by Adam",
    ),
    notes=(
        "PyTorch has two biases in a layer, and takes time as the first axis by "
        "default. One bias is frozen at zero.",
        "PyTorch and Flax return every time step; Keras returns the last unless asked for all.",
        "torch.compile leaves nn.LSTM out, and compiles the rest of the step around it.",
        "Outside jit, Flax's nnx.RNN compiles at every call, so the JAX file writes the "
        "time loop out for eager mode.",
    ),
    blanks={
        "forward": "run x, (batch, time, features), through the LSTM; then its last output through"
        " the dense layers, with ReLU between them",
        "loss": "return the mean of the squared errors, as one number",
        "optimizer": "return the paper's Adam at settings['learning_rate']: betas 0.9 and 0.999, "
        "epsilon 1e-8",
        **STEP_AND_LOOP,
    },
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
    describe=describe,
    build=build,
    cost=cost,
    needs_series=True,
    adapt=adapt,
    hints=lambda settings: HINTS,
    exercises=(
        Preset("waves", SHORT | {"window": 4, "layers": 2, "head": 3, "learning_rate": 0.004}),
        Preset("waves", SHORT | {"window": 2, "learning_rate": 0.02}),
    ),
)
