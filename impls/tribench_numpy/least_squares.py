"""Least squares in closed form: w = (XᵀX)⁻¹ Xᵀy. `auto` is the reference for every method."""

import numpy as np

from tribench import script
from tribench.interface import Array
from tribench_numpy.exact_solver import auto


def normal(x: Array, y: Array) -> Array:
    return np.linalg.inv(x.T @ x) @ (x.T @ y)


def qr(x: Array, y: Array) -> Array:
    q, r = np.linalg.qr(x)
    return np.linalg.solve(r, q.T @ y)


def library(x: Array, y: Array) -> Array:
    return np.linalg.lstsq(x, y)[0]


METHODS = {"normal": normal, "qr": qr, "library": library, "auto": auto}

if __name__ == "__main__":
    workload, _ = script.recipe("least-squares", default_mode="eager", modes=["eager"])
    script.print_coefficients(lambda: METHODS[workload.settings["method"]](workload.x, workload.y))
