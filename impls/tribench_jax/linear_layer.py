"""A layer of one's own, and gradient descent written out by hand."""

from functools import partial
from itertools import islice, repeat

import jax
import jax.numpy as jnp
from flax import nnx
from jax import Array

from tribench import script
from tribench.interface import Batches, Loop, Step, Workload


class Model(nnx.Module):
    def __init__(self, workload: Workload) -> None:
        self.w = nnx.Param(jnp.zeros((workload.features, workload.outputs), workload.dtype))

    def __call__(self, x: Array) -> Array:
        return x @ self.w


def loss(predictions: Array, targets: Array) -> Array:
    return jnp.mean((predictions - targets) ** 2)


def train_step(model: Model, learning_rate: float, x: Array, y: Array) -> Array:
    # JAX differentiates a function; it records nothing as the code runs.
    value, gradients = nnx.value_and_grad(lambda model: loss(model(x), y))(model)
    model.w[...] -= learning_rate * gradients["w"][...]
    return value


def compiled(step: Step, model: Model, learning_rate: float) -> Step:
    # As nnx.jit does, but without walking through the model again at every call.
    return nnx.jit_partial(step, model, learning_rate, graph=False)


def batches(workload: Workload) -> Batches:
    x, y = workload.x, workload.y
    if workload.batches is None:
        return repeat(jax.device_put((x, y)))
    return ((x[rows], y[rows]) for rows in workload.schedule())  # NumPy indexes faster


def fit(step: Step, batches: Batches, steps: int) -> list[Array]:
    losses = []
    for x, y in islice(batches, steps):
        losses.append(step(x, y))
    return losses


def main() -> None:
    workload, mode = script.recipe("linear-layer", default_mode="compiled")
    jax.config.update("jax_default_matmul_precision", "highest")  # full float32 on a GPU
    model = Model(workload)
    for name, weight in weights(model).items():
        weight[...] = workload.weights[name]
    rate = workload.settings["learning_rate"]
    train: Loop
    if mode == "eager":
        train = partial(fit, partial(train_step, model, rate), batches(workload))
    elif mode == "compiled":
        train = partial(fit, compiled(train_step, model, rate), batches(workload))
    else:
        from tribench_jax.tuned import fuse

        train = fuse(model, rate, train_step, workload.x, workload.y, workload.batches)
    script.print_losses(train, workload.steps)


def weights(model: Model) -> dict[str, nnx.Param]:
    """By the names that the recipe and the check use."""
    return {"w": model.w}


if __name__ == "__main__":
    main()
