import optax
from flax import nnx
from jax import Array

from tribench.interface import Settings, Workload

FRAMEWORK = "jax"


def Model(workload: Workload) -> nnx.Module:
    rngs = nnx.Rngs(0)
    return nnx.Sequential(
        nnx.Linear(6, 12, rngs=rngs),
        nnx.LayerNorm(12, epsilon=1e-5, rngs=rngs),
        nnx.tanh,
        nnx.Linear(12, 12, rngs=rngs),
        nnx.tanh,
        nnx.Linear(12, 1, rngs=rngs),
    )


def loss(predictions: Array, targets: Array) -> Array:
    return optax.squared_error(predictions, targets).mean()


def optimizer(model: nnx.Module, settings: Settings) -> nnx.Optimizer:
    return nnx.Optimizer(model, optax.adam(settings["learning_rate"]), wrt=nnx.Param)
