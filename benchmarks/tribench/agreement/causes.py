"""Tries the usual mistakes against the numbers of a fault, and names the one that fits."""

from collections.abc import Callable, Iterator
from copy import copy
from dataclasses import dataclass

import numpy as np

from tribench.agreement.precision import largest, length
from tribench.agreement.reference import UpdateRule
from tribench.agreement.runs import Evaluation, ReferenceRuns
from tribench.interface import Array, Settings, Weights
from tribench.workers.messages import Diagnosis

FITS = 0.02  # a cause must leave no more than this share of the difference unexplained
RANDOM = "Two calls on the same rows differ: something is random, such as dropout, or state is kept"
KERAS_ADAM = (
    "This is Keras's Adam, which adds epsilon before the bias correction and so makes it 32 times "
    "larger in the first step. No argument undoes that: use PaperAdam, from "
    "tribench_tensorflow.optimizers"
)
ACTIVATIONS: dict[str, Callable[[Array], Array]] = {
    "sigmoid": lambda z: 1 / (1 + np.exp(-z)),
    "tanh": np.tanh,
    "ReLU": lambda z: np.maximum(z, 0),
}

Guesses = Iterator[tuple[str, Array | float]]  # each cause, and the numbers that it would give


def of_predictions(got: Diagnosis, again: Diagnosis, exact: Evaluation) -> str | None:
    if not np.array_equal(got.predictions, again.predictions, equal_nan=True):
        return RANDOM
    guesses = (
        (f"A {name} is applied after the last layer, which must be linear", f(exact.predictions))
        for name, f in ACTIVATIONS.items()
    )
    return _first_that_fits(guesses, got.predictions, exact.predictions)


def of_loss(
    got: float, runs: ReferenceRuns, step: int, before: Weights, after: Weights
) -> str | None:
    exact, y = runs.evaluate(before, step), runs.exact.batch(step)[1]
    error = exact.predictions - y

    def guesses() -> Guesses:
        # The mean of (p - y)² over every pair of a prediction and a target.
        pairs = np.var(exact.predictions) + np.var(y) + np.mean(error) ** 2
        yield "The targets were broadcast: (n, 1) predictions met targets of shape (n,)", pairs
        yield "The loss is halved, as optax.l2_loss does", exact.loss / 2
        yield "The loss is a sum, not a mean", exact.loss * error.size
        yield "The loss sums over the rows", exact.loss * len(error)
        yield "The loss sums over the outputs", exact.loss * error.shape[1]
        yield "The loss is the root of the mean squared error", np.sqrt(exact.loss)
        yield "The loss is the mean absolute error", np.mean(np.abs(error))
        yield "This is the loss after the update, not before it", runs.gradients(after, step)[0]
        for other in (step + 1, step - 1, 0) if runs.workload.batches is not None else ():
            yield f"The step trained on the rows of step {other}", runs.gradients(before, other)[0]

    # A single number can fit by chance, so it must fit more closely.
    return _first_that_fits(guesses(), np.array(got), exact.loss, share=1e-3)


@dataclass
class Update:
    """A step whose update is wrong."""

    step: int
    before: Weights
    after: Weights
    gradients: Weights
    earlier_gradients: Weights  # of the step before
    rules: dict[str, UpdateRule]  # as they were before this step

    def given(self, change: Callable[[str, Array], Array]) -> Array:
        """The reference's update, were each gradient changed like this."""
        gradients = self.gradients.items()
        return _joined({n: copy(self.rules[n]).update(change(n, g)) for n, g in gradients}, self)


def of_update(update: Update, settings: Settings) -> str | None:
    moved = _joined(update.after, update) - _joined(update.before, update)
    expected = update.given(lambda name, gradient: gradient)
    if not moved.any():
        return "The weights did not move: the update is missing, skipped or stopped early"
    if still := [n for n, w in update.before.items() if np.array_equal(w, update.after[n])]:
        frozen = _joined({n: w * 0 + (n in still) for n, w in update.before.items()}, update)
        guess = f"{still[0]} did not move: it is frozen, or not given to the optimiser"
        if found := _first_that_fits(iter([(guess, expected * (1 - frozen))]), moved, expected):
            return found
    return _first_that_fits(_update_guesses(update, moved, expected, settings), moved, expected)


