"""The reference's view of one workload, and how finely a dtype can follow it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from importlib import import_module
from typing import Any

import numpy as np

from tribench.interface import Array, Process, Weights, Workload
from tribench.workers.messages import Diagnosis

NUDGE = 32  # roundings: several times what a framework's own arithmetic adds


@dataclass(frozen=True)
class Precision:
    tolerance: float  # relative: a thousand roundings in float32, half a million in float64
    arithmetic: float  # the spacing of the numbers that are multiplied
    storage: float  # and of those that are stored
    shrinkage: float = 0.0  # of every product alike, where operands are cut off and not rounded

    @classmethod
    def of(cls, process: Process) -> "Precision":
        spacing = float(np.finfo(process.dtype).eps)
        if process.tf32:  # ten bits in a product's operands; their sum stays float32
            return cls(1e-2, 2.0**-14, spacing, 2.0**-10)
        return cls(1e-4 if process.dtype == "float32" else 1e-10, spacing, spacing)


class Reference:
    """Starts from the very numbers that the frameworks get, and works in float64."""

    def __init__(self, workload: Workload) -> None:
        self.workload, self.settings = workload, workload.settings
        self.task: Any = import_module(f"tribench_numpy.{workload.module}")

    def trainer(self, nudge: float = 0.0) -> Any:
        """In float64; or, with a nudge, in the workload's own dtype from disturbed weights."""
        workload = self.workload
        if nudge:
            weights = next(_nudged(workload.weights, nudge, workload.dtype))
            workload = replace(workload, weights=weights)
        else:
            x, y = workload.x.astype(float), workload.y.astype(float)
            workload = replace(workload, x=x, y=y, weights=in_float64(workload.weights))
        return import_module("tribench_numpy.training").Trainer(self.task, workload)

    def train(self, steps: int, nudge: float) -> tuple[Array, Weights]:
        trainer = self.trainer(nudge)
        trainer.advance(steps)
        return trainer.losses(), trainer.weights()

    def diagnose(self, weights: Weights, step: int) -> Diagnosis:
        x, y = self.workload.batch(step)
        return self._diagnose(in_float64(weights), x.astype(float), y.astype(float))

    def disturbed(self, weights: Weights, step: int, nudge: float) -> Iterator[Diagnosis]:
        """The same, in the workload's dtype and from numbers disturbed as rounding would."""
        x, y = self.workload.batch(step)
        for each in _nudged({**weights, " x": x, " y": y}, nudge, self.workload.dtype, step):
            x, y = each.pop(" x"), each.pop(" y")
            yield self._diagnose(each, x, y)

    def shrunk(self, weights: Weights, step: int, shrinkage: float) -> Diagnosis:
        """With every product a little short. Unlike noise, that does not average out over rows."""
        kernels = {name: w * (1 - shrinkage) for name, w in weights.items() if w.ndim == 2}
        return self.diagnose(weights | kernels, step)

    def _diagnose(self, weights: Weights, x: Array, y: Array) -> Diagnosis:
        predictions = self.task.predict(weights, x, self.settings)
        return Diagnosis(predictions, *self.task.gradients(weights, x, y, self.settings))


def in_float64(weights: Weights) -> Weights:
    return {name: values.astype(float) for name, values in weights.items()}


def _nudged(arrays: Weights, nudge: float, dtype: str, seed: int = 0) -> Iterator[Weights]:
    """In opposite pairs, so that a ReLU unit on its kink flips in one or the other."""
    rng = np.random.default_rng(seed)
    while True:
        shifts = {
            name: values * (NUDGE * nudge * (2 * rng.random(values.shape, np.float32) - 1))
            for name, values in arrays.items()
        }
        for sign in (1, -1):
            yield {name: (arrays[name] + sign * shifts[name]).astype(dtype) for name in arrays}
