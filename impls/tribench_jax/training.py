"""One training step, and the three modes of running it."""

from functools import partial
from types import ModuleType
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from jax import Array

from tribench import interface
from tribench.interface import Weights, Workload, chunks
from tribench_jax import kernels

CHUNK = 65_536  # steps in one call of the fused loop, whose buffer of losses has a fixed size

State = list[Array]  # all that a step changes: its number, the weights, the optimiser's moments
Data = tuple[Array, Array, Array | None]


def take_batch(x: Array, y: Array, batches: Array, step: Array) -> tuple[Array, Array]:
    rows = batches[step % len(batches)]
    return x[rows], y[rows]


class Trainer:
    def __init__(self, task: ModuleType, workload: Workload, mode: str) -> None:
        self.task, self.workload, self.mode = task, workload, mode
        self.model = task.Model(workload)
        self.kernel = kernels.choose(self.model, workload, mode)
        self.optimizer = workload.settings["learning_rate"]
        if hasattr(task, "optimizer"):
            self.optimizer = task.optimizer(self.model, workload.settings)
        self.train_step = getattr(task, "train_step", self.default_step)
        self.take_batch = getattr(task, "take_batch", take_batch)

        self.data: Data = jax.device_put((workload.x, workload.y, workload.batches))
        self.count = nnx.Variable(jnp.zeros((), jnp.int32))
        self.objects = (self.model, self.optimizer, self.count)
        # Split once: nnx.jit would walk the whole model again at every call.
        self.graph, state = nnx.split(self.objects)
        self.first, self.layout = jax.tree.flatten(state)
        self.state: State = self.first
        self.history: list[tuple[Array, int]] = []  # losses, and how many of them count
        self.compiled_step = jax.jit(self.pure_step, donate_argnums=0)
        self.compiled_loop = jax.jit(self.fused_loop, donate_argnums=0)

    def default_step(self, model: Any, optimizer: nnx.Optimizer, x: Array, y: Array) -> Array:
        loss, gradients = nnx.value_and_grad(lambda model: self.task.loss(model(x), y))(model)
        optimizer.update(model, gradients)
        return loss

    def step(self, model: Any, optimizer: Any, count: nnx.Variable, data: Data) -> Array:
        x, y, batches = data
        if batches is not None:
            x, y = self.take_batch(x, y, batches, count[...])
            count[...] += 1
        return self.train_step(model, optimizer, x, y)

    def pure_step(self, state: State, data: Data) -> tuple[State, Array]:
        objects = nnx.merge(self.graph, jax.tree.unflatten(self.layout, state), copy=True)
        loss = self.step(*objects, data)
        return jax.tree.leaves(nnx.state(objects)), loss

    def fused_loop(self, state: State, data: Data, steps: Array) -> tuple[State, Array]:
        def body(i: Array, carried: tuple[State, Array]) -> tuple[State, Array]:
            state, loss = self.pure_step(carried[0], data)
            return state, carried[1].at[i].set(loss)

        return jax.lax.fori_loop(0, steps, body, (state, jnp.zeros(CHUNK, data[0].dtype)))

    def reset(self) -> None:
        nnx.update(self.objects, jax.tree.unflatten(self.layout, self.first))
        for name, variable in self.task.weights(self.model).items():
            variable.set_value(jnp.asarray(self.workload.weights[name], variable.dtype))
        # Copies, since the compiled code reuses the memory of the state that it is given.
        self.state = [jnp.copy(leaf) for leaf in jax.tree.leaves(nnx.state(self.objects))]
        self.history = []

    def advance(self, steps: int) -> None:
        if self.mode == "eager":
            self.history += [(self.step(*self.objects, self.data), 1) for _ in range(steps)]
        elif self.mode == "compiled":
            for _ in range(steps):
                self.state, loss = self.compiled_step(self.state, self.data)
                self.history.append((loss, 1))
        else:
            for n in chunks(steps, CHUNK):
                self.state, losses = self.compiled_loop(self.state, self.data, n)
                self.history.append((losses, n))

    def tensors(self) -> list[Array]:
        state = jax.tree.leaves(self.model) if self.mode == "eager" else self.state
        return [*state, *(losses for losses, _ in self.history[-1:])]

    def current(self) -> Any:
        if self.mode == "eager":
            return self.model
        return nnx.merge(self.graph, jax.tree.unflatten(self.layout, self.state), copy=True)[0]

    def losses(self) -> interface.Array:
        return np.concatenate([np.ravel(np.asarray(losses))[:n] for losses, n in self.history])

    def weights(self) -> Weights:
        model = self.current()
        named = self.task.weights(model)
        listed = {id(variable) for variable in named.values()}
        for path, node in nnx.iter_graph(model):
            if isinstance(node, nnx.Param) and id(node) not in listed:
                named[".".join(map(str, path))] = node  # so that the check sees all that trains
        return {name: np.array(variable[...]) for name, variable in named.items()}

    def gradients(self, x: interface.Array, y: interface.Array) -> tuple[interface.Array, Weights]:
        # A twin that holds the gradients as its parameters gives them in the reference's layout.
        twin, x_and_y = nnx.clone(self.current()), jax.device_put((x, y))
        loss, gradients = nnx.value_and_grad(partial(self.loss, *x_and_y))(twin)
        nnx.update(twin, gradients)
        named = self.task.weights(twin)
        return np.array(loss), {name: np.array(variable[...]) for name, variable in named.items()}

    def loss(self, x: Array, y: Array, model: Any) -> Array:
        return self.task.loss(model(x), y)

    def predictions(self, x: interface.Array) -> interface.Array:
        return np.array(nnx.clone(self.current())(jnp.asarray(x)))
