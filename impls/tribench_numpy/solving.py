"""Runs a closed-form task, where one step is one solve."""

from types import ModuleType

from tribench.interface import Array, Weights, Workload

KERNELS = {"auto": "exact arithmetic", "library": "lstsq (SVD)"}


class Solver:
    def __init__(self, task: ModuleType, workload: Workload, mode: str = "eager") -> None:
        method = workload.settings["method"]
        self.kernel = KERNELS.get(method, "stock")
        self.solve, self.x, self.y = task.METHODS[method], workload.x, workload.y
        self.reset()

    def reset(self) -> None:
        self.solutions: list[Array] = []

    def advance(self, steps: int) -> None:
        self.solutions = [self.solve(self.x, self.y) for _ in range(steps)]

    def tensors(self) -> list[Array]:
        return self.solutions[-1:]

    def weights(self) -> Weights:
        return {"coefficients": self.solutions[-1]}

    def predictions(self, x: Array) -> Array:
        return x @ self.solutions[-1]
