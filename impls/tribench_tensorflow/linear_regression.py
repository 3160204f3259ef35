"""Linear regression: the stock dense layer, trained by the stock SGD."""

import keras
import tensorflow as tf
from tensorflow import Tensor

from tribench.interface import Settings, Workload


class Model(keras.Model):
    def __init__(self, workload: Workload) -> None:
        super().__init__()
        self.dense = keras.layers.Dense(workload.outputs)  # Keras sizes it from its first input

    def call(self, x: Tensor) -> Tensor:
        return self.dense(x)


def weights(model: Model) -> dict[str, keras.Variable]:
    return {"kernel": model.dense.kernel, "bias": model.dense.bias}


def loss(predictions: Tensor, targets: Tensor) -> Tensor:
    # Keras's function takes the targets first, and averages the last axis only.
    return tf.reduce_mean(keras.losses.mean_squared_error(targets, predictions))


def optimizer(model: Model, settings: Settings) -> keras.Optimizer:
    return keras.optimizers.SGD(settings["learning_rate"])
