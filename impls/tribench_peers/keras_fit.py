"""Keras 3's `fit` on any backend, set up as well as we could find."""

from importlib import import_module
from itertools import cycle, islice
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from tribench.interface import Weights, Workload
from tribench_shared.tuned.shapes import is_short


class Runner:
    def __init__(self, framework: str, workload: Workload) -> None:
        keras.config.set_floatx(workload.dtype)
        keras.config.set_dtype_policy(workload.dtype)
        self.file = import_module(f"tribench_tensorflow.{workload.module}")
        self.backend, self.workload = framework, workload
        self.layer = self.file.Model(workload)
        unroll = workload.x.ndim == 3 and is_short(workload.x.shape[1])
        on_gpu = bool(import_module(f"tribench_{framework}.runtime").gpu_name())
        cudnn = on_gpu and workload.x.ndim == 3 and not unroll
        jit = not (cudnn and framework == "tensorflow")  # whose XLA cannot call cuDNN
        for lstm in getattr(self.layer, "lstm", []):
            lstm.unroll = unroll and framework != "torch"
            lstm.use_cudnn = "auto" if cudnn or framework == "torch" else False
        self.model = keras.Sequential([keras.Input(workload.x.shape[1:]), self.layer])
        for name, variable in self.file.weights(self.layer).items():
            variable.assign(workload.weights[name])
        if hasattr(self.file, "optimizer"):
            optimizer = self.file.optimizer(self.layer, workload.settings)
        else:
            optimizer = keras.optimizers.SGD(workload.settings["learning_rate"])
        work = workload.batch(0)[0].size * sum(weight.size for weight in workload.weights.values())
        self.steps_per_call = together = 100 if work < 10**8 else 10
        self.model.compile(optimizer, "mse", jit_compile=jit, steps_per_execution=together)
        # Left to `fit`, building these would use up batches.
        optimizer.build(self.model.trainable_variables)
        targets = keras.ops.convert_to_tensor(workload.y[:1])
        self.model.compute_loss(y=targets, y_pred=targets)
        options = ["fit", "jit_compile"] if jit else ["fit"]
        self.kernel = ", ".join([*options, f"steps_per_execution={together}"])

        # Cut ahead of time, so that the input pipeline has nothing left to do.
        count = 1 if workload.batches is None else len(workload.batches)
        self.batches = [workload.batch(step) for step in range(count)]
        stacked = tuple(map(np.stack, zip(*self.batches, strict=True)))
        self.dataset = tf.data.Dataset.from_tensor_slices(stacked).cache().repeat()

    def advance(self, steps: int) -> None:
        data = (batch for batch in islice(cycle(self.batches), steps))
        if self.backend == "tensorflow":  # the other two are faster without tf.data
            data = self.dataset.take(steps).prefetch(256)
        self.model.fit(data, shuffle=False, verbose=0)

    def tensors(self) -> list[Any]:
        return [variable.value for variable in self.model.trainable_variables]

    def weights(self) -> Weights:
        named = self.file.weights(self.layer)
        return {name: np.array(keras.ops.convert_to_numpy(v)) for name, v in named.items()}
