"""What the trained tasks share: the batch schedule, first weights and scaling."""

import math
from collections.abc import Callable
from functools import partial
from itertools import pairwise

import numpy as np

from tribench.interface import Array, Settings, Weights, Workload
from tribench.tasks.definition import Cost, Problem, Scale, rmse
from tribench.tasks.encodings import Scaling
from tribench_datasets import Table

ADAM_HINTS = (
    "another Adam: the recipe's has betas 0.9 and 0.999, epsilon 1e-8, and no AMSGrad or decay",
)
# The last two blanks of an exercise.
STEP_AND_LOOP = {
    "train_step": "find the loss on x and y and its gradients, have the optimiser update the "
    "weights, and return that loss",
    "fit": "call step(x, y) on exactly `steps` of the batches, which never end, and return the "
    "list of losses",
}
# The exercises' recipes: seven mini-batches, and five full ones.
MINI_BATCHES = {"rows": 23, "features": 5, "batch_size": 7, "epochs": 2, "learning_rate": 0.03}
FULL_BATCHES = {"rows": 11, "features": 2, "epochs": 5, "learning_rate": 0.004}


def batch_rows(rows: int, settings: Settings) -> int:
    size = settings.get("batch_size", "full")
    return rows if size == "full" else min(size, rows)


def recipe_steps(rows: int, settings: Settings) -> int:
    return -(-settings.get("epochs", 1) * rows // batch_rows(rows, settings))


def training_workload(
    task: str, settings: Settings, dtype: str, x: Array, y: Array, weights: Weights
) -> Workload:
    """Mini-batches are cut from a stream of shuffles, so all have one shape and no row is lost."""
    rows = len(x)
    size, steps, batches = batch_rows(rows, settings), recipe_steps(rows, settings), None
    if size < rows:
        epochs = np.tile(np.arange(rows, dtype=np.int32), (settings["epochs"] + 1, 1))
        stream = np.random.default_rng([settings["seed"], 1]).permuted(epochs, axis=1).ravel()
        batches = stream[: steps * size].reshape(steps, size)
    weights = {name: values.astype(dtype) for name, values in weights.items()}
    # Labels and tokens stay whole numbers, in the one width that PyTorch takes for both.
    x, y = (np.ascontiguousarray(a, dtype if a.dtype.kind in "fb" else np.int64) for a in (x, y))
    return Workload(task, settings, x, y, weights, batches, steps, float_type=dtype)


def weight_generator(settings: Settings) -> np.random.Generator:
    return np.random.default_rng([settings["seed"], 2])  # a stream apart from data and batches


def xavier(rng: np.random.Generator, inputs: int, outputs: int) -> Array:
    limit = np.sqrt(6 / (inputs + outputs))
    return rng.uniform(-limit, limit, (inputs, outputs))


def scale_of(values: Array, kind: str) -> Scale:
    """A constant column is left unstretched."""
    if kind == "min-max":
        offset, spread = values.min(axis=0), np.ptp(values, axis=0)
    elif kind == "standard":
        offset, spread = values.mean(axis=0), values.std(axis=0) * (np.ptp(values, axis=0) > 0)
    else:  # for a model with no bias, which a shift would change
        offset, spread = np.zeros(values.shape[1]), np.sqrt(np.mean(values**2, axis=0))
    return Scale(offset, np.where(spread > 0, spread, 1))


def table_problem(
    task: str,
    table: Table,
    settings: Settings,
    dtype: str,
    weights: Weights,
    scaling: str,
    coefficients: Callable[[Table, Scale, Scale, Weights], dict[str, float]] | None = None,
) -> Problem:
    rows, split = np.arange(len(table.y)), training_rows(len(table.y), settings)
    if split < len(rows):
        rows = np.random.default_rng([settings["seed"], 3]).permutation(rows)
    x, y = table.x[rows], table.y[rows]
    x_scale = y_scale = Scale()
    if table.needs_scaling:
        x_scale, y_scale = scale_of(x[:split], scaling), scale_of(y[:split], scaling)
    inputs = x_scale.apply(x).astype(dtype)
    workload = training_workload(
        task, settings, dtype, inputs[:split], y_scale.apply(y[:split]), weights
    )
    named = None
    if coefficients and workload.outputs == 1:
        named = partial(coefficients, table, x_scale, y_scale)
    scales = (x_scale.offset, x_scale.spread, y_scale.offset, y_scale.spread)
    encode = Scaling(*(np.ravel(each).tolist() for each in scales))
    reading = (y, rows, y_scale.undo, encode, named, mean_baseline(y, split))
    test_y = y_scale.apply(y[split:]) if split < len(y) else None
    return Problem(workload, table, inputs, *reading, test_y=test_y)


def training_rows(rows: int, settings: Settings) -> int:
    return max(rows - math.ceil(rows * settings.get("test_share", 0)), 1)


def mean_baseline(y: Array, split: int) -> dict[str, float]:
    """On the test rows, where there are any."""
    judged = y[split:] if split < len(y) else y
    return {"the mean": rmse(y[:split].mean(axis=0), judged)}


def descent_for(table: Table, scaling: str) -> Settings:
    """A rate that cannot diverge, and enough epochs for the flattest direction, within reason."""
    x = scale_of(table.x, scaling).apply(table.x)
    curvatures = np.linalg.eigvalsh(x.T @ x / len(x))
    steepest = max(curvatures[-1], 1)  # the bias has 1
    epochs = 12 * steepest / max(curvatures[0], 1e-9) / 1.6
    most = max(min(50_000, 2e10 / x.size), 200)
    rate = float(f"{0.8 / steepest:.2g}")
    return {"learning_rate": rate, "epochs": int(round(np.clip(epochs, 200, most), -2))}


def dense_cost(rows: int, widths: list[int]) -> Cost:
    products = [m * n for m, n in pairwise(widths)]
    # One product forward and two backward, but the data needs no gradient.
    flops = 6 * sum(products) - 2 * products[0]
    return Cost(rows, widths[0] + widths[-1], sum(products), sum(widths), flops)
