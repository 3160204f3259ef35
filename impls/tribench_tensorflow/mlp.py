"""A multilayer perceptron: dense layers with an activation between them."""

import keras
import tensorflow as tf
from tensorflow import Tensor

from tribench.interface import Settings, Workload
from tribench_tensorflow.optimizers import PaperAdam, unrounded


class Model(keras.Model):
    def __init__(self, workload: Workload) -> None:
        super().__init__()
        hidden, activation = workload.settings["hidden"], workload.settings["activation"]
        self.dense = [keras.layers.Dense(width, activation) for width in hidden]
        self.dense.append(keras.layers.Dense(workload.outputs))

    def call(self, x: Tensor) -> Tensor:
        for layer in self.dense:
            x = layer(x)
        return x


def weights(model: Model) -> dict[str, keras.Variable]:
    named = {}
    for i, layer in enumerate(model.dense):
        named[f"dense{i}.kernel"] = layer.kernel
        named[f"dense{i}.bias"] = layer.bias
    return named


def loss(predictions: Tensor, targets: Tensor) -> Tensor:
    # Keras's function takes the targets first, and averages the last axis only.
    return tf.reduce_mean(keras.losses.mean_squared_error(targets, predictions))


def optimizer(model: Model, settings: Settings) -> keras.Optimizer:
    rate = settings["learning_rate"]
    if settings["optimizer"] == "adam":  # Keras's own Adam adds its epsilon in another place
        return PaperAdam(rate, beta_1=0.9, beta_2=0.999, epsilon=1e-8)
    return keras.optimizers.SGD(rate, momentum=unrounded(settings["momentum"]))
