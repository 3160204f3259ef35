"""An LSTM forecaster, with backpropagation through time. Sequences are (time, batch, features)."""

import numpy as np

from tribench.interface import Array, Settings, Weights
from tribench_numpy.common import dense_backward, dense_forward, mean_squared_error, sigmoid
from tribench_numpy.optimizers import Adam
from tribench_numpy.training import train_alone

PARTS = ("kernel", "recurrent", "bias")
Tape = list[tuple[Array, ...]]  # what each time step computed, kept for the backward pass


def layer_forward(weights: Weights, layer: int, xs: Array) -> tuple[Array, Tape]:
    kernel, recurrent, bias = (weights[f"lstm{layer}.{part}"] for part in PARTS)
    h = c = np.zeros((xs.shape[1], len(recurrent)), xs.dtype)
    hs = []
    tape: Tape = []
    for x in xs:
        i, f, g, o = np.split(x @ kernel + h @ recurrent + bias, 4, axis=1)
        i, f, g, o = sigmoid(i), sigmoid(f), np.tanh(g), sigmoid(o)
        next_c = f * c + i * g
        squashed = np.tanh(next_c)
        tape.append((x, h, c, i, f, g, o, squashed))
        h, c = o * squashed, next_c
        hs.append(h)
    return np.stack(hs), tape


def layer_backward(weights: Weights, layer: int, tape: Tape, d_hs: Array) -> tuple[Weights, Array]:
    kernel, recurrent, bias = (weights[f"lstm{layer}.{part}"] for part in PARTS)
    d_kernel, d_recurrent, d_bias = map(np.zeros_like, (kernel, recurrent, bias))
    d_h = d_c = np.zeros_like(d_hs[0])
    d_xs = []
    for (x, h, c, i, f, g, o, squashed), from_above in zip(tape[::-1], d_hs[::-1], strict=True):
        d_h = d_h + from_above
        d_c = d_c + d_h * o * (1 - squashed**2)
        d_i, d_f = d_c * g * i * (1 - i), d_c * c * f * (1 - f)
        d_g, d_o = d_c * i * (1 - g**2), d_h * squashed * o * (1 - o)
        d_z = np.hstack([d_i, d_f, d_g, d_o])
        d_kernel += x.T @ d_z
        d_recurrent += h.T @ d_z
        d_bias += d_z.sum(axis=0)
        d_xs.append(d_z @ kernel.T)
        d_h, d_c = d_z @ recurrent.T, d_c * f
    names = (f"lstm{layer}.{part}" for part in PARTS)
    return dict(zip(names, (d_kernel, d_recurrent, d_bias), strict=True)), np.stack(d_xs[::-1])


def forward(weights: Weights, x: Array, layers: int) -> tuple[list[Array], list[Tape]]:
    sequence, tapes = x.swapaxes(0, 1), []
    for layer in range(layers):
        sequence, tape = layer_forward(weights, layer, sequence)
        tapes.append(tape)
    return dense_forward(weights, sequence[-1], "relu"), tapes


def predict(weights: Weights, x: Array, settings: Settings) -> Array:
    return forward(weights, x, settings["layers"])[0][-1]


def gradients(weights: Weights, x: Array, y: Array, settings: Settings) -> tuple[Array, Weights]:
    values, tapes = forward(weights, x, settings["layers"])
    loss, d_output = mean_squared_error(values[-1], y)
    found, d_z = dense_backward(weights, values, d_output, "relu")
    d_sequence = np.zeros((x.shape[1], *values[0].shape), x.dtype)
    d_sequence[-1] = d_z @ weights["dense0.kernel"].T  # only the last state is read
    for layer in reversed(range(settings["layers"])):
        of_layer, d_sequence = layer_backward(weights, layer, tapes[layer], d_sequence)
        found |= of_layer
    return loss, found


def optimizer(settings: Settings) -> Adam:
    return Adam(settings["learning_rate"])


if __name__ == "__main__":
    train_alone("lstm")
