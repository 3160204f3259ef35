"""Chooses what runs in place of a stock layer: the same variables, the same result."""

from functools import partial

import keras
import tensorflow as tf
from tensorflow import Tensor

from tribench.interface import Workload
from tribench.shapes import is_narrow, is_short
from tribench_tensorflow import lstm_kernel, runtime

CUDNN = "cuDNN LSTM"
WITHOUT_XLA = f"{CUDNN}, without XLA"


def dense_on_columns(layer: keras.layers.Dense, inputs: Tensor, training: bool = False) -> Tensor:
    """Works on (features, rows), so that a narrow layer vectorises along the rows."""
    if inputs.shape.rank != 2 or layer.bias is None:
        return type(layer).call(layer, inputs)
    # The bias joins the product, and so its gradient needs no sum of its own.
    kernel = tf.concat([layer.kernel, layer.bias[None]], axis=0)
    columns = tf.concat([tf.transpose(inputs), tf.ones((1, inputs.shape[0]), inputs.dtype)], axis=0)
    return tf.transpose(layer.activation(tf.matmul(kernel, columns, transpose_a=True)))


def choose(model: keras.Layer, workload: Workload, mode: str) -> str:
    """Set the model's layers up for the mode, and name what will run."""
    layers = model._flatten_layers()
    if lstms := [layer for layer in layers if isinstance(layer, keras.layers.LSTM)]:
        short = is_short(workload.x.shape[1])
        # XLA cannot call cuDNN. On a long window each gets a mode, and the times show which wins.
        cudnn = runtime.on_gpu and (mode == "eager" or (mode == "compiled" and not short))
        for layer in lstms:
            layer.use_cudnn = cudnn  # never "auto", which falls back silently
        if cudnn:
            return CUDNN if mode == "eager" else WITHOUT_XLA
        if mode == "eager" or not all(map(_is_plain_lstm, lstms)):
            return "stock"
        for layer in lstms:
            layer.call = partial(lstm_kernel.lstm, layer)
        return "unrolled cell" if short else "scanned cell"
    dense = list(filter(_is_plain_dense, layers))
    if dense and mode != "eager" and not runtime.on_gpu and is_narrow(workload):
        for layer in dense:
            layer.call = partial(dense_on_columns, layer)
        return "features first"
    return "stock"


def _is_plain_dense(layer: keras.Layer) -> bool:
    elementwise = map(keras.activations.get, ("linear", "sigmoid", "tanh", "relu"))
    return type(layer) is keras.layers.Dense and layer.activation in elementwise


def _is_plain_lstm(layer: keras.layers.LSTM) -> bool:
    unusual = ("go_backwards", "stateful", "return_state", "dropout", "recurrent_dropout")
    return (
        type(layer) is keras.layers.LSTM
        and layer.use_bias
        and layer.activation is keras.activations.tanh
        and layer.recurrent_activation is keras.activations.sigmoid
        and not any(getattr(layer, option) for option in unusual)
    )
