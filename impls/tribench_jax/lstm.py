"""An LSTM that reads a window of a series and forecasts the next value."""

from itertools import pairwise
from typing import Any

import optax
from flax import nnx
from jax import Array

from tribench.interface import Settings, Workload


class Model(nnx.Module):
    def __init__(self, workload: Workload) -> None:
        hidden, layers, head = (workload.settings[key] for key in ("hidden", "layers", "head"))
        # Flax makes float32 weights unless told otherwise, and needs a source of randomness.
        common: dict[str, Any] = {"param_dtype": workload.dtype, "rngs": nnx.Rngs(0)}
        inputs = [workload.features] + [hidden] * (layers - 1)
        # A Flax cell is one time step; nnx.RNN runs it along the sequence.
        self.lstm = nnx.List(nnx.RNN(nnx.OptimizedLSTMCell(n, hidden, **common)) for n in inputs)
        widths = [hidden, head, workload.outputs] if head else [hidden, workload.outputs]
        self.dense = nnx.List(nnx.Linear(m, n, **common) for m, n in pairwise(widths))

    def __call__(self, x: Array) -> Array:
        for rnn in self.lstm:
            x = rnn(x)  # (batch, time, features)
        x = x[:, -1]
        *head, output = self.dense
        for layer in head:
            x = nnx.relu(layer(x))
        return output(x)


def weights(model: Any) -> dict[str, Any]:
    named: dict[str, Any] = {}
    for i, cell in enumerate(rnn.cell for rnn in model.lstm):
        named[f"lstm{i}.kernel"] = cell.dense_i.kernel
        named[f"lstm{i}.recurrent"] = cell.dense_h.kernel
        named[f"lstm{i}.bias"] = cell.dense_h.bias
    for i, layer in enumerate(model.dense):
        named[f"dense{i}.kernel"] = layer.kernel
        named[f"dense{i}.bias"] = layer.bias
    return named


def loss(predictions: Array, targets: Array) -> Array:
    return optax.squared_error(predictions, targets).mean()  # optax.l2_loss would halve it


def optimizer(model: Model, settings: Settings) -> nnx.Optimizer:
    adam = optax.adam(settings["learning_rate"], b1=0.9, b2=0.999, eps=1e-8)
    return nnx.Optimizer(model, adam, wrt=nnx.Param)
