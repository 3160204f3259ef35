"""The fused loop in TensorFlow."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import partial
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from tensorflow import Tensor

from tribench.interface import Array
from tribench_shared.tuned.loop import Compiled, FusedLoop, PlainStep
from tribench_shared.tuned.snapshot import Library
from tribench_tensorflow.tuned.kernels import kernels_in


class TensorFlowLoop(FusedLoop):
    library = Library(
        packages=("keras", "tensorflow"),
        searched=lambda v: isinstance(v, tf.Module) or type(v).__module__.startswith("keras."),
        is_tensor=lambda value: isinstance(value, keras.Variable | tf.Variable),
        scratch=frozenset({"_losses", "_loss_ids", "_self_update_uid"}),
    )
    version = f"tensorflow {tf.__version__} and keras {keras.__version__}"
    most_steps = 65_536
    call_seconds = 250e-6

    def to_device(self, data: Any) -> Tensor:
        tensor = tf.convert_to_tensor(data)
        if tensor.dtype == tf.int32 and tf.config.get_visible_devices("GPU"):
            tensor = tf.cast(tensor, tf.int64)  # TensorFlow keeps int32 on the host
        return tf.identity(tensor)

    def read(self, tensor: Any) -> Array:
        return np.array(tensor.numpy())

    def write(self, tensor: Any, values: Array) -> None:
        tensor.assign(values)

    def prepare_state(self) -> None:
        """The caller may have changed the model, so the step is traced again."""
        self.jitted_step = tf.function(self._step, jit_compile=True)

    def compiled_singly(self, first: int, steps: int) -> Array:
        return np.array([self.jitted_step(tf.constant(first + i)) for i in range(steps)])

    def plain_step(self, number: int) -> Array:
        return _loss_of(self._step, number)

    def plain_ways(self) -> list[PlainStep]:
        """Under XLA, dropout draws other numbers than it does in eager mode."""
        return [self.plain_step, partial(_loss_of, self.jitted_step)]

    def kernels_in(self, model: keras.Layer) -> AbstractContextManager[None]:
        return kernels_in(model, self.batch_rows, self.kernels_used)

    def compile(self) -> Compiled:
        def loop(first: Tensor, steps: Tensor) -> Tensor:
            i, losses = tf.constant(0), tf.zeros(self.most_steps, self.first_loss.dtype)
            while i < steps:  # over tf.range(steps), XLA would compile anew for every `steps`
                losses = tf.tensor_scatter_nd_update(losses, [[i]], [self._step(first + i)])
                i += 1
            return losses

        whole = tf.TensorSpec((), tf.int32)
        with self.kernels_in(self.model):
            traced = tf.function(loop, jit_compile=True).get_concrete_function(whole, whole)

        def run(first: int, steps: int) -> Array:
            losses = traced(tf.constant(first), tf.constant(steps))
            return np.asarray(losses)[:steps].copy()

        return run

    def _step(self, number: Tensor) -> Tensor:
        x, y, *batches = self.data
        if batches:
            # Written batches[0][number], XLA would compile anew for every step.
            rows = tf.gather(batches[0], number % batches[0].shape[0])
            x, y = tf.gather(x, rows), tf.gather(y, rows)
        return self.step(self.model, self.optimizer, x, y)


def _loss_of(step: Callable[[Tensor], Any], number: int) -> Array:
    loss = step(tf.constant(number))
    return np.array(loss if tf.is_tensor(loss) else None)
