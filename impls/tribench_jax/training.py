"""Runs a trained task's file for the harness, and reads its weights and gradients."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
from flax import nnx

from tribench.interface import Array, Weights
from tribench.terms import Mode
from tribench_jax import runtime
from tribench_shared.training import FileTrainer


class Trainer(FileTrainer):
    package, runtime = "tribench_jax", runtime

    def make_model(self) -> Any:
        model = self.file.Model(self.workload)
        self.may_always_compile = layer_that_compiles(model, self.mode)
        if self.workload.widened:
            widen(model)
        return model

    def advice(self) -> str | None:
        return advice_on(self.optimizer) or super().advice()

    def parameters(self) -> list[jax.Array]:
        return [leaf for leaf in jax.tree.leaves(self.model) if isinstance(leaf, jax.Array)]

    def weights(self) -> Weights:
        named = dict(self.file.weights(self.model))
        listed = {id(variable) for variable in named.values()}
        for path, node in nnx.iter_graph(self.model):
            if isinstance(node, nnx.Param) and id(node) not in listed:
                named[".".join(map(str, path))] = node
        return {name: np.array(variable[...]) for name, variable in named.items()}

    def load(self, weights: Weights) -> None:
        named = self.file.weights(self.model)
        for name, values in weights.items():
            if isinstance(named[name], nnx.Variable):  # the harness explains one that is a copy
                named[name].set_value(jnp.asarray(values, named[name].dtype))

    def predictions(self, x: Array) -> Array:
        return np.array(self.model(jnp.asarray(x)))

    def gradients(self, x: Array, y: Array) -> tuple[Array, Weights]:
        named = {name: variable[...] for name, variable in self.file.weights(self.model).items()}
        loss, gradients = self.differentiate(named, jnp.asarray(x), jnp.asarray(y))
        return np.array(loss), {name: np.array(each) for name, each in gradients.items()}

    @cached_property
    def differentiate(self) -> Callable[..., Any]:
        def loss_at(x: jax.Array, y: jax.Array, weights: dict[str, jax.Array]) -> jax.Array:
            model = nnx.clone(self.model)
            for name, variable in self.file.weights(model).items():
                variable.set_value(weights[name])
            with self.timed_kernels(model):
                return self.file.loss(model(x), y)

        def differentiate(weights: dict[str, jax.Array], x: jax.Array, y: jax.Array) -> Any:
            loss, pull_back = jax.vjp(partial(loss_at, x, y), weights)
            return loss, *pull_back(jnp.ones_like(loss))

        # The tuned kernels have many operations, and compiling each by itself would take seconds.
        return jax.jit(differentiate) if self.mode == "fused" else differentiate


def layer_that_compiles(model: Any, mode: Mode) -> str | None:
    """At every call, if the file calls it, as the shipped LSTM does not."""
    has_rnn = any(isinstance(node, nnx.RNN) for _, node in nnx.iter_graph(model))
    return "nnx.RNN" if has_rnn and mode == "eager" else None


def advice_on(optimizer: Any) -> str | None:
    if isinstance(optimizer, optax.GradientTransformation):
        return "`optimizer` must return an nnx.Optimizer(model, tx, wrt=nnx.Param), not tx alone"
    return None


def widen(model: Any) -> None:
    """Flax makes float32 weights unless told otherwise."""
    for _, node in nnx.iter_graph(model):
        if isinstance(node, nnx.Variable) and getattr(node, "dtype", None) == jnp.float32:
            node.set_value(node[...].astype(jnp.float64))
        elif isinstance(node, nnx.Module) and hasattr(node, "param_dtype"):
            node.param_dtype = jnp.float64
            if isinstance(node, nnx.Embed):  # it took its dtype from its table
                node.dtype = jnp.float64
