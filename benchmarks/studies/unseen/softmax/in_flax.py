import optax
from flax import nnx
from jax import Array

from tribench.interface import Settings, Workload

FRAMEWORK = "jax"


def Model(workload: Workload) -> nnx.Module:
    rngs = nnx.Rngs(0)
    return nnx.Linear(30, 5, rngs=rngs)


def loss(predictions: Array, targets: Array) -> Array:
    return optax.softmax_cross_entropy_with_integer_labels(predictions, targets).mean()


def optimizer(model: nnx.Module, settings: Settings) -> nnx.Optimizer:
    return nnx.Optimizer(model, optax.sgd(settings["learning_rate"]), wrt=nnx.Param)
