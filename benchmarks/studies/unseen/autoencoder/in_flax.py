import optax
from flax import nnx
from jax import Array

from tribench.interface import Settings, Workload

FRAMEWORK = "jax"


def Model(workload: Workload) -> nnx.Module:
    rngs = nnx.Rngs(0)
    return nnx.Sequential(
        nnx.Linear(48, 20, rngs=rngs),
        nnx.RMSNorm(20, rngs=rngs),
        nnx.silu,
        nnx.Linear(20, 48, rngs=rngs),
    )


def loss(predictions: Array, targets: Array) -> Array:
    return optax.squared_error(predictions, targets).mean()


def optimizer(model: nnx.Module, settings: Settings) -> nnx.Optimizer:
    return nnx.Optimizer(model, optax.adagrad(settings["learning_rate"], eps=1e-10), wrt=nnx.Param)
