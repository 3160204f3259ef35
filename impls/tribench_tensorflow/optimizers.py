"""What Keras's optimisers need in order to follow the same formulas as the other two."""

from typing import Any

import keras
import numpy as np
from keras import ops


def unrounded(value: float) -> float:
    """Keras casts a Python float by way of float32, even in a float64 model; a NumPy one not."""
    return np.float64(value) if keras.config.floatx() == "float64" else value


class PaperAdam(keras.optimizers.Adam):
    """Adam with epsilon added to the bias-corrected root, as in the paper, PyTorch and Optax.

    Keras adds it before the correction, which makes it 32 times larger in the first step.
    """

    def __init__(self, learning_rate: float, beta_1: float, beta_2: float, epsilon: float) -> None:
        super().__init__(learning_rate, unrounded(beta_1), unrounded(beta_2), epsilon)

    @property
    def epsilon(self) -> Any:
        step = ops.cast(self.iterations + 1, keras.config.floatx())
        return self.paper_epsilon * ops.sqrt(1 - ops.cast(self.beta_2, step.dtype) ** step)

    @epsilon.setter
    def epsilon(self, value: float) -> None:
        self.paper_epsilon = value
