"""Chooses what runs in place of a stock layer: the same variables, the same result."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any
from unittest import mock

import keras
import tensorflow as tf
from tensorflow import Tensor

from tribench_shared.tuned.shapes import is_narrow, is_short
from tribench_tensorflow.tuned import lstm_kernel

# Options that take effect outside a layer's `call`, and so hold whatever replaces it.
OUTSIDE_CALL = ("name", "trainable", "seed", "_initializer", "_regularizer", "_constraint")
ELEMENTWISE = ("linear", "sigmoid", "tanh", "relu")
LSTM_OPTIONS = ("units", "return_sequences", "unit_forget_bias", "unroll", "zero_output_for_mask")


@contextmanager
def kernels_in(model: keras.Layer, batch_rows: int, used: dict[str, None]) -> Iterator[None]:
    """The name of each kernel goes into `used` when it runs."""
    layers = model._flatten_layers()
    kernel, replaced = _lstm, list(filter(_is_plain_lstm, layers))
    on_cpu = not tf.config.get_visible_devices("GPU")
    if not replaced and on_cpu and is_narrow((w.shape for w in model.weights), batch_rows):
        kernel, replaced = _dense_on_columns, list(filter(_is_plain_dense, layers))
        if sum(len(layer.weights) for layer in replaced) < len(model.weights):
            replaced = []  # with a norm between them, the transposes cost more than they save
    with ExitStack() as patches:
        for layer in replaced:
            patches.enter_context(mock.patch.dict(vars(layer), call=partial(kernel, used, layer)))
        yield


def _dense_on_columns(used: dict[str, None], layer: Any, inputs: Tensor, **options: Any) -> Tensor:
    """Works on (features, rows), so that a narrow layer vectorises along the rows."""
    if inputs.shape.rank != 2 or inputs.dtype != layer.kernel.dtype:
        return type(layer).call(layer, inputs, **options)
    used["features first"] = None
    # The bias joins the product, and so its gradient needs no sum of its own.
    matrix = tf.concat([layer.kernel, layer.bias[None]], axis=0)
    ones = tf.ones((1, tf.shape(inputs)[0]), inputs.dtype)
    columns = tf.concat([tf.transpose(inputs), ones], axis=0)
    return tf.transpose(layer.activation(tf.matmul(matrix, columns, transpose_a=True)))


def _lstm(used: dict[str, None], layer: Any, inputs: Tensor, **options: Any) -> Tensor:
    given = [name for name, value in options.items() if value is not None and name != "training"]
    if given or not inputs.shape.is_fully_defined():  # a mask, or a first state
        return type(layer).call(layer, inputs, **options)
    used["unrolled LSTM" if is_short(inputs.shape[1]) else "scanned LSTM"] = None
    return lstm_kernel.lstm(layer, inputs)


def _is_plain_dense(layer: keras.Layer) -> bool:
    if not _is_stock(layer, keras.layers.Dense, implemented=("units", "activation")):
        return False
    return layer.activation in map(keras.activations.get, ELEMENTWISE)


def _is_plain_lstm(layer: keras.Layer) -> bool:
    return _is_stock(layer, keras.layers.LSTM, implemented=LSTM_OPTIONS)


def _is_stock(layer: Any, kind: Any, implemented: tuple[str, ...]) -> bool:
    """Of exactly this class, with every other option at its default, known to us or not."""
    if type(layer) is not kind or "call" in vars(layer):
        return False
    defaults = kind(1, name="stock", dtype=layer.variable_dtype).get_config()
    options = layer.get_config()
    others = (n for n in defaults | options if not (n in implemented or n.endswith(OUTSIDE_CALL)))
    return all(options.get(name) == defaults.get(name) for name in others)
