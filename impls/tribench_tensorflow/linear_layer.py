"""A layer of one's own, and gradient descent written out by hand."""

import keras
import tensorflow as tf
from tensorflow import Tensor

from tribench.interface import Workload


class Model(keras.Layer):
    def __init__(self, workload: Workload) -> None:
        super().__init__()
        self.units = workload.outputs

    def build(self, input_shape: tuple[int, ...]) -> None:  # called with the first input
        self.w = self.add_weight(shape=(input_shape[-1], self.units), initializer="zeros")

    def call(self, x: Tensor) -> Tensor:
        return x @ self.w


def weights(model: Model) -> dict[str, keras.Variable]:
    return {"w": model.w}


def loss(predictions: Tensor, targets: Tensor) -> Tensor:
    return tf.reduce_mean(tf.square(predictions - targets))


def train_step(model: Model, learning_rate: float, x: Tensor, y: Tensor) -> Tensor:
    with tf.GradientTape() as tape:  # only what runs in here is recorded
        value = loss(model(x), y)
    gradient = tape.gradient(value, model.w)
    model.w.assign_sub(learning_rate * gradient)
    return value
