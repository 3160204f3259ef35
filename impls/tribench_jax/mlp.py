"""A multilayer perceptron: dense layers with an activation between them."""

from functools import partial
from itertools import islice, pairwise, repeat
from typing import Any

import jax
import optax
from flax import nnx
from jax import Array

from tribench import script
from tribench.interface import Batches, Loop, Settings, Step, Workload

ACTIVATIONS: dict[str, Any] = {"sigmoid": nnx.sigmoid, "tanh": nnx.tanh, "relu": nnx.relu}


class Model(nnx.Module):
    def __init__(self, workload: Workload) -> None:
        widths = [workload.features, *workload.settings["hidden"], workload.outputs]
        # Flax makes float32 weights unless told otherwise, and needs a source of randomness.
        common: dict[str, Any] = {"param_dtype": workload.dtype, "rngs": nnx.Rngs(0)}
        self.dense = nnx.List(nnx.Linear(m, n, **common) for m, n in pairwise(widths))
        self.activation = ACTIVATIONS[workload.settings["activation"]]

    def __call__(self, x: Array) -> Array:
        *hidden, output = self.dense
        for layer in hidden:
            x = self.activation(layer(x))
        return output(x)


def loss(predictions: Array, targets: Array) -> Array:
    return optax.squared_error(predictions, targets).mean()  # optax.l2_loss would halve it


def optimizer(model: Model, settings: Settings) -> nnx.Optimizer:
    rate = settings["learning_rate"]
    if settings["optimizer"] == "adam":
        return nnx.Optimizer(model, optax.adam(rate, b1=0.9, b2=0.999, eps=1e-8), wrt=nnx.Param)
    return nnx.Optimizer(model, optax.sgd(rate, momentum=settings["momentum"]), wrt=nnx.Param)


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
    workload, mode = script.recipe("mlp", default_mode="compiled")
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
    named: dict[str, Any] = {}
    for i, layer in enumerate(model.dense):
        named[f"dense{i}.kernel"] = layer.kernel
        named[f"dense{i}.bias"] = layer.bias
    return named


if __name__ == "__main__":
    main()
