"""A layer of one's own, and gradient descent written out by hand."""

from functools import partial
from itertools import islice, repeat

import keras
import tensorflow as tf
from tensorflow import Tensor

from tribench import script
from tribench.interface import Batches, Loop, Step, Workload


class Model(keras.Layer):
    def __init__(self, workload: Workload) -> None:
        super().__init__()
        self.units = workload.outputs

    def build(self, input_shape: tuple[int, ...]) -> None:  # called with the first input
        self.w = self.add_weight(shape=(input_shape[-1], self.units), initializer="zeros")

    def call(self, x: Tensor) -> Tensor:
        return x @ self.w


def loss(predictions: Tensor, targets: Tensor) -> Tensor:
    return tf.reduce_mean(tf.square(predictions - targets))


def train_step(model: Model, learning_rate: float, x: Tensor, y: Tensor) -> Tensor:
    with tf.GradientTape() as tape:  # only what runs in here is recorded
        value = loss(model(x, training=True), y)
        value += sum(model.losses)  # the penalties of any regularisers
    gradient = tape.gradient(value, model.w)
    model.w.assign_sub(learning_rate * gradient)
    return value


def compiled(step: Step, model: Model, learning_rate: float) -> Step:
    return tf.function(partial(step, model, learning_rate), jit_compile=True)


def batches(workload: Workload) -> Batches:
    x, y = workload.x, workload.y
    if workload.batches is None:
        return repeat((tf.identity(x), tf.identity(y)))  # which copies them to the device
    return ((tf.constant(x[rows]), tf.constant(y[rows])) for rows in workload.schedule())


def fit(step: Step, batches: Batches, steps: int) -> list[Tensor]:
    losses = []
    for x, y in islice(batches, steps):
        losses.append(step(x, y))
    return losses


def main() -> None:
    workload, mode = script.recipe("linear-layer", default_mode="compiled")
    tf.config.experimental.enable_tensor_float_32_execution(False)  # full float32 on a GPU
    model = Model(workload)
    model(workload.x[:1])  # Keras makes the weights at the first call
    for name, weight in weights(model).items():
        weight.assign(workload.weights[name])
    rate = workload.settings["learning_rate"]
    train: Loop
    if mode == "eager":
        train = partial(fit, partial(train_step, model, rate), batches(workload))
    elif mode == "compiled":
        train = partial(fit, compiled(train_step, model, rate), batches(workload))
    else:
        from tribench_tensorflow.tuned import fuse

        train = fuse(model, rate, train_step, workload.x, workload.y, workload.batches)
    script.print_losses(train, workload.steps)


def weights(model: Model) -> dict[str, keras.Variable]:
    """By the names that the recipe and the check use."""
    return {"w": model.w}


if __name__ == "__main__":
    main()
