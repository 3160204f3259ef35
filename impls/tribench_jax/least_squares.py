"""Least squares in closed form: w = (XᵀX)⁻¹ Xᵀy."""

import jax.numpy as jnp
from jax import Array
from jax.scipy.linalg import solve_triangular

from tribench_jax.careful_solver import auto


def normal(x: Array, y: Array) -> Array:
    return jnp.linalg.inv(x.T @ x) @ (x.T @ y)


def qr(x: Array, y: Array) -> Array:
    q, r = jnp.linalg.qr(x)
    return solve_triangular(r, q.T @ y, lower=False)


def library(x: Array, y: Array) -> Array:
    return jnp.linalg.lstsq(x, y)[0]  # by the singular value decomposition


METHODS = {"normal": normal, "qr": qr, "library": library, "auto": auto}
