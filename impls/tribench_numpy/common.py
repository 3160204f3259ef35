"""The pieces that several tasks share, each with its derivative."""

from collections.abc import Callable

import numpy as np

from tribench.interface import Array, Weights


def sigmoid(z: Array) -> Array:
    return 0.5 + 0.5 * np.tanh(0.5 * z)  # 1 / (1 + exp(-z)), without the overflow


# Each activation, and its derivative in terms of its own output.
ACTIVATIONS: dict[str, tuple[Callable[[Array], Array], Callable[[Array], Array]]] = {
    "sigmoid": (sigmoid, lambda a: a * (1 - a)),
    "tanh": (np.tanh, lambda a: 1 - a**2),
    "relu": (lambda z: np.maximum(z, 0), lambda a: a > 0),
}


def mean_squared_error(predictions: Array, targets: Array) -> tuple[Array, Array]:
    """The loss, and its derivative by each prediction."""
    error = predictions - targets
    return np.mean(error**2), 2 * error / error.size


def dense_forward(weights: Weights, x: Array, activation: str) -> list[Array]:
    """The input of every dense layer, then the output of the last, which is linear."""
    count = sum(name.startswith("dense") for name in weights) // 2
    values = [x]
    for i in range(count):
        z = values[i] @ weights[f"dense{i}.kernel"] + weights[f"dense{i}.bias"]
        values.append(z if i == count - 1 else ACTIVATIONS[activation][0](z))
    return values


def dense_backward(
    weights: Weights, values: list[Array], d_z: Array, activation: str
) -> tuple[Weights, Array]:
    """The gradients of the dense layers, and the derivative by the first one's product."""
    gradients = {}
    for i in reversed(range(len(values) - 1)):
        gradients[f"dense{i}.kernel"] = values[i].T @ d_z
        gradients[f"dense{i}.bias"] = d_z.sum(axis=0)
        if i > 0:
            d_z = d_z @ weights[f"dense{i}.kernel"].T * ACTIVATIONS[activation][1](values[i])
    return gradients, d_z
