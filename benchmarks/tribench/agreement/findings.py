"""What a check concludes, and how a fault is put into words."""

from dataclasses import dataclass, field

import numpy as np

from tribench.agreement.precision import ratio
from tribench.interface import Array, Weights
from tribench.terms import Hints, Method, Place, Symptom, Verdict

OTHER_LOSS = (
    "a penalty is added to the loss, as a Keras regulariser does",
    "the step computes or returns another loss than `loss(model(x), y)`",
    "the model computes otherwise inside the step: autocast, or a branch on training or tracing",
)
# For every task. Each adds hints of its own.
HINTS: Hints = {
    "forward pass": ("a weight loaded without its transpose (PyTorch stores outputs × inputs)",),
    "loss": (
        "a (n,) target broadcast against (n, 1) predictions",
        "a halved loss (optax.l2_loss), a sum for a mean, or another loss function",
    ),
    "gradient": (
        "a tensor cut off from autodiff (detach, stop_gradient, outside the tape)",
        "a hand-written derivative that is wrong",
    ),
    "update": (
        "another learning rate, or a schedule",
        "weight decay, or gradients that are clipped, scaled or not cleared",
        "a penalty in the loss, or an optimiser whose state is lost between calls",
    ),
    "step's loss": OTHER_LOSS,
    "batch": (
        "the step trained on other rows: batches out of order, or shuffled again",
        *OTHER_LOSS,
    ),
    "extra": ("a weight that the recipe's model does not have: remove it, or freeze it",),
    "names": ("`weights` must give the model's own tensors, under the reference's names",),
    "shape": ("a missing transpose, a squeeze, or a layer of another width",),
    "dtype": ("a fixed dtype or a cast; use `workload.dtype` (in Flax, as `param_dtype`)",),
    "loop": (
        "`fit` does not take each of its steps alike, or does not give one loss for each",
        "`batches` runs out; it must go on without end",
    ),
    "remembered": (
        "a cache of results, or an early stop; every timed call must do the whole work",
    ),
}


@dataclass
class Finding:
    verdict: Verdict
    reason: str | None = None
    error: float | None = None  # the largest, relative
    method: Method | None = None
    errors_by_step: list[float] = field(default_factory=list)
    steps: int = 0  # that were judged
    losses: Array = field(default_factory=lambda: np.empty(0))  # of the cell's first steps
    place: Place | None = None
    tensor: str | None = None
    step: int | None = None
    details: str = ""
    symptom: Place | Symptom | None = None  # chooses the hints; None where the cause is known

    def explained(self, task_hints: Hints) -> str:
        if self.symptom is None:
            return self.details
        hints = (*task_hints.get(self.symptom, ()), *HINTS.get(self.symptom, ()))
        if self.error and 1e-9 < self.error < 1e-6:
            hints += ("some of it is in float32, whose rounding has this size",)
        return "\n".join([f"{self.details}Usual causes:", *(f"  - {hint}" for hint in hints)])


class Fault(Exception):
    """The first thing that is wrong."""

    def __init__(
        self, place: Place, tensor: str, step: int, what: str, symptom: Symptom | None = None
    ) -> None:
        reason = f"{place}, step {step}, {tensor}: {what}"
        self.finding = Finding("disagrees", reason, steps=step + 1, symptom=symptom or place)
        self.finding.place, self.finding.tensor, self.finding.step = place, tensor, step

    def because(self, cause: str | None) -> "Fault":
        """A cause that the numbers confirm takes the place of the list of usual ones."""
        if cause:
            self.finding.reason = f"{self.finding.reason}. {cause}"
            self.finding.symptom, self.finding.details = None, self.finding.details.rstrip()
        return self


def mismatch(
    place: Place,
    tensor: str,
    step: int,
    got: Array,
    expected: Array,
    excess: Array,
    symptom: Symptom | None = None,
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
    fault = Fault(place, tensor, step, what, symptom)
    fault.finding.error, fault.finding.details = error, "\n".join(rows) + "\n"
    return fault


def require_form(place: Place, step: int, got: Weights, expected: Weights, dtype: str) -> None:
    """Names, shapes and dtypes; NumPy would broadcast and promote past a mistake in them."""
    for name, reference in expected.items():
        if name not in got:
            what = f"missing. Expected: {', '.join(expected)}. Found: {', '.join(map(str, got))}"
            raise Fault(place, name, step, what, "names")
        if (shape := np.shape(got[name])) != np.shape(reference):
            raise Fault(place, name, step, f"shape {shape}, not {np.shape(reference)}", "shape")
        if (found := np.asarray(got[name]).dtype) != dtype:
            raise Fault(place, name, step, f"{found}, not {dtype}", "dtype")
