"""A layer of one's own, and gradient descent written out by hand."""

import jax.numpy as jnp
from flax import nnx
from jax import Array

from tribench.interface import Workload


class Model(nnx.Module):
    def __init__(self, workload: Workload) -> None:
        self.w = nnx.Param(jnp.zeros((workload.features, workload.outputs), workload.dtype))

    def __call__(self, x: Array) -> Array:
        return x @ self.w


def weights(model: Model) -> dict[str, nnx.Param]:
    return {"w": model.w}


def loss(predictions: Array, targets: Array) -> Array:
    return jnp.mean((predictions - targets) ** 2)


def train_step(model: Model, learning_rate: float, x: Array, y: Array) -> Array:
    # JAX differentiates a function; it records nothing as the code runs.
    value, gradients = nnx.value_and_grad(lambda model: loss(model(x), y))(model)
    model.w[...] -= learning_rate * gradients["w"][...]
    return value
