"""The LSTM written out, over a Keras layer's variables."""

from collections.abc import Callable
from typing import Any

import keras
import tensorflow as tf
from tensorflow import Tensor

from tribench_shared.tuned.shapes import is_short


def lstm(layer: keras.layers.LSTM, inputs: Tensor) -> Tensor:
    parts = (layer.cell.kernel, layer.cell.bias, layer.cell.recurrent_kernel)
    run = unrolled if is_short(inputs.shape[1]) else scanned
    hs = run(tf.transpose(inputs, [1, 0, 2]), *map(tf.convert_to_tensor, parts))
    return tf.transpose(hs, [1, 0, 2]) if layer.return_sequences else hs[-1]


def gates(z: Tensor, c: Tensor) -> tuple[Tensor, Tensor]:
    i, f, g, o = tf.split(z, 4, axis=-1)
    c = tf.sigmoid(f) * c + tf.sigmoid(i) * tf.tanh(g)
    return tf.sigmoid(o) * tf.tanh(c), c


def scanned(xs: Tensor, kernel: Tensor, bias: Tensor, recurrent: Tensor) -> Tensor:
    """One product for each time step, of the input, a one and the state side by side."""
    xs = tf.concat([xs, tf.ones_like(xs[..., :1])], axis=-1)
    return _scan(xs, tf.concat([kernel, bias[None], recurrent], axis=0))


@tf.custom_gradient
def _scan(xs: Tensor, weights: Tensor) -> tuple[Tensor, Callable[[Tensor], Any]]:
    """Autodiff is applied to one time step: on the whole loop, it stores far more than it needs."""
    zeros = tf.zeros((xs.shape[1], weights.shape[1] // 4), xs.dtype)

    def time_step(state: tuple[Tensor, ...], x: Tensor) -> tuple[Tensor, ...]:
        h, c, *_ = state
        z = tf.concat([x, h], axis=1) @ weights
        return *gates(z, c), z, h, c

    hs, _, *saved = tf.scan(time_step, xs, (zeros, zeros, tf.tile(zeros, [1, 4]), zeros, zeros))

    def backward(d_hs: Tensor) -> tuple[Tensor, Tensor]:
        def back(t: Tensor, d_h: Tensor, d_c: Tensor, d_weights: Tensor, d_xs: Any) -> Any:
            x, z, h, c, from_above = (tf.gather(each, t) for each in (xs, *saved, d_hs))
            d_z, d_c = _pull_back(gates, (z, c), (d_h + from_above, d_c))
            d_x, d_h, d_step = _pull_back(
                lambda x, h, weights: tf.concat([x, h], axis=1) @ weights, (x, h, weights), d_z
            )
            return t - 1, d_h, d_c, d_weights + d_step, d_xs.write(t, d_x)

        window = xs.shape[0]
        d_xs = tf.TensorArray(xs.dtype, window, element_shape=xs.shape[1:])
        start = (window - 1, zeros, zeros, tf.zeros_like(weights), d_xs)
        *_, d_weights, d_xs = tf.while_loop(lambda t, *_: t >= 0, back, start)
        return d_xs.stack(), d_weights

    return hs, backward


def _pull_back(function: Callable[..., Any], inputs: tuple[Tensor, ...], upstream: Any) -> Any:
    with tf.GradientTape() as tape:
        tape.watch(inputs)
        outputs = function(*inputs)
    return tape.gradient(outputs, inputs, upstream)


def unrolled(xs: Tensor, kernel: Tensor, bias: Tensor, recurrent: Tensor) -> Tensor:
    return _recurrence(xs @ kernel + bias, recurrent)


@tf.custom_gradient
def _recurrence(zs: Tensor, recurrent: Tensor) -> tuple[Tensor, Callable[[Tensor], Any]]:
    """Autodiff goes back through time; the recurrent weights' gradient is then a single product."""
    with tf.GradientTape() as tape:
        tape.watch(zs)
        first, *rest = tf.unstack(zs)
        states = [gates(first, tf.zeros((), zs.dtype))]  # the first state is zero: no product
        for z in rest:
            h, c = states[-1]
            states.append(gates(z + h @ recurrent, c))
        hs = tf.stack([h for h, _ in states])

    def backward(d_hs: Tensor) -> tuple[Tensor, Tensor]:
        d_zs = tape.gradient(hs, zs, d_hs)
        return d_zs, tf.einsum("tbi,tbo->io", hs[:-1], d_zs[1:])

    return hs, backward
