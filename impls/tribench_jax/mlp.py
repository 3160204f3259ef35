"""A multilayer perceptron: dense layers with an activation between them."""

from itertools import pairwise
from typing import Any

import optax
from flax import nnx
from jax import Array

from tribench.interface import Settings, Workload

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


def weights(model: Model) -> dict[str, Any]:
    named: dict[str, Any] = {}
    for i, layer in enumerate(model.dense):
        named[f"dense{i}.kernel"] = layer.kernel
        named[f"dense{i}.bias"] = layer.bias
    return named


def loss(predictions: Array, targets: Array) -> Array:
    return optax.squared_error(predictions, targets).mean()  # optax.l2_loss would halve it


def optimizer(model: Model, settings: Settings) -> nnx.Optimizer:
    rate = settings["learning_rate"]
    if settings["optimizer"] == "adam":
        return nnx.Optimizer(model, optax.adam(rate, b1=0.9, b2=0.999, eps=1e-8), wrt=nnx.Param)
    return nnx.Optimizer(model, optax.sgd(rate, momentum=settings["momentum"]), wrt=nnx.Param)
