"""The coefficients that minimise the squared error, in closed form."""

import numpy as np

from tribench.errors import InputError
from tribench.interface import Array, Settings, Weights, Workload
from tribench.tasks.definition import Cost, Preset, Problem, Task
from tribench.tasks.encodings import Powers
from tribench.tasks.recipe import mean_baseline
from tribench.tasks.settings import SEED, choice, switch, whole
from tribench_datasets import Table

MOST_COEFFICIENTS = 1025
# Smallest over largest singular value, with columns scaled. NIST's hardest set has 2e-10.
DEPENDENT = 1e-11


def build(table: Table, settings: Settings, dtype: str) -> Problem:
    powers = np.arange(1, settings["degree"] + 1)
    names = ["intercept"] * settings["intercept"] + list(table.features)
    names += [f"{table.features[0]}^{power}" for power in powers[1:]]
    if len(set(names)) < len(names):
        raise InputError("a feature is named 'intercept'; rename it, or --set intercept=false")

    encode = Powers(settings["degree"], settings["intercept"])

    def coefficients(weights: Weights) -> dict[str, float]:
        return dict(zip(names, weights["coefficients"][:, 0].tolist(), strict=True))

    with np.errstate(over="ignore"):
        exact = encode(table.x)[0]
        x, y = np.ascontiguousarray(exact, dtype), np.ascontiguousarray(table.y, dtype)
    if not (np.isfinite(x).all() and np.isfinite(y).all()):
        raise InputError(f"the columns overflow {dtype}; lower the degree, or use larger units")
    require_independent(exact, names)
    workload, rows = Workload(TASK.name, settings, x, y), np.arange(len(x))
    baselines = mean_baseline(table.y, len(x))
    reading = (table.y, rows, np.positive, encode, coefficients)
    return Problem(workload, table, x, *reading, baselines, certified=table.certified)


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
    maths=("L(w) = ‖Xw − y‖²", "w = (XᵀX)⁻¹ Xᵀy"),
    notes=(
        "Each framework's lstsq is another algorithm: pivoted QR in PyTorch, Cholesky "
        "in TensorFlow, the SVD in JAX. So the default, auto, is one algorithm written "
        "three times.",
        "A compiled graph cannot branch with Python's if. TensorFlow and JAX choose auto's "
        "route with cond; torch.compile goes back to Python for it, which is a graph break.",
    ),
    blanks={
        "normal": "return (XᵀX)⁻¹ Xᵀy, for x of shape (rows, columns) and y of shape (rows, 1)",
        "qr": "factor X = QR, and return the w that solves Rw = Qᵀy",
    },
    settings={
        **SEED,
        "degree": whole(1, most=30),
        "intercept": switch(True),
        "method": choice("auto", "normal", "qr", "library"),
    },
    small=Preset("airline", {}),
    large=Preset("plane", {"rows": 200_000, "features": 64}),
    describe=lambda s: f"A polynomial of degree {s['degree']}, solved by the method {s['method']}.",
    build=build,
    cost=cost,
    dtype="float64",
    kind="solved",
    hints=lambda settings: {
        "solution": (
            "a missing transpose, or a product in the wrong order",
            "the normal equations, which square the condition number",
            "a cut-off (rcond) that discards real directions, or a ridge term",
        )
    },
    exercises=tuple(
        Preset("plane", {"method": method, **shape})
        for method in ("normal", "qr")
        for shape in ({"rows": 17, "features": 4}, {"rows": 9, "features": 6, "intercept": False})
    ),
)
