"""Linear regression: the stock dense layer, trained by the stock SGD."""

from functools import partial
from itertools import islice, repeat

import keras
import tensorflow as tf
from tensorflow import Tensor

from tribench import script
from tribench.interface import Batches, Loop, Settings, Step, Workload


class Model(keras.Model):
    def __init__(self, workload: Workload) -> None:
        super().__init__()
        self.dense = keras.layers.Dense(workload.outputs)  # Keras sizes it from its first input

    def call(self, x: Tensor) -> Tensor:
        return self.dense(x)


def loss(predictions: Tensor, targets: Tensor) -> Tensor:
    # Keras's function takes the targets first, and averages the last axis only.
    return tf.reduce_mean(keras.losses.mean_squared_error(targets, predictions))


def optimizer(model: Model, settings: Settings) -> keras.Optimizer:
    return keras.optimizers.SGD(settings["learning_rate"])


def train_step(model: Model, optimizer: keras.Optimizer, x: Tensor, y: Tensor) -> Tensor:
    with tf.GradientTape() as tape:  # only what runs in here is recorded
        value = loss(model(x, training=True), y)
        value += sum(model.losses)  # the penalties of any regularisers
    gradients = tape.gradient(value, model.trainable_weights)
    optimizer.apply(gradients, model.trainable_weights)
    return value


def compiled(step: Step, model: Model, optimizer: keras.Optimizer) -> Step:
    return tf.function(partial(step, model, optimizer), jit_compile=True)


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
    workload, mode = script.recipe("linear-regression", default_mode="compiled")
    tf.config.experimental.enable_tensor_float_32_execution(False)  # full float32 on a GPU
    model = Model(workload)
    model(workload.x[:1])  # Keras makes the weights at the first call
    for name, weight in weights(model).items():
        weight.assign(workload.weights[name])
    opt = optimizer(model, workload.settings)
    train: Loop
    if mode == "eager":
        train = partial(fit, partial(train_step, model, opt), batches(workload))
    elif mode == "compiled":
        train = partial(fit, compiled(train_step, model, opt), batches(workload))
    else:
        from tribench_tensorflow.tuned import fuse

        train = fuse(model, opt, train_step, workload.x, workload.y, workload.batches)
    script.print_losses(train, workload.steps)


def weights(model: Model) -> dict[str, keras.Variable]:
    """By the names that the recipe and the check use."""
    return {"kernel": model.dense.kernel, "bias": model.dense.bias}


if __name__ == "__main__":
    main()
