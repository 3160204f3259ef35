"""One training step, and the three modes of running it."""

from collections.abc import Callable
from types import ModuleType

import keras
import numpy as np
import tensorflow as tf
from tensorflow import Tensor

from tribench.interface import Array, Weights, Workload, chunks
from tribench_tensorflow import kernels
from tribench_tensorflow.runtime import compile_graph, compile_whole, to_device

CHUNK = 65_536  # steps in one call of the fused loop, whose buffer of losses has a fixed size


def take_batch(x: Tensor, y: Tensor, batches: Tensor, step: Tensor) -> tuple[Tensor, Tensor]:
    # Written batches[step], XLA would compile anew for every step.
    rows = tf.gather(batches, step % batches.shape[0])
    return tf.gather(x, rows), tf.gather(y, rows)


class Trainer:
    def __init__(self, task: ModuleType, workload: Workload, mode: str) -> None:
        self.task, self.workload = task, workload
        self.model: keras.Layer = task.Model(workload)
        self.model(workload.batch(0)[0])  # Keras makes the weights at the first call
        self.optimizer = workload.settings["learning_rate"]
        if hasattr(task, "optimizer"):
            self.optimizer = task.optimizer(self.model, workload.settings)
            self.optimizer.build(self.model.trainable_variables)
        self.train_step = getattr(task, "train_step", self.default_step)
        self.take_batch = getattr(task, "take_batch", take_batch)
        self.kernel = kernels.choose(self.model, workload, mode)

        self.x, self.y = to_device(workload.x), to_device(workload.y)
        self.batches = None if workload.batches is None else to_device(workload.batches)
        self.count = tf.Variable(0, dtype=tf.int64)
        self.state = [self.count, *self.model.variables, *getattr(self.optimizer, "variables", [])]
        self.first = [variable.numpy() for variable in self.state]
        self.history: list[tuple[Tensor, int]] = []  # losses, and how many of them count
        self.run = self.fused_loop() if mode == "fused" else self.python_loop(mode == "compiled")

    def default_step(
        self, model: keras.Layer, optimizer: keras.Optimizer, x: Tensor, y: Tensor
    ) -> Tensor:
        with tf.GradientTape() as tape:
            loss = self.task.loss(model(x), y)
        gradients = tape.gradient(loss, model.trainable_variables)
        optimizer.apply(gradients, model.trainable_variables)
        return loss

    def step(self) -> Tensor:
        x, y = self.x, self.y
        if self.batches is not None:
            x, y = self.take_batch(x, y, self.batches, self.count.read_value())
            self.count.assign_add(1)
        return self.train_step(self.model, self.optimizer, x, y)

    def python_loop(self, compiled: bool) -> Callable[[int], list[tuple[Tensor, int]]]:
        compiler = compile_graph if self.kernel == kernels.WITHOUT_XLA else compile_whole
        step = compiler(self.step) if compiled else self.step
        return lambda steps: [(step(), 1) for _ in range(steps)]

    def fused_loop(self) -> Callable[[int], list[tuple[Tensor, int]]]:
        @compile_whole
        def run(steps: Tensor) -> Tensor:
            i, losses = tf.constant(0), tf.zeros(CHUNK, self.x.dtype)
            while i < steps:  # over tf.range(steps), XLA would compile anew for every `steps`
                losses = tf.tensor_scatter_nd_update(losses, [[i]], [self.step()])
                i += 1
            return losses

        return lambda steps: [(run(tf.constant(n)), n) for n in chunks(steps, CHUNK)]

    def reset(self) -> None:
        for variable, value in zip(self.state, self.first, strict=True):
            variable.assign(value)
        for name, variable in self.task.weights(self.model).items():
            variable.assign(self.workload.weights[name])
        self.history = []

    def advance(self, steps: int) -> None:
        self.history += self.run(steps)

    def tensors(self) -> list[Tensor]:
        last_losses = [losses for losses, _ in self.history[-1:]]
        return [*(variable.value for variable in self.model.trainable_variables), *last_losses]

    def losses(self) -> Array:
        return np.concatenate([np.ravel(losses)[:n] for losses, n in self.history])

    def weights(self) -> Weights:
        named = self.task.weights(self.model)
        listed = {id(variable) for variable in named.values()}
        for variable in self.model.trainable_variables:
            if id(variable) not in listed:
                named[variable.path] = variable  # so that the check sees all that trains
        return {name: variable.numpy() for name, variable in named.items()}

    def gradients(self, x: Array, y: Array) -> tuple[Array, Weights]:
        with tf.GradientTape() as tape:
            loss = self.task.loss(self.model(to_device(x)), to_device(y))
        named = {name: variable.value for name, variable in self.task.weights(self.model).items()}
        gradients = tape.gradient(loss, named, unconnected_gradients="zero")
        return loss.numpy(), {name: gradient.numpy() for name, gradient in gradients.items()}

    def predictions(self, x: Array) -> Array:
        return self.model(to_device(x)).numpy()