def _update_guesses(update: Update, moved: Array, expected: Array, settings: Settings) -> Guesses:
    weights, gradient = _joined(update.before, update), _joined(update.gradients, update)
    rate, step, factor = settings["learning_rate"], update.step, _slope(moved, expected)
    yield "The update has the wrong sign: it must go against the gradient", -expected
    if step:
        earlier = update.earlier_gradients
        yield (
            "The gradients are not cleared between steps",
            update.given(lambda n, g: g + earlier[n]),
        )
    elif momentum := settings.get("momentum"):
        yield "This is Nesterov's momentum, not the plain one", expected * (1 + momentum)

    norm = length(gradient)
    for limit in _round_numbers(below=norm):
        cause = f"The gradient is clipped to a length of {limit:g}"
        clipped = update.given(lambda n, g, limit=limit: g * limit / norm)  # type: ignore[misc]
        if length(clipped - moved) <= 1e-4 * length(clipped - expected):  # or it is a factor
            yield cause, clipped
    for limit in _round_numbers(below=largest(gradient)):
        cause = f"The gradient's values are clipped to ±{limit:g}"
        yield cause, update.given(lambda n, g, limit=limit: g.clip(-limit, limit))  # type: ignore[misc]

    if step:
        cause = f"From this step the update is {factor:.6g} times the right one: a schedule?"
    else:
        cause = f"The update is {factor:.6g} times the right one: check the learning rate"
    if abs(factor - 1) > 1e-3:  # any small mistake is nearly a factor
        yield cause, factor * expected

    if moved.size == 1:  # any decay would fit
        return
    decay = -_slope(moved - expected, weights) / rate
    yield (
        f"The weights decay, by {decay:.2g} times the learning rate",
        expected - rate * decay * weights,
    )
    for decay in _round_numbers(below=2):
        penalised = update.given(lambda n, g, decay=decay: g + decay * update.before[n])  # type: ignore[misc]
        yield f"Weight decay of {decay:g} is added to the gradient", penalised

    # Adam's first update is -rate * g / (|g| + epsilon), which shows the epsilon in use.
    if step == 0 and largest(np.abs(expected)) <= rate < 1.01 * largest(expected):
        sizes = np.abs(gradient[(gradient != 0) & (moved != 0)])
        epsilon = float(
            np.median(sizes * (rate / np.abs(moved[(gradient != 0) & (moved != 0)]) - 1))
        )
        cause = f"Adam's epsilon acts as {epsilon:.2g}, not 1e-08: or the gradients are scaled"
        if any(np.isclose(epsilon, usual / 0.001**0.5, 0.02, 0) for usual in (1e-7, 1e-8)):
            cause = KERAS_ADAM
        yield cause, -rate * gradient / (np.abs(gradient) + epsilon)


def _first_that_fits(guesses: Guesses, got: Array, right: Array, share: float = FITS) -> str | None:
    allowed = share * length(np.ravel(got - right))
    return next((why for why, guess in guesses if length(np.ravel(got - guess)) <= allowed), None)


def _joined(weights: Weights, update: Update) -> Array:
    return np.concatenate([np.ravel(weights[name]) for name in update.rules], dtype=float)


def _slope(a: Array, b: Array) -> float:
    """The multiple of `b` that comes nearest to `a`."""
    return float(a @ b / (b @ b))


def _round_numbers(below: float) -> list[float]:
    """Those that people choose for a limit or a decay."""
    numbers = (float(f"{digit}e{power}") for power in range(2, -7, -1) for digit in (5, 2, 1))
    return [number for number in numbers if number < below]
