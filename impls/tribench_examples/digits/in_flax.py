"""The same classifier in Flax."""

import optax
from flax import nnx
from jax import Array

from tribench.interface import Settings, Workload

FRAMEWORK = "jax"


class Model(nnx.Module):
    def __init__(self, workload: Workload) -> None:
        rngs = nnx.Rngs(0)
        self.conv1 = nnx.Conv(1, 16, (3, 3), padding=1, use_bias=False, rngs=rngs)
        # PyTorch's momentum of 0.1 is the new batch's share, so 0.9 here.
        self.norm = nnx.BatchNorm(16, momentum=0.9, rngs=rngs)
        # With a stride, the default of "SAME" would pad only at the far edges.
        self.conv2 = nnx.Conv(16, 16, (3, 3), strides=2, padding=1, rngs=rngs)
        self.dropout = nnx.Dropout(workload.settings["dropout"], rngs=rngs)
        self.head = nnx.Linear(16 * 4 * 4, 10, rngs=rngs)

    def __call__(self, x: Array) -> Array:
        x = nnx.relu(self.norm(self.conv1(x)))
        x = nnx.relu(self.conv2(x))
        x = x.transpose(0, 3, 1, 2)  # to flatten in PyTorch's order, channels first
        return self.head(self.dropout(x.reshape(len(x), -1)))


def loss(predictions: Array, targets: Array) -> Array:
    return optax.softmax_cross_entropy_with_integer_labels(predictions, targets).mean()


def optimizer(model: Model, settings: Settings) -> nnx.Optimizer:
    return nnx.Optimizer(model, optax.adam(settings["learning_rate"]), wrt=nnx.Param)
