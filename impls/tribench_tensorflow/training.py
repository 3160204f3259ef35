"""Runs a trained task's file for the harness, and reads its weights and gradients."""

from typing import Any

import keras
import tensorflow as tf

from tribench.interface import Array, Weights
from tribench_shared.training import FileTrainer
from tribench_tensorflow import runtime
from tribench_tensorflow.optimizers import widen
from tribench_tensorflow.runtime import to_device, to_numpy


class Trainer(FileTrainer):
    package, runtime = "tribench_tensorflow", runtime
    model: keras.Layer

    def make_model(self) -> keras.Layer:
        model = self.file.Model(self.workload)
        model(self.workload.batch(0)[0])  # Keras makes the weights at the first call
        return model

    def widen_optimizer(self) -> None:
        widen(self.optimizer)

    def parameters(self) -> list[tf.Variable]:
        return list(map(_in_tensorflow, self.model.weights))

    def weights(self) -> Weights:
        named = dict(self.file.weights(self.model))
        listed = {id(variable) for variable in named.values()}
        named |= {v.path: v for v in self.model.trainable_variables if id(v) not in listed}
        return {name: to_numpy(variable) for name, variable in named.items()}

    def load(self, weights: Weights) -> None:
        named = self.file.weights(self.model)
        for name, values in weights.items():
            if hasattr(named[name], "assign"):  # the harness explains one that is a copy
                named[name].assign(values)

    def predictions(self, x: Array) -> Array:
        return to_numpy(self.model(to_device(x)))

    def gradients(self, x: Array, y: Array) -> tuple[Array, Weights | None]:
        named = {name: _in_tensorflow(v) for name, v in self.file.weights(self.model).items()}
        with self.timed_kernels(self.model), tf.GradientTape() as tape:
            tape.watch(named)  # a step that works its gradient out by hand may have none trainable
            loss = self.file.loss(self.model(to_device(x), training=True), to_device(y))
        if not tf.is_tensor(loss):
            return to_numpy(loss), None
        gradients = tape.gradient(loss, named, unconnected_gradients="zero")
        dense = {name: tf.convert_to_tensor(each) for name, each in gradients.items()}
        return to_numpy(loss), {name: to_numpy(each) for name, each in dense.items()}


def _in_tensorflow(variable: Any) -> Any:
    return variable.value if isinstance(variable, keras.Variable) else variable
