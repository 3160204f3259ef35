"""What a check concludes, and how a fault is put into words."""

from dataclasses import dataclass, field

import numpy as np

from tribench.interface import Array, Weights

CAUSES = {
    "forward pass": [
        "a weight loaded without its transpose (PyTorch stores outputs × inputs)",
        "LSTM gates in another order than input, forget, cell, output",
        "the recurrence run across the batch (PyTorch needs batch_first=True)",
        "another activation, or a missing bias",
    ],
    "loss": [
        "a (n,) target broadcast against (n, 1) predictions",
        "a halved loss (optax.l2_loss), or a sum for a mean",
    ],
    "gradient": [
        "a tensor cut off from autodiff (detach, stop_gradient, outside the tape)",
        "a hand-written derivative that is wrong",
    ],
    "update": [
        "gradients not cleared between steps (this shows from step 1)",
        "Nesterov for plain momentum, or another learning rate",
        "Adam's epsilon: it is 1e-8, added after the bias correction (not in Keras's Adam)",
        "a step skipped",
    ],
    "solution": [
        "the normal equations, which square the condition number",
        "a cut-off (rcond) that discards real directions",
    ],
    # Narrower than a place, where the numbers show more.
    "batch": ["the step trained on other rows: batches off by one, or shuffled again"],
    "extra": ["PyTorch's second LSTM bias left trainable: zero bias_hh and freeze it"],
    "names": ["`weights` must give every tensor of the reference, under its name"],
    "shape": ["a missing transpose, a squeeze, or a layer of another width"],
    "dtype": ["a float32 default (Flax's param_dtype, a Keras layer's dtype), or a cast"],
    "loop": ["state that is kept outside the model and optimiser, and survives a reset"],
}


@dataclass
class Finding:
    verdict: str
    reason: str | None = None
    error: float | None = None  # the largest, relative
    method: str | None = None  # "trajectory", "step by step" or "solution"
    errors_by_step: list[float] = field(default_factory=list)
    place: str | None = None
    tensor: str | None = None
    step: int | None = None
    details: str = ""


class Fault(Exception):
    """The first thing that is wrong."""

    def __init__(
        self, place: str, tensor: str, step: int, what: str, kind: str = "", numbers: str = ""
    ) -> None:
        causes = "\n".join(f"  - {cause}" for cause in CAUSES[kind or place])
        self.finding = Finding(
            "disagrees",
            reason=f"{place}, step {step}, {tensor}: {what}",
            place=place,
            tensor=tensor,
            step=step,
            details=f"{numbers}Usual causes:\n{causes}",
        )


def mismatch(
    place: str, tensor: str, step: int, got: Array, expected: Array, excess: Array, kind: str = ""
) -> Fault:
    """A fault with the numbers around the element that is furthest past its allowance."""
    shape, got, expected = np.shape(got), np.ravel(got), np.ravel(expected)
    worst = int(np.argmax(np.nan_to_num(np.ravel(excess), nan=np.inf)))
    rows = [f"  {'':12}{'got':>20}{'expected':>20}"]
    for i in range(max(worst - 1, 0), min(worst + 2, len(got))):
        index = str([int(k) for k in np.unravel_index(i, shape)]) if shape else ""
        mark = "  <" if i == worst and shape else ""
        rows.append(f"  {index:12}{got[i]:20.12g}{expected[i]:20.12g}{mark}")

    error = ratio(np.abs(got - expected).max(), np.abs(expected).max())
    what = f"off by {error:.1e}, relative"
    if not np.isfinite(got).all():
        what, error = "not finite", np.nan
    elif not got.any():
        what = "zero"
    elif expected.any():
        factor = got.astype(float) @ expected / (expected @ expected)
        if abs(factor - 1) > 5e-4 and np.abs(got - factor * expected).max() < 1e-4 * abs(got).max():
            what = f"{factor:.4g} times the expected value"
    if got.dtype == np.float64 and 1e-9 < error < 1e-6:
        rows.append("An error of this size is float32's rounding: is some of this in float32?")
    fault = Fault(place, tensor, step, what, kind, "\n".join(rows) + "\n")
    fault.finding.error = error
    return fault


def require_form(place: str, step: int, got: Weights, expected: Weights, dtype: str) -> None:
    """Names, shapes and dtypes; NumPy would broadcast and promote past a mistake in them."""
    for name, reference in expected.items():
        if name not in got:
            raise Fault(place, name, step, "missing", "names")
        if (shape := np.shape(got[name])) != np.shape(reference):
            raise Fault(place, name, step, f"shape {shape}, not {np.shape(reference)}", "shape")
        if got[name].dtype != dtype:
            raise Fault(place, name, step, f"{got[name].dtype}, not {dtype}", "dtype")


def ratio(error: float, scale: float) -> float:
    """A relative error, where zero matches only zero and NaN matches nothing."""
    if not np.isfinite(error):
        return np.inf
    return float(error / scale) if scale > 0 else np.inf if error else 0.0
