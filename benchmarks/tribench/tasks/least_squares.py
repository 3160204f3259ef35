"""The coefficients that minimise the squared error, in closed form."""

import numpy as np

from tribench.errors import InputError
from tribench.interface import Array, Settings, Weights, Workload
from tribench.tasks.definition import Cost, Preset, Problem, Task
from tribench.tasks.settings import SEED, choice, switch, whole
from tribench_datasets import Table

MOST_COEFFICIENTS = 1025
# Smallest over largest singular value, with columns scaled. NIST's hardest set has 2e-10.
DEPENDENT = 1e-11


def build(table: Table, settings: Settings, dtype: str) -> Problem:
    x, names = table.x, list(table.features)
    with np.errstate(over="ignore"):
        if settings["degree"] > 1:
            powers = range(1, settings["degree"] + 1)
            x, names = x ** np.array(powers), [names[0], *(f"{names[0]}^{k}" for k in powers[1:])]
        if settings["intercept"]:
            x, names = np.column_stack([np.ones(len(x)), x]), ["intercept", *names]
        design = np.ascontiguousarray(x, dtype)
    if not np.isfinite(design).all():
        raise InputError(f"the columns overflow {dtype}; lower the degree")
    require_independent(x, names)

    def coefficients(weights: Weights) -> dict[str, float]:
        return dict(zip(names, weights["coefficients"][:, 0].tolist(), strict=True))

    workload = Workload("least-squares", settings, design, np.ascontiguousarray(table.y, dtype))
    return Problem(workload, table, design, table.y, np.arange(len(x)), np.positive, coefficients)


def require_independent(x: Array, names: list[str]) -> None:
    if len(x) < len(names):
        raise InputError(
            f"fewer rows ({len(x)}) than coefficients ({len(names)}: {_listed(names)}), "
            "so least squares has no single answer"
        )
    largest = np.abs(x).max(axis=0)
    r = np.linalg.qr(x / np.where(largest > 0, largest, 1), mode="r")
    lengths = np.linalg.norm(r, axis=0)
    _, singular, directions = np.linalg.svd(r / np.where(lengths > 0, lengths, 1))
    null = directions[singular <= DEPENDENT * singular[0]]
    if len(null):
        involved = [
            name for name, part in zip(names, np.abs(null).T, strict=True) if max(part) > 1e-6
        ]
        raise InputError(
            f"these columns are linearly dependent, to within rounding: {_listed(involved)}. "
            "Least squares has no single answer; leave one out, or lower the degree"
        )


def _listed(names: list[str], most: int = 20) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if names[most:] else "")


def cost(rows: int, features: int, settings: Settings) -> Cost:
    if settings["degree"] > 1 and features > 1:
        raise InputError(f"degree takes powers of a single feature, but the data has {features}")
    columns = features * settings["degree"] + settings["intercept"]
    if columns > MOST_COEFFICIENTS:
        raise InputError(f"least squares is limited to {MOST_COEFFICIENTS:,} coefficients")
    return Cost(rows, columns + 1, columns**2, 2 * columns, columns * (columns + 3))


TASK = Task(
    name="least-squares",
    position=1,
    summary="the coefficients that minimise the squared error, in closed form",
    settings={
        **SEED,
        "degree": whole(1, most=30),
        "intercept": switch(True),
        "method": choice("auto", "normal", "qr", "library"),
    },
    small=Preset("airline", {}),
    large=Preset("plane", {"rows": 200_000, "features": 64}),
    build=build,
    cost=cost,
    dtype="float64",
)
