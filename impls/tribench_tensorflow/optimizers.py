"""What Keras's optimisers need in order to follow the same formulas as the other two."""

from typing import Any

import keras
import numpy as np
from keras import ops


def unrounded(value: float) -> float:
    """Keras casts a Python float by way of float32, even in a float64 model; a NumPy one not."""
    return np.float64(value) if keras.config.floatx() == "float64" else value


def widen(holder: Any) -> None:
    """The constants of an optimiser, and of its schedule."""
    for name, value in getattr(holder, "__dict__", {}).items():
        if isinstance(value, keras.optimizers.schedules.LearningRateSchedule):
            widen(value)
        elif type(value) is float:
            vars(holder)[name] = unrounded(value)
        elif type(value) in (list, tuple) and all(type(each) is float for each in value):
            vars(holder)[name] = type(value)(map(unrounded, value))


class PaperAdam(keras.optimizers.Adam):
    """Adam with epsilon added to the bias-corrected root, as in the paper, PyTorch and Optax.

    Keras adds it before the correction, which makes it 32 times larger in the first step.
    """

    def __init__(
        self,
        learning_rate: Any,
        beta_1: float = 0.9,
        beta_2: float = 0.999,
        epsilon: float = 1e-8,
        **options: Any,  # Keras's own; `weight_decay` makes it AdamW
    ) -> None:
        super().__init__(learning_rate, unrounded(beta_1), unrounded(beta_2), epsilon, **options)

    def apply(self, grads: Any, trainable_variables: Any = None) -> None:
        """An embedding's gradient has a slice for each token, which Keras would square apart."""
        summed = [
            ops.zeros(g.dense_shape, g.dtype) + g if hasattr(g, "dense_shape") else g for g in grads
        ]
        super().apply(summed, trainable_variables)

    @property
    def epsilon(self) -> Any:
        step = ops.cast(self.iterations + 1, keras.config.floatx())
        return self.paper_epsilon * ops.sqrt(1 - ops.cast(self.beta_2, step.dtype) ** step)

    @epsilon.setter
    def epsilon(self, value: float) -> None:
        self.paper_epsilon = value
