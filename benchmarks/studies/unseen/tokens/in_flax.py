import optax
from flax import nnx
from jax import Array

from tribench.interface import Settings, Workload

FRAMEWORK = "jax"


class Model(nnx.Module):
    def __init__(self, workload: Workload) -> None:
        rngs = nnx.Rngs(0)
        self.embedding = nnx.Embed(300, 24, rngs=rngs)
        self.head = nnx.Linear(24, 3, rngs=rngs)

    def __call__(self, x: Array) -> Array:
        return self.head(self.embedding(x).mean(1))


def loss(predictions: Array, targets: Array) -> Array:
    return optax.softmax_cross_entropy_with_integer_labels(predictions, targets).mean()


def optimizer(model: nnx.Module, settings: Settings) -> nnx.Optimizer:
    return nnx.Optimizer(
        model, optax.adamw(settings["learning_rate"], weight_decay=0.01), wrt=nnx.Param
    )
