"""An LSTM that reads a window of a series and forecasts the next value."""

from functools import partial
from itertools import islice, pairwise, repeat
from typing import Any

import jax
import jax.numpy as jnp
import optax
from flax import nnx
from jax import Array

from tribench import script
from tribench.interface import Batches, Loop, Settings, Step, Workload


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
        compiling = isinstance(x, jax.core.Tracer)
        for rnn in self.lstm:
            x = rnn(x) if compiling else time_loop(rnn.cell, x)  # (batch, time, features)
        x = x[:, -1]
        *head, output = self.dense
        for layer in head:
            x = nnx.relu(layer(x))
        return output(x)


def time_loop(cell: Any, x: Array) -> Array:
    """What nnx.RNN does. Outside jit, nnx.RNN would compile this loop anew at every call."""
    carry, outputs = cell.initialize_carry(x[:, 0].shape, nnx.Rngs(0)), []
    for value in jnp.unstack(x, axis=1):
        carry, output = cell(carry, value)
        outputs.append(output)
    return jnp.stack(outputs, axis=1)


def loss(predictions: Array, targets: Array) -> Array:
    return optax.squared_error(predictions, targets).mean()  # optax.l2_loss would halve it


def optimizer(model: Model, settings: Settings) -> nnx.Optimizer:
    adam = optax.adam(settings["learning_rate"], b1=0.9, b2=0.999, eps=1e-8)
    return nnx.Optimizer(model, adam, wrt=nnx.Param)


def train_step(model: Model, optimizer: nnx.Optimizer, x: Array, y: Array) -> Array:
    # JAX differentiates a function; it records nothing as the code runs.
    value, gradients = nnx.value_and_grad(lambda model: loss(model(x), y))(model)
    optimizer.update(model, gradients)
    return value


def compiled(step: Step, model: Model, optimizer: nnx.Optimizer) -> Step:
    # As nnx.jit does, but without walking through the model again at every call.
    return nnx.jit_partial(step, model, optimizer, graph=False)


def batches(workload: Workload) -> Batches:
    x, y = workload.x, workload.y
    if workload.batches is None:
        return repeat(jax.device_put((x, y)))
    return ((x[rows], y[rows]) for rows in workload.schedule())  # NumPy indexes faster


def fit(step: Step, batches: Batches, steps: int) -> list[Array]:
    losses = []
    for x, y in islice(batches, steps):
        losses.append(step(x, y))
    return losses


def main() -> None:
    workload, mode = script.recipe("lstm", default_mode="compiled")
    jax.config.update("jax_default_matmul_precision", "highest")  # full float32 on a GPU
    model = Model(workload)
    for name, weight in weights(model).items():
        weight[...] = workload.weights[name]
    opt = optimizer(model, workload.settings)
    train: Loop
    if mode == "eager":
        train = partial(fit, partial(train_step, model, opt), batches(workload))
    elif mode == "compiled":
        train = partial(fit, compiled(train_step, model, opt), batches(workload))
    else:
        from tribench_jax.tuned import fuse

        train = fuse(model, opt, train_step, workload.x, workload.y, workload.batches)
    script.print_losses(train, workload.steps)


def weights(model: Any) -> dict[str, Any]:
    """By the names that the recipe and the check use."""
    named: dict[str, Any] = {}
    for i, cell in enumerate(rnn.cell for rnn in model.lstm):
        named[f"lstm{i}.kernel"] = cell.dense_i.kernel
        named[f"lstm{i}.recurrent"] = cell.dense_h.kernel
        named[f"lstm{i}.bias"] = cell.dense_h.bias
    for i, layer in enumerate(model.dense):
        named[f"dense{i}.kernel"] = layer.kernel
        named[f"dense{i}.bias"] = layer.bias
    return named


if __name__ == "__main__":
    main()
