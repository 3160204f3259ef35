"""The training loop of the reference."""

import sys
from types import ModuleType

import numpy as np

from tribench import script
from tribench.interface import Array, Weights, Workload
from tribench.terms import STOCK, Mode


class Trainer:
    kernel = STOCK
    may_always_compile: str | None = None

    def __init__(self, file: ModuleType, workload: Workload, mode: Mode = "eager") -> None:
        self.file, self.workload = file, workload
        self.current = dict(workload.weights)
        self.rules = {name: file.optimizer(workload.settings) for name in self.current}
        self.changed: list[str] = []
        self.lent: list[str] = []
        self.steps_done = 0
        self.last_losses: list[Array] = []

    def load(self, weights: Weights) -> None:
        self.current = self.current | weights

    def feed(self, workload: Workload) -> None:
        self.workload, self.steps_done = workload, 0

    def advance(self, steps: int) -> None:
        self.last_losses = []
        for _ in range(steps):
            loss, gradients = self.gradients(*self.workload.batch(self.steps_done))
            self.last_losses.append(loss)
            self.current = {
                name: weight + self.rules[name].update(gradients[name])
                for name, weight in self.current.items()
            }
            self.steps_done += 1

    def tensors(self) -> list[Array]:
        return list(self.current.values())

    def losses(self) -> Array:
        return np.array(self.last_losses)

    def weights(self) -> Weights:
        return self.current

    def gradients(self, x: Array, y: Array) -> tuple[Array, Weights]:
        return self.file.gradients(self.current, x, y, self.workload.settings)

    def predictions(self, x: Array) -> Array:
        return self.file.predict(self.current, x, self.workload.settings)


def train_alone(task: str) -> None:
    """Train with the file that Python was started on."""
    workload, _ = script.recipe(task, default_mode="eager", modes=["eager"])
    trainer = Trainer(sys.modules["__main__"], workload)

    def train(steps: int) -> Array:
        trainer.advance(steps)
        return trainer.losses()

    script.print_losses(train, workload.steps)
