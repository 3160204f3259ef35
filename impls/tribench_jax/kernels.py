"""Chooses what runs in place of a stock layer: the same parameters, the same result."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from flax import nnx
from jax import Array

from tribench.interface import Workload
from tribench.shapes import is_narrow, is_short
from tribench_jax.lstm_kernel import SteppedRNN, WrittenOutRNN


class ColumnLinear(nnx.Linear):
    """Works on (features, rows), so that a narrow layer vectorises along the rows."""

    def __call__(self, inputs: Array, out_sharding: Any = None) -> Array:
        if inputs.ndim != 2 or self.bias is None:
            return super().__call__(inputs)
        # The bias joins the product, and so its gradient needs no sum of its own.
        kernel = jnp.vstack([self.kernel[...], self.bias[...]])
        columns = jnp.vstack([inputs.T, jnp.ones(len(inputs), inputs.dtype)])
        return (kernel.T @ columns).T


def on_columns(activation: Callable[[Array], Array]) -> Callable[[Array], Array]:
    """The same values; but these transposes cancel those of the layers on either side."""
    return lambda x: activation(x.T).T


def choose(model: Any, workload: Workload, mode: str) -> str:
    """Set the model's layers up for the mode, and name what will run."""
    layers = [layer for _, layer in nnx.iter_graph(model)]
    if rnns := list(filter(_is_plain_lstm, layers)):
        _recast(rnns, SteppedRNN if mode == "eager" else WrittenOutRNN)
        if mode == "eager":
            return "cell in a Python loop"
        return "unrolled cell" if is_short(workload.x.shape[1]) else "scanned cell"
    dense = [layer for layer in layers if type(layer) is nnx.Linear]
    if dense and mode != "eager" and jax.default_backend() == "cpu" and is_narrow(workload):
        _recast(dense, ColumnLinear)
        if getattr(model, "activation", None) in (nnx.sigmoid, nnx.tanh, nnx.relu):
            model.activation = on_columns(model.activation)
        return "features first"
    return "stock"


def _recast(layers: list[Any], kind: type) -> None:
    for layer in layers:
        layer.__class__ = kind


def _is_plain_lstm(layer: Any) -> bool:
    return (
        type(layer) is nnx.RNN
        and type(layer.cell) is nnx.OptimizedLSTMCell
        and (layer.cell.gate_fn, layer.cell.activation_fn) == (nnx.sigmoid, nnx.tanh)
        and not (layer.time_major or layer.reverse or layer.return_carry or layer.cell.carry_init)
    )
