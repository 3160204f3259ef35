from functools import partial
from typing import Any

import jax.numpy as jnp
import optax
from drawing import SYMBOLS, Drawn, draw
from flax import nnx
from jax import Array

from tribench.interface import Settings, Workload

FRAMEWORK = "jax"
ACTIVATIONS: dict[str, Any] = {"none": jnp.asarray, "relu": nnx.relu, "tanh": nnx.tanh}
ACTIVATIONS["gelu"] = partial(nnx.gelu, approximate=False)


def make(d: Drawn, rngs: nnx.Rngs) -> Any:
    sizes, options = (d.inputs, d.outputs), {"use_bias": d.bias}
    if d.kind == "gain":
        return nnx.Param(jnp.ones(d.inputs))
    if d.kind in ("LSTM", "GRU"):
        lstm: Any = nnx.LSTMCell if d.bias else nnx.OptimizedLSTMCell
        cell = (lstm if d.kind == "LSTM" else nnx.GRUCell)(*sizes, rngs=rngs)
        if d.kind == "GRU":  # for PyTorch's second bias
            cell.dense_h = nnx.Linear(d.outputs, 3 * d.outputs, rngs=rngs)
        return nnx.RNN(cell)
    convolution: Any = options | {"padding": 1, "feature_group_count": d.groups}
    makers: dict[str, Any] = {
        "embedding": partial(nnx.Embed, SYMBOLS, d.outputs),
        "dense": partial(nnx.Linear, *sizes, use_bias=d.bias),
        "conv1d": partial(nnx.Conv, *sizes, 3, d.stride, **convolution),
        "conv2d": partial(nnx.Conv, *sizes, (3, 3), d.stride, **convolution),
        "layer norm": partial(nnx.LayerNorm, d.inputs, epsilon=1e-5, use_bias=d.bias),
        "RMS norm": partial(nnx.RMSNorm, d.inputs),
        "group norm": partial(nnx.GroupNorm, d.inputs, d.groups, epsilon=1e-5),
        "batch norm": partial(nnx.BatchNorm, d.inputs, momentum=0.9),
        "attention": partial(
            nnx.MultiHeadAttention, d.groups, d.inputs, decode=False, use_bias=d.bias
        ),
        "dropout": partial(nnx.Dropout, 0.1),
    }
    return makers[d.kind](rngs=rngs)


class Model(nnx.Module):
    def __init__(self, workload: Workload) -> None:
        rngs, drawn = nnx.Rngs(0), draw(workload.settings).layers
        self.afterwards = tuple((d.activation, d.is_residual) for d in drawn)
        self.layers = nnx.List(make(d, rngs) for d in drawn)
        self.a_head = nnx.Linear(drawn[-1].outputs, 3, rngs=rngs)

    def __call__(self, x: Array) -> Array:
        for layer, (activation, is_residual) in zip(self.layers, self.afterwards, strict=True):
            h = x * layer[...] if isinstance(layer, nnx.Param) else layer(x)
            h = ACTIVATIONS[activation](h.reshape(len(h), -1, h.shape[-1]))
            x = x + h if is_residual else h
        return self.a_head(x.mean(1))


def loss(predictions: Array, targets: Array) -> Array:
    if targets.dtype.kind == "f":
        return optax.squared_error(predictions, targets).mean()
    return optax.softmax_cross_entropy_with_integer_labels(predictions, targets).mean()


def optimizer(model: Model, settings: Settings) -> nnx.Optimizer:
    rules = {
        "SGD": optax.sgd(0.01, momentum=0.9, nesterov=True),
        "Adam": optax.adam(0.01),
        "AdamW": optax.adamw(0.01, weight_decay=0.01),
    }
    return nnx.Optimizer(model, rules[draw(settings).optimizer], wrt=nnx.Param)
