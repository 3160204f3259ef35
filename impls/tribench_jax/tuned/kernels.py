"""Chooses what runs in place of a stock layer: the same parameters, the same result."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import jax
import jax.numpy as jnp
from flax import nnx
from jax import Array

from tribench_jax.tuned import lstm_kernel
from tribench_shared.tuned.shapes import is_narrow, is_short

# Attributes that the kernels take into account, or that do not change the result.
IMPLEMENTED = {"in_features", "out_features", "hidden_features", "param_dtype", "unroll", "rngs"}


def wants_features_first(model: nnx.Module, batch_rows: int) -> bool:
    shapes = (weight.shape for weight in jax.tree.leaves(nnx.state(model, nnx.Param)))
    narrow = is_narrow(shapes, batch_rows) and jax.default_backend() == "cpu"
    return narrow and not any(isinstance(node, nnx.RNN) for _, node in nnx.iter_graph(model))


@contextmanager
def kernels_in(model: nnx.Module, batch_rows: int, used: dict[str, None]) -> Iterator[None]:
    """The name of each kernel goes into `used` when it runs."""

    class ColumnLinear(nnx.Linear):
        """Works on (features, rows), so that a narrow layer vectorises along the rows."""

        def __call__(self, inputs: Array, out_sharding: Any = None) -> Array:
            if (
                inputs.ndim != 2
                or inputs.dtype != self.kernel.dtype
                or out_sharding
                or not self.use_bias
            ):
                return super().__call__(inputs, out_sharding)
            used["features first"] = None
            # The bias joins the product, and so its gradient needs no sum of its own.
            matrix = jnp.vstack([self.kernel[...], self.bias[...]])  # type: ignore[index]
            columns = jnp.vstack([inputs.T, jnp.ones(len(inputs), inputs.dtype)])
            return (matrix.T @ columns).T

    class WrittenOutRNN(nnx.RNN):
        def __call__(self, inputs: Array, **options: Any) -> Array:
            cell: Any = self.cell
            if options or inputs.ndim != 3 or inputs.dtype != cell.dense_i.kernel.dtype:
                return super().__call__(inputs, **options)
            used["unrolled LSTM" if is_short(inputs.shape[1]) else "scanned LSTM"] = None
            # These zeros are not needed, but making them moves the layer's random stream on.
            cell.initialize_carry(inputs[:, 0].shape, self.rngs)
            return lstm_kernel.lstm(cell, inputs)

    layers = [layer for _, layer in nnx.iter_graph(model)]
    stock: type = nnx.RNN
    tuned: type = WrittenOutRNN
    make: Callable[[], Any] = lambda: nnx.RNN(nnx.OptimizedLSTMCell(1, 1, rngs=nnx.Rngs(0)))  # noqa: E731
    if wants_features_first(model, batch_rows):
        stock, tuned, make = nnx.Linear, ColumnLinear, lambda: nnx.Linear(1, 1, rngs=nnx.Rngs(0))
    replaced = [layer for layer in layers if type(layer) is stock]
    if replaced:
        usual = nnx.eval_shape(make)
        replaced = [layer for layer in replaced if _has_same_options(layer, usual)]
    for layer in replaced:
        layer.__class__ = tuned
    try:
        yield
    finally:
        for layer in replaced:
            layer.__class__ = stock


def _has_same_options(own: Any, usual: Any) -> bool:
    """Every option is at its default, known to us or not, and so it is in the layers within."""
    if type(own) is not type(usual):
        return False
    if isinstance(own, nnx.Module):
        names = (name for name in vars(usual) if not (name in IMPLEMENTED or name[0] == "_"))
        return all(_has_same_options(getattr(own, name), getattr(usual, name)) for name in names)
    return isinstance(own, nnx.Variable) or own == usual
