"""The training loop of the reference."""

from types import ModuleType

import numpy as np

from tribench.interface import Array, Weights, Workload


class Trainer:
    kernel = "stock"

    def __init__(self, task: ModuleType, workload: Workload, mode: str = "eager") -> None:
        self.task, self.workload = task, workload
        self.reset()

    def reset(self) -> None:
        self.current = dict(self.workload.weights)
        self.rules = {name: self.task.optimizer(self.workload.settings) for name in self.current}
        self.history: list[Array] = []

    def advance(self, steps: int) -> None:
        for _ in range(steps):
            loss, gradients = self.gradients(*self.workload.batch(len(self.history)))
            self.history.append(loss)
            self.current = {
                name: weight + self.rules[name].update(gradients[name])
                for name, weight in self.current.items()
            }

    def tensors(self) -> list[Array]:
        return list(self.current.values())

    def losses(self) -> Array:
        return np.array(self.history)

    def weights(self) -> Weights:
        return self.current

    def gradients(self, x: Array, y: Array) -> tuple[Array, Weights]:
        return self.task.gradients(self.current, x, y, self.workload.settings)

    def predictions(self, x: Array) -> Array:
        return self.task.predict(self.current, x, self.workload.settings)
