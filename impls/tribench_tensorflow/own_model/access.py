"""Keras's side of `tribench_shared.own_model.access.Access`."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import keras
import tensorflow as tf
from keras import layers
from keras.src import backend
from tensorflow import Tensor

from tribench.interface import Array, Step, Unusable, Workload
from tribench_shared.own_model.access import OnDropout, Replacement, replaced
from tribench_tensorflow.own_model.layers import named_layers

FORWARD = "call"
total = tf.reduce_sum
constant = tf.stop_gradient


def build(make: Callable[[Workload], Any], workload: Workload) -> keras.Layer:
    keras.utils.set_random_seed(workload.settings["seed"])
    model = make(workload)
    if not isinstance(model, keras.Layer):
        raise Unusable("`Model` must give a keras.Model or a keras.Layer")
    model(tf.identity(workload.batch(0)[0][:2]))  # Keras makes the weights at the first call
    return model


def variables(model: keras.Layer) -> dict[str, keras.Variable]:
    names: dict[int, str] = {}
    for path, layer in named_layers(model):  # a layer comes before those within it
        names |= {id(v): f"{path}.{v.name}".lstrip(".") for v in layer.weights}
    found: dict[str, keras.Variable] = {}
    for variable in (v for v in model.weights if v.dtype.startswith(("float", "bfloat"))):
        name = names[id(variable)]
        found[f"{name}.{len(found)}" if name in found else name] = variable
    return found


def trains(variable: keras.Variable) -> bool:
    return variable.trainable


def value(variable: Any) -> Tensor:
    return variable.value if isinstance(variable, keras.Variable) else variable


def assign(variable: keras.Variable, values: Array) -> None:
    variable.assign(values)


def call(model: keras.Layer, x: Tensor, training: bool) -> Tensor:
    return model(x, training=training)


def differentiate(
    model: keras.Layer, work: Callable[[Any], tuple[Any, Any]]
) -> tuple[Any, Any, list[Any]]:
    with tf.GradientTape() as tape:
        loss, rest = work(model)
    every = list(map(value, variables(model).values()))
    gradients = tape.gradient(loss, every, unconnected_gradients="zero")
    return loss, rest, list(map(tf.convert_to_tensor, gradients))


def slope(function: Callable[[Tensor], Tensor], tensor: Tensor) -> Tensor:
    with tf.GradientTape() as tape:
        tape.watch(tensor)
        result = function(tensor)
    return tape.gradient(result, tensor)


def tracing_state() -> bool:
    return tf.executing_eagerly()


@contextmanager
def opened(layer: Any) -> Iterator[Callable[[Any], Any]]:
    """Keras's layers apply their own activation, or keep only the last time step."""
    if isinstance(layer, layers.RNN):
        wants_all = layer.return_sequences
        with replaced([(layer, "return_sequences", True)]):
            yield lambda sequence: sequence if wants_all else sequence[:, -1]
    elif activation := getattr(layer, "activation", None):
        with replaced([(layer, "activation", None)]):
            yield activation
    else:
        yield lambda output: output


def is_training(layer: keras.Layer, options: dict[str, Any]) -> bool:
    return bool(options.get("training"))


def no_dropout(model: keras.Layer, on_dropout: OnDropout) -> list[Replacement]:
    """Every layer with a plain mask, a user's own too, ends in the backend's function."""

    def stand_in(inputs: Tensor, rate: float, noise_shape: Any, kind: str) -> Tensor:
        factor = on_dropout(rate, inputs, kind, _shared_axes(inputs, noise_shape)) if rate else 1
        return inputs if factor == 1 else inputs * factor

    def function(inputs: Tensor, rate: float, noise_shape: Any = None, *_: Any, **__: Any) -> Any:
        return stand_in(inputs, rate, noise_shape, "plain")

    def method(layer: Any, inputs: Tensor, training: bool = False) -> Tensor:
        kind = "alpha" if isinstance(layer, layers.AlphaDropout) else "Gaussian"
        rate, noise_shape = layer.rate if training else 0, getattr(layer, "noise_shape", None)
        return stand_in(inputs, rate, noise_shape, kind)

    cells = (c for _, c in named_layers(model) if isinstance(c, layers.LSTMCell | layers.GRUCell))
    return [
        *((kind, "call", method) for kind in (layers.AlphaDropout, layers.GaussianDropout)),
        *((module, "dropout", function) for module in (backend.random, tf.nn)),
        *((cell, name, 0.0) for cell in cells for name in ("dropout", "recurrent_dropout")),
    ]


def _shared_axes(inputs: Tensor, noise_shape: Any) -> tuple[int, ...]:
    if noise_shape is None or not tf.executing_eagerly():  # in a graph, its sizes may be unknown
        return ()
    sizes = [1] * (len(inputs.shape) - len(noise_shape)) + list(noise_shape)
    return tuple(axis for axis, size in enumerate(sizes) if size == 1)


def quickened(step: Step, model: keras.Layer, optimizer: Any) -> Step:
    return tf.function(partial(step, model, optimizer), autograph=False)
