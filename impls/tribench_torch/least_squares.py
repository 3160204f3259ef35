"""Least squares in closed form: w = (XᵀX)⁻¹ Xᵀy."""

import torch
from torch import Tensor

from tribench import script
from tribench.interface import Solve
from tribench_torch.careful_solver import auto

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


def normal(x: Tensor, y: Tensor) -> Tensor:
    return torch.linalg.inv(x.T @ x) @ (x.T @ y)


def qr(x: Tensor, y: Tensor) -> Tensor:
    q, r = torch.linalg.qr(x)
    return torch.linalg.solve_triangular(r, q.T @ y, upper=True)


def library(x: Tensor, y: Tensor) -> Tensor:
    return torch.linalg.lstsq(x, y).solution  # by QR, with pivoting on the CPU


METHODS: dict[str, Solve] = {"normal": normal, "qr": qr, "library": library, "auto": auto}


def compiled(solve: Solve) -> Solve:
    return torch.compile(solve)


def main() -> None:
    workload, mode = script.recipe("least-squares", default_mode="eager")
    x, y = torch.tensor(workload.x, device=DEVICE), torch.tensor(workload.y, device=DEVICE)
    solve = METHODS[workload.settings["method"]]
    if mode == "compiled":
        solve = compiled(solve)
    script.print_coefficients(lambda: solve(x, y))


if __name__ == "__main__":
    main()
