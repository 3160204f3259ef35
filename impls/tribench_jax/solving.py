"""Runs a closed-form task, where one step is one solve."""

from types import ModuleType

import jax
import numpy as np

from tribench.interface import Array, Weights, Workload

KERNELS = {"auto": "Cholesky or refined QR, in float64", "library": "lstsq (SVD)"}


class Solver:
    def __init__(self, task: ModuleType, workload: Workload, mode: str) -> None:
        method = workload.settings["method"]
        self.kernel = KERNELS.get(method, "stock")
        solve = task.METHODS[method]
        # A new function each time, or two cells of one shape would share what jit has compiled.
        self.solve = solve if mode == "eager" else jax.jit(lambda x, y: solve(x, y))
        self.x, self.y = jax.device_put((workload.x, workload.y))
        self.needs_float64 = method == "auto" or workload.dtype == "float64"
        self.reset()

    def reset(self) -> None:
        self.solutions: list[jax.Array] = []

    def advance(self, steps: int) -> None:
        with jax.enable_x64(self.needs_float64):
            self.solutions = [self.solve(self.x, self.y) for _ in range(steps)]

    def tensors(self) -> list[jax.Array]:
        return self.solutions[-1:]

    def weights(self) -> Weights:
        return {"coefficients": np.array(self.solutions[-1])}

    def predictions(self, x: Array) -> Array:
        return np.array(x @ self.solutions[-1])
