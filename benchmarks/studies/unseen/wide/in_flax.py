import optax
from flax import nnx
from jax import Array

from tribench.interface import Settings, Workload

FRAMEWORK = "jax"


def Model(workload: Workload) -> nnx.Module:
    rngs = nnx.Rngs(0)
    return nnx.Sequential(
        nnx.Linear(64, 256, use_bias=False, rngs=rngs),
        nnx.BatchNorm(256, momentum=0.9, rngs=rngs),
        nnx.relu,
        nnx.Linear(256, 256, rngs=rngs),
        nnx.relu,
        nnx.Linear(256, 10, rngs=rngs),
    )


def loss(predictions: Array, targets: Array) -> Array:
    return optax.softmax_cross_entropy_with_integer_labels(predictions, targets).mean()


def optimizer(model: nnx.Module, settings: Settings) -> nnx.Optimizer:
    return nnx.Optimizer(model, optax.sgd(settings["learning_rate"], momentum=0.9), wrt=nnx.Param)
