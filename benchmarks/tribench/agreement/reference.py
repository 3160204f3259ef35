"""What cells are judged against, and the NumPy implementation of it."""

from importlib import import_module
from typing import Any, Protocol

from tribench.interface import Array, Weights, Workload


class UpdateRule(Protocol):
    """An optimiser for one tensor. A shallow copy of it must be independent."""

    def update(self, gradient: Array) -> Array:
        """What is added to the tensor."""

    def error_bound(self, gradient_error: float) -> Array | float:
        """For the last update, if each element of the gradient may be off by so much."""


class Reference(Protocol):
    """The right answers for one workload, in the dtype of the arrays that it is given."""

    def predict(self, weights: Weights, x: Array) -> Array: ...

    def gradients(self, weights: Weights, x: Array, y: Array) -> tuple[Array, Weights]:
        """The loss, and its gradients."""

    def update_rule(self) -> UpdateRule: ...

    def solve(self, x: Array, y: Array) -> Array:
        """The exact coefficients, for a task with a closed form."""


class NumpyReference:
    def __init__(self, workload: Workload) -> None:
        self.settings = workload.settings
        self.file: Any = import_module(f"tribench_numpy.{workload.module}")

    def predict(self, weights: Weights, x: Array) -> Array:
        return self.file.predict(weights, x, self.settings)

    def gradients(self, weights: Weights, x: Array, y: Array) -> tuple[Array, Weights]:
        return self.file.gradients(weights, x, y, self.settings)

    def update_rule(self) -> UpdateRule:
        return self.file.optimizer(self.settings)

    def solve(self, x: Array, y: Array) -> Array:
        return self.file.auto(x, y)
