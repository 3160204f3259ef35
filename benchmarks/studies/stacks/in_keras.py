from typing import Any

import keras
from drawing import SYMBOLS, Drawn, draw
from keras import layers
from tensorflow import Tensor

from tribench.interface import Settings, Workload
from tribench_tensorflow.optimizers import PaperAdam

FRAMEWORK = "tensorflow"


class Gain(keras.Layer):
    def build(self, shape: tuple[int, ...]) -> None:
        self.gain = self.add_weight(shape[-1:], "ones")

    def call(self, x: Tensor) -> Tensor:
        return x * self.gain


def apply(d: Drawn, x: Any) -> Any:
    options = {"strides": d.stride, "groups": d.groups, "use_bias": d.bias}
    if d.kind == "conv2d":
        x = layers.Conv2D(d.outputs, 3, **options)(layers.ZeroPadding2D(1)(x))
        return layers.Reshape((-1, d.outputs))(x)
    if d.kind == "conv1d":
        return layers.Conv1D(d.outputs, 3, **options)(layers.ZeroPadding1D(1)(x))
    if d.kind == "attention":
        return layers.MultiHeadAttention(d.groups, d.inputs // d.groups, use_bias=d.bias)(x, x)
    makers = {
        "embedding": lambda: layers.Embedding(SYMBOLS, d.outputs),
        "dense": lambda: layers.Dense(d.outputs, use_bias=d.bias),
        "layer norm": lambda: layers.LayerNormalization(epsilon=1e-5, center=d.bias),
        "RMS norm": lambda: layers.RMSNormalization(),
        "group norm": lambda: layers.GroupNormalization(d.groups, epsilon=1e-5),
        "batch norm": lambda: layers.BatchNormalization(momentum=0.9, epsilon=1e-5),
        "LSTM": lambda: layers.LSTM(d.outputs, return_sequences=True),
        "GRU": lambda: layers.GRU(d.outputs, return_sequences=True),
        "gain": Gain,
        "dropout": lambda: layers.Dropout(0.1),
    }
    return makers[d.kind]()(x)


def Model(workload: Workload) -> keras.Model:
    x = inputs = keras.Input(workload.x.shape[1:], dtype=workload.x.dtype.name)
    for d in draw(workload.settings).layers:
        h = layers.Activation(d.activation.replace("none", "linear"))(apply(d, x))
        x = x + h if d.is_residual else h
    return keras.Model(inputs, layers.Dense(3)(layers.GlobalAveragePooling1D()(x)))


def loss(predictions: Tensor, targets: Tensor) -> Tensor:
    if targets.dtype.is_floating:
        return keras.losses.MeanSquaredError()(targets, predictions)
    return keras.losses.SparseCategoricalCrossentropy(from_logits=True)(targets, predictions)


def optimizer(model: keras.Model, settings: Settings) -> keras.Optimizer:
    if (name := draw(settings).optimizer) == "SGD":
        return keras.optimizers.SGD(0.01, momentum=0.9, nesterov=True)
    return PaperAdam(0.01, weight_decay=0.01 if name == "AdamW" else None)
