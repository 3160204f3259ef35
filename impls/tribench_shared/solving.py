"""Runs a least-squares file as its own `main` does, for the harness."""

from types import ModuleType
from typing import Any

from tribench.interface import Array, Runtime, Weights, Workload
from tribench.terms import STOCK, Mode
from tribench_shared.definitions import Definitions


class FileSolver:
    package: str
    runtime: Runtime
    kernel = STOCK

    def __init__(self, file: ModuleType, workload: Workload, mode: Mode) -> None:
        if (method := workload.settings["method"]) not in file.METHODS:
            error = KeyError(method)
            vars(error)["advice"] = f"METHODS has no {method!r}, only {', '.join(file.METHODS)}"
            raise error
        self.solve = file.METHODS[method]
        if mode == "compiled":
            definitions = Definitions(file, self.package, [workload.module, "least_squares"])
            self.solve = definitions.function("compiled")(self.solve)
        self.load(workload.x, workload.y)
        self.solutions: list[Any] = []

    def load(self, x: Array, y: Array) -> None:
        self.x, self.y = self.runtime.to_device(x), self.runtime.to_device(y)

    def advance(self, steps: int) -> None:
        self.solutions = [self.solve(self.x, self.y) for _ in range(steps)]

    def tensors(self) -> list[Any]:
        return self.solutions[-1:]

    def weights(self) -> Weights:
        return {"coefficients": self.runtime.to_numpy(self.solutions[-1])}

    def predictions(self, x: Array) -> Array:
        return self.runtime.to_numpy(self.runtime.to_device(x) @ self.solutions[-1])
