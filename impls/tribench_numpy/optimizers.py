"""Update rules. Each also bounds the error of its last update, given that of the gradients."""

import numpy as np

from tribench.interface import Array


class SGD:
    """Gradient descent on one tensor, with plain (not Nesterov) momentum."""

    def __init__(self, learning_rate: float, momentum: float = 0.0) -> None:
        self.rate, self.momentum = learning_rate, momentum
        self.velocity: Array | float = 0.0
        self.velocity_error: Array | float = 0.0

    def update(self, gradient: Array) -> Array:
        self.velocity = velocity = self.momentum * self.velocity + gradient
        return -self.rate * velocity

    def error_bound(self, gradient_error: float) -> Array | float:
        self.velocity_error = self.momentum * self.velocity_error + gradient_error
        return self.rate * self.velocity_error


class Adam:
    """Adam on one tensor, as Kingma and Ba give it: epsilon joins the bias-corrected root."""

    BETA1, BETA2, EPSILON = 0.9, 0.999, 1e-8

    def __init__(self, learning_rate: float) -> None:
        self.rate, self.steps = learning_rate, 0
        self.mean: Array | float = 0.0
        self.square: Array | float = 0.0
        self.mean_error = self.square_error = 0.0

    def update(self, gradient: Array) -> Array:
        self.steps += 1
        self.mean = self.BETA1 * self.mean + (1 - self.BETA1) * gradient
        self.square = self.BETA2 * self.square + (1 - self.BETA2) * gradient**2
        mean, root = self._corrected(self.mean, self.square)
        return -self.rate * mean / (root + self.EPSILON)

    def error_bound(self, gradient_error: float) -> Array | float:
        self.mean_error = self.BETA1 * self.mean_error + (1 - self.BETA1) * gradient_error
        self.square_error = self.BETA2 * self.square_error + (1 - self.BETA2) * gradient_error**2
        mean, root = self._corrected(self.mean, self.square)
        mean_error, root_error = self._corrected(self.mean_error, self.square_error)
        size = np.abs(mean) / (root + self.EPSILON)
        if self.steps == 1:
            # Mean and root are now both the gradient, so their errors cancel. This tight bound
            # is what lets a wrong epsilon show.
            least = np.abs(mean) - mean_error
            return self.rate * (size - least / (np.abs(least) + self.EPSILON))
        least_root = np.maximum(root - root_error, 0)
        return self.rate * (mean_error + size * root_error) / (least_root + self.EPSILON)

    def _corrected(self, mean: Array | float, square: Array | float) -> tuple[Array, Array]:
        return (
            np.divide(mean, 1 - self.BETA1**self.steps),
            np.sqrt(square / (1 - self.BETA2**self.steps)),
        )
