"""Least squares in closed form: w = (XᵀX)⁻¹ Xᵀy."""

import torch
from torch import Tensor

from tribench_torch.careful_solver import auto


def normal(x: Tensor, y: Tensor) -> Tensor:
    return torch.linalg.inv(x.T @ x) @ (x.T @ y)


def qr(x: Tensor, y: Tensor) -> Tensor:
    q, r = torch.linalg.qr(x)
    return torch.linalg.solve_triangular(r, q.T @ y, upper=True)


def library(x: Tensor, y: Tensor) -> Tensor:
    return torch.linalg.lstsq(x, y).solution  # by QR, with pivoting on the CPU


METHODS = {"normal": normal, "qr": qr, "library": library, "auto": auto}
