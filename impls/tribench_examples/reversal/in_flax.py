"""The same transformer in Flax."""

import optax
from flax import nnx
from jax import Array

from tribench.interface import Settings, Workload

FRAMEWORK = "jax"


class Block(nnx.Module):
    def __init__(self, width: int, heads: int, rngs: nnx.Rngs) -> None:
        self.norm1 = nnx.LayerNorm(width, epsilon=1e-5, rngs=rngs)  # PyTorch's; Flax's own is 1e-6
        self.attention = nnx.MultiHeadAttention(heads, width, decode=False, rngs=rngs)
        self.norm2 = nnx.LayerNorm(width, epsilon=1e-5, rngs=rngs)
        self.expand = nnx.Linear(width, 2 * width, rngs=rngs)
        self.shrink = nnx.Linear(2 * width, width, rngs=rngs)

    def __call__(self, x: Array) -> Array:
        x = x + self.attention(self.norm1(x))
        h = nnx.gelu(self.expand(self.norm2(x)), approximate=False)  # by default it uses tanh
        return x + self.shrink(h)


class Model(nnx.Module):
    def __init__(self, workload: Workload) -> None:
        symbols, length, width = (workload.settings[k] for k in ("symbols", "length", "width"))
        rngs, normal = nnx.Rngs(0), nnx.initializers.normal(1)  # as PyTorch starts an embedding
        self.embed = nnx.Embed(symbols, width, embedding_init=normal, rngs=rngs)
        self.positions = nnx.Param(normal(rngs.params(), (length, width)))
        self.block = Block(width, workload.settings["heads"], rngs)
        self.head = nnx.Linear(width, symbols, rngs=rngs)

    def __call__(self, x: Array) -> Array:
        return self.head(self.block(self.embed(x) + self.positions[...]))


def loss(predictions: Array, targets: Array) -> Array:
    return optax.softmax_cross_entropy_with_integer_labels(predictions, targets).mean()


def optimizer(model: Model, settings: Settings) -> nnx.Optimizer:
    rule = optax.adamw(settings["learning_rate"], weight_decay=settings["weight_decay"])
    return nnx.Optimizer(model, rule, wrt=nnx.Param)
