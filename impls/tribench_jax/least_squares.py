"""Least squares in closed form: w = (XᵀX)⁻¹ Xᵀy."""

import jax
import jax.numpy as jnp
from jax import Array
from jax.scipy.linalg import solve_triangular

from tribench import script
from tribench.interface import Solve
from tribench_jax.careful_solver import auto


def normal(x: Array, y: Array) -> Array:
    return jnp.linalg.inv(x.T @ x) @ (x.T @ y)


def qr(x: Array, y: Array) -> Array:
    q, r = jnp.linalg.qr(x)
    return solve_triangular(r, q.T @ y, lower=False)


def library(x: Array, y: Array) -> Array:
    return jnp.linalg.lstsq(x, y)[0]  # by the singular value decomposition


METHODS: dict[str, Solve] = {"normal": normal, "qr": qr, "library": library, "auto": auto}


def compiled(solve: Solve) -> Solve:
    return jax.jit(solve)


def main() -> None:
    workload, mode = script.recipe("least-squares", default_mode="compiled")
    jax.config.update("jax_enable_x64", True)  # or float64 is silently float32
    x, y = jax.device_put((workload.x, workload.y))
    solve = METHODS[workload.settings["method"]]
    if mode == "compiled":
        solve = compiled(solve)
    script.print_coefficients(lambda: solve(x, y))


if __name__ == "__main__":
    main()
