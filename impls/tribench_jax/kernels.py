"""Chooses how the stock layers run in each mode."""

from typing import Any

import jax.numpy as jnp
from flax import nnx
from jax import Array

from tribench.interface import Workload

UNROLL = 4  # longer windows stay a loop, or compiling would take longer with every time step


class SteppedRNN(nnx.RNN):
    """The stock cell in a Python loop. Outside jit, nnx.RNN compiles a scan at every call."""

    def __call__(self, inputs: Array, **options: Any) -> Array:
        if options:
            return super().__call__(inputs, **options)
        cell: Any = self.cell
        zeros = jnp.zeros((len(inputs), cell.hidden_features), cell.param_dtype)
        carry, outputs = (zeros, zeros), []
        for x in jnp.unstack(inputs, axis=1):
            carry, output = cell(carry, x)
            outputs.append(output)
        return jnp.stack(outputs, axis=1)


def choose(model: nnx.Module, workload: Workload, mode: str) -> str:
    """Set the model's layers up for the mode, and name what will run."""
    rnns = [layer for _, layer in nnx.iter_graph(model) if _is_plain_lstm(layer)]
    if not rnns or (mode != "eager" and workload.x.shape[1] > UNROLL):
        return "stock"
    for rnn in rnns:
        rnn.__class__ = SteppedRNN
    return "cell in a Python loop" if mode == "eager" else "unrolled cell"


def _is_plain_lstm(layer: Any) -> bool:
    return (
        type(layer) is nnx.RNN
        and type(layer.cell) is nnx.OptimizedLSTMCell
        and not (layer.time_major or layer.reverse or layer.return_carry or layer.cell.carry_init)
    )
