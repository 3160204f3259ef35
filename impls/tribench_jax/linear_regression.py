"""Linear regression: the stock dense layer, trained by the stock SGD."""

from functools import partial
from itertools import islice, repeat
from typing import Any

import jax
import optax
from flax import nnx
from jax import Array

from tribench import script
from tribench.interface import Batches, Loop, Settings, Step, Workload


class Model(nnx.Module):
    def __init__(self, workload: Workload) -> None:
        # Flax makes float32 weights unless told otherwise, and needs a source of randomness.
        self.dense = nnx.Linear(
            workload.features, workload.outputs, param_dtype=workload.dtype, rngs=nnx.Rngs(0)
        )

    def __call__(self, x: Array) -> Array:
        return self.dense(x)


def loss(predictions: Array, targets: Array) -> Array:
    return optax.squared_error(predictions, targets).mean()  # optax.l2_loss would halve it


def optimizer(model: Model, settings: Settings) -> nnx.Optimizer:
    return nnx.Optimizer(model, optax.sgd(settings["learning_rate"]), wrt=nnx.Param)


def train_step(model: Model, optimizer: nnx.Optimizer, x: Array, y: Array) -> Array:
    # JAX differentiates a function; it records nothing as the code runs.
    value, gradients = nnx.value_and_grad(lambda model: loss(model(x), y))(model)
    optimizer.update(model, gradients)
    return value


def compiled(step: Step, model: Model, optimizer: nnx.Optimizer) -> Step:
    # As nnx.jit does, but without walking through the model again at every call.
    return nnx.jit_partial(step, model, optimizer, graph=False)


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
    workload, mode = script.recipe("linear-regression", default_mode="compiled")
    jax.config.update("jax_default_matmul_precision", "highest")  # full float32 on a GPU
    model = Model(workload)
    for name, weight in weights(model).items():
        weight[...] = workload.weights[name]
    opt = optimizer(model, workload.settings)
    train: Loop
    if mode == "eager":
        train = partial(fit, partial(train_step, model, opt), batches(workload))
    elif mode == "compiled":
        train = partial(fit, compiled(train_step, model, opt), batches(workload))
    else:
        from tribench_jax.tuned import fuse

        train = fuse(model, opt, train_step, workload.x, workload.y, workload.batches)
    script.print_losses(train, workload.steps)


def weights(model: Model) -> dict[str, Any]:
    """By the names that the recipe and the check use."""
    return {"kernel": model.dense.kernel, "bias": model.dense.bias}


if __name__ == "__main__":
    main()
