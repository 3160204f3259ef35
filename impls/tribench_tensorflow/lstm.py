"""An LSTM that reads a window of a series and forecasts the next value."""

from functools import partial
from itertools import islice, repeat

import keras
import tensorflow as tf
from tensorflow import Tensor

from tribench import script
from tribench.interface import Batches, Loop, Settings, Step, Workload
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


def loss(predictions: Tensor, targets: Tensor) -> Tensor:
    # Keras's function takes the targets first, and averages the last axis only.
    return tf.reduce_mean(keras.losses.mean_squared_error(targets, predictions))


def optimizer(model: Model, settings: Settings) -> keras.Optimizer:
    # Keras's own Adam adds its epsilon in another place.
    return PaperAdam(settings["learning_rate"], beta_1=0.9, beta_2=0.999, epsilon=1e-8)


def train_step(model: Model, optimizer: keras.Optimizer, x: Tensor, y: Tensor) -> Tensor:
    with tf.GradientTape() as tape:  # only what runs in here is recorded
        value = loss(model(x, training=True), y)
        value += sum(model.losses)  # the penalties of any regularisers
    gradients = tape.gradient(value, model.trainable_weights)
    optimizer.apply(gradients, model.trainable_weights)
    return value


def compiled(step: Step, model: Model, optimizer: keras.Optimizer) -> Step:
    # On a GPU, Keras's LSTM calls cuDNN, which XLA cannot compile.
    use_xla = not tf.config.get_visible_devices("GPU")
    return tf.function(partial(step, model, optimizer), jit_compile=use_xla)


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
    workload, mode = script.recipe("lstm", default_mode="compiled")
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
    named = {}
    for i, layer in enumerate(model.lstm):
        named[f"lstm{i}.kernel"] = layer.cell.kernel
        named[f"lstm{i}.recurrent"] = layer.cell.recurrent_kernel
        named[f"lstm{i}.bias"] = layer.cell.bias
    for i, layer in enumerate(model.dense):
        named[f"dense{i}.kernel"] = layer.kernel
        named[f"dense{i}.bias"] = layer.bias
    return named


if __name__ == "__main__":
    main()
