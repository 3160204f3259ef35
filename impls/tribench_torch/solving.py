"""Runs a closed-form task, where one step is one solve."""

from types import ModuleType

from torch import Tensor

from tribench.interface import Array, Unavailable, Weights, Workload
from tribench_torch.runtime import compile_whole, to_device, to_numpy

KERNELS = {"auto": "Cholesky or refined QR, in float64", "library": "lstsq (QR)"}


class Solver:
    def __init__(self, task: ModuleType, workload: Workload, mode: str) -> None:
        method = workload.settings["method"]
        self.kernel = KERNELS.get(method, "stock")
        if method == "library" and mode != "eager":
            raise Unavailable("torch.compile cannot trace torch.linalg.lstsq")
        solve = task.METHODS[method]
        self.solve = solve if mode == "eager" else compile_whole(solve)
        self.x, self.y = to_device(workload.x), to_device(workload.y)
        self.reset()

    def reset(self) -> None:
        self.solutions: list[Tensor] = []

    def advance(self, steps: int) -> None:
        self.solutions = [self.solve(self.x, self.y) for _ in range(steps)]

    def tensors(self) -> list[Tensor]:
        return self.solutions[-1:]

    def weights(self) -> Weights:
        return {"coefficients": to_numpy(self.solutions[-1])}

    def predictions(self, x: Array) -> Array:
        return to_numpy(to_device(x) @ self.solutions[-1])
