"""An LSTM that reads a window of a series and forecasts the next value."""

import keras
import tensorflow as tf
from tensorflow import Tensor

from tribench.interface import Settings, Workload
from tribench_tensorflow.optimizers import PaperAdam


class Model(keras.Model):
    def __init__(self, workload: Workload) -> None:
        super().__init__()
        hidden, layers, head = (workload.settings[key] for key in ("hidden", "layers", "head"))
        # A Keras LSTM gives only its last output, unless another layer needs them all.
        self.lstm = [
            keras.layers.LSTM(hidden, return_sequences=i < layers - 1) for i in range(layers)
        ]
        self.dense = [keras.layers.Dense(head, "relu")] if head else []
        self.dense.append(keras.layers.Dense(workload.outputs))

    def call(self, x: Tensor) -> Tensor:
        for layer in self.lstm:
            x = layer(x)  # (batch, time, features)
        for layer in self.dense:
            x = layer(x)
        return x


def weights(model: Model) -> dict[str, keras.Variable]:
    named = {}
    for i, layer in enumerate(model.lstm):
        named[f"lstm{i}.kernel"] = layer.cell.kernel
        named[f"lstm{i}.recurrent"] = layer.cell.recurrent_kernel
        named[f"lstm{i}.bias"] = layer.cell.bias
    for i, layer in enumerate(model.dense):
        named[f"dense{i}.kernel"] = layer.kernel
        named[f"dense{i}.bias"] = layer.bias
    return named


def loss(predictions: Tensor, targets: Tensor) -> Tensor:
    # Keras's function takes the targets first, and averages the last axis only.
    return tf.reduce_mean(keras.losses.mean_squared_error(targets, predictions))


def optimizer(model: Model, settings: Settings) -> keras.Optimizer:
    # Keras's own Adam adds its epsilon in another place.
    return PaperAdam(settings["learning_rate"], beta_1=0.9, beta_2=0.999, epsilon=1e-8)
