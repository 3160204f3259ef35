"""Linear regression: the stock dense layer, trained by the stock SGD."""

from typing import Any

import optax
from flax import nnx
from jax import Array

from tribench.interface import Settings, Workload


class Model(nnx.Module):
    def __init__(self, workload: Workload) -> None:
        # Flax makes float32 weights unless told otherwise, and needs a source of randomness.
        self.dense = nnx.Linear(
            workload.features, workload.outputs, param_dtype=workload.dtype, rngs=nnx.Rngs(0)
        )

    def __call__(self, x: Array) -> Array:
        return self.dense(x)


def weights(model: Model) -> dict[str, Any]:
    return {"kernel": model.dense.kernel, "bias": model.dense.bias}


def loss(predictions: Array, targets: Array) -> Array:
    return optax.squared_error(predictions, targets).mean()  # optax.l2_loss would halve it


def optimizer(model: Model, settings: Settings) -> nnx.Optimizer:
    return nnx.Optimizer(model, optax.sgd(settings["learning_rate"]), wrt=nnx.Param)
