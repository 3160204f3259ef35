import optax
from flax import nnx
from jax import Array

from tribench.interface import Settings, Workload

FRAMEWORK = "jax"


class Model(nnx.Module):
    def __init__(self, workload: Workload) -> None:
        rngs = nnx.Rngs(0)
        cell = nnx.GRUCell(3, 24, rngs=rngs)
        cell.dense_h = nnx.Linear(24, 72, rngs=rngs)  # with the second bias that the others have
        self.gru = nnx.RNN(cell)
        self.head = nnx.Linear(24, 1, rngs=rngs)

    def __call__(self, x: Array) -> Array:
        return self.head(self.gru(x)[:, -1])


def loss(predictions: Array, targets: Array) -> Array:
    return optax.squared_error(predictions, targets).mean()


def optimizer(model: nnx.Module, settings: Settings) -> nnx.Optimizer:
    return nnx.Optimizer(model, optax.adam(settings["learning_rate"]), wrt=nnx.Param)
