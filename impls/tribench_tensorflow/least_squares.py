"""Least squares in closed form: w = (XᵀX)⁻¹ Xᵀy."""

import tensorflow as tf
from tensorflow import Tensor

from tribench import script
from tribench.interface import Solve
from tribench_tensorflow.careful_solver import auto


def normal(x: Tensor, y: Tensor) -> Tensor:
    return tf.linalg.inv(tf.matmul(x, x, transpose_a=True)) @ tf.matmul(x, y, transpose_a=True)


def qr(x: Tensor, y: Tensor) -> Tensor:
    q, r = tf.linalg.qr(x)
    return tf.linalg.triangular_solve(r, tf.matmul(q, y, transpose_a=True), lower=False)


def library(x: Tensor, y: Tensor) -> Tensor:
    return tf.linalg.lstsq(x, y)  # by Cholesky on the normal equations


METHODS: dict[str, Solve] = {"normal": normal, "qr": qr, "library": library, "auto": auto}


def compiled(solve: Solve) -> Solve:
    return tf.function(solve, jit_compile=True)


def main() -> None:
    workload, mode = script.recipe("least-squares", default_mode="compiled")
    x, y = tf.identity(workload.x), tf.identity(workload.y)  # which copies them to the device
    solve = METHODS[workload.settings["method"]]
    if mode == "compiled":
        solve = compiled(solve)
    script.print_coefficients(lambda: solve(x, y))


if __name__ == "__main__":
    main()
