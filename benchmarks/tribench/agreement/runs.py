"""Runs the reference on one workload: exactly, or disturbed as rounding would disturb it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count, islice

import numpy as np

from tribench.agreement.reference import Reference
from tribench.allocator import reuse_freed_memory
from tribench.interface import Array, Weights, Workload
from tribench.workers.messages import Progress

NUDGE = 32  # roundings: several times what a framework's own arithmetic adds


@dataclass
class Evaluation:
    """The reference, at given weights, on one step's batch."""

    predictions: Array
    loss: Array
    gradients: Weights


class ReferenceRuns:
    """Starts from the very numbers that the frameworks get, and works in float64."""

    def __init__(self, reference: Reference, workload: Workload) -> None:
        self.reference, self.workload = reference, workload
        reuse_freed_memory()

    @cached_property
    def exact(self) -> Workload:
        return widened(self.workload)

    def steps(self, nudge: float = 0.0) -> Iterator[tuple[Array, Weights]]:
        """Each loss, and the weights after it. With a nudge, in the workload's own dtype."""
        workload = self.workload if nudge else self.exact
        weights = workload.weights
        if nudge:
            weights = next(nudged(weights, nudge, workload.dtype))
        rules = {name: self.reference.update_rule() for name in weights}
        for step in count():
            loss, gradients = self.reference.gradients(weights, *workload.batch(step))
            weights = {name: w + rules[name].update(gradients[name]) for name, w in weights.items()}
            yield loss, weights

    def train(self, steps: int, nudge: float = 0.0) -> Progress:
        losses, weights = [], self.workload.weights
        for loss, weights in islice(self.steps(nudge), steps):  # noqa: B007
            losses.append(loss)
        return Progress(np.array(losses), weights)

    def gradients(self, weights: Weights, step: int) -> tuple[Array, Weights]:
        return self.reference.gradients(in_float64(weights), *self.exact.batch(step))

    def evaluate(self, weights: Weights, step: int) -> Evaluation:
        return self._evaluate(in_float64(weights), *self.exact.batch(step))

    def disturbed(self, weights: Weights, step: int, nudge: float) -> Iterator[Evaluation]:
        """The same, in the workload's dtype and from numbers disturbed as rounding would."""
        x, y = self.workload.batch(step)
        for each in nudged({**weights, " x": x, " y": y}, nudge, self.workload.dtype, step):
            x, y = each.pop(" x"), each.pop(" y")
            yield self._evaluate(each, x, y)

    def shrunk(self, weights: Weights, step: int, shrinkage: float) -> Evaluation:
        """With every product a little short. Unlike noise, that does not average out over rows."""
        matrices = {name: w * (1 - shrinkage) for name, w in weights.items() if w.ndim == 2}
        return self.evaluate(weights | matrices, step)

    def _evaluate(self, weights: Weights, x: Array, y: Array) -> Evaluation:
        predictions = self.reference.predict(weights, x)
        return Evaluation(predictions, *self.reference.gradients(weights, x, y))


def in_float64(weights: Weights) -> Weights:
    return {name: np.asarray(values, float) for name, values in weights.items()}


def widened(workload: Workload) -> Workload:
    """The same numbers in float64."""
    x, y = np.asarray(workload.x, float), np.asarray(workload.y, float)
    weights = in_float64(workload.weights)
    return replace(workload, x=x, y=y, weights=weights, widened=True, float_type=None)


def nudged(arrays: Weights, nudge: float, dtype: str, seed: int = 0) -> Iterator[Weights]:
    """In opposite pairs, so that a ReLU unit on its kink flips in one or the other."""
    rng = np.random.default_rng(seed)
    while True:
        shifts = {
            name: values * (NUDGE * nudge * (2 * rng.random(values.shape, np.float32) - 1))
            for name, values in arrays.items()
        }
        for sign in (1, -1):
            yield {name: (arrays[name] + sign * shifts[name]).astype(dtype) for name in arrays}
