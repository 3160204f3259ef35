"""Flax's side of `tribench_shared.own_model.access.Access`."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from flax import nnx
from jax.extend.core import get_opaque_trace_state

from tribench.interface import Array, Step, Unusable, Workload
from tribench_jax.training import widen
from tribench_shared.own_model.access import OnDropout, Replacement

FORWARD = "__call__"
total = jnp.sum
constant = jax.lax.stop_gradient
tracing_state = get_opaque_trace_state


def build(make: Callable[[Workload], Any], workload: Workload) -> nnx.Module:
    model = make(workload)
    if not isinstance(model, nnx.Module):
        raise Unusable("`Model` must give a flax.nnx.Module")
    if workload.widened:
        widen(model)
    model.train()
    return model


def variables(model: nnx.Module) -> dict[str, nnx.Variable]:
    nodes = nnx.iter_graph(model)
    return {".".join(map(str, p)): v for p, v in nodes if isinstance(v, nnx.Param | nnx.BatchStat)}


def trains(variable: nnx.Variable) -> bool:
    return isinstance(variable, nnx.Param)


def value(variable: Any) -> jax.Array:
    return variable.get_value() if isinstance(variable, nnx.Variable) else variable


def assign(variable: nnx.Variable, values: Array) -> None:
    variable.set_value(jnp.array(values, variable.dtype))


def call(model: Any, x: jax.Array, training: bool) -> jax.Array:
    if training:
        return model(x)
    model.eval()
    try:
        return model(x)
    finally:
        model.train()


def differentiate(
    model: nnx.Module, work: Callable[[Any], tuple[Any, Any]]
) -> tuple[Any, Any, list[Any]]:
    def at(values: list[jax.Array]) -> tuple[Any, Any]:
        copy = nnx.clone(model)
        for variable, each in zip(variables(copy).values(), values, strict=True):
            variable.set_value(each)
        return work(copy)

    values = list(map(value, variables(model).values()))
    (loss, rest), gradients = jax.value_and_grad(at, has_aux=True)(values)
    return loss, rest, gradients


def slope(function: Callable[[jax.Array], jax.Array], tensor: jax.Array) -> jax.Array:
    return jax.grad(function)(tensor)


def opened(layer: nnx.Module) -> AbstractContextManager[Callable[[Any], Any]]:
    return nullcontext(lambda output: output)


def is_training(layer: Any, options: dict[str, Any]) -> bool:
    asked = options.get("deterministic")
    return not (layer.deterministic if asked is None else asked)


def no_dropout(model: nnx.Module, on_dropout: OnDropout) -> list[Replacement]:
    attention: Any = nnx.MultiHeadAttention.__call__

    def dropout(layer: Any, inputs: Any, **options: Any) -> Any:
        acts = layer.rate and is_training(layer, options)
        factor = on_dropout(layer.rate, inputs, "plain", tuple(layer.broadcast_dims)) if acts else 1
        return inputs if factor == 1 else inputs * factor

    def attend(*arguments: Any, **options: Any) -> Any:
        return attention(*arguments, **options | {"deterministic": True})

    return [(nnx.Dropout, FORWARD, dropout), (nnx.MultiHeadAttention, FORWARD, attend)]


def quickened(step: Step, model: nnx.Module, optimizer: Any) -> Step:
    return partial(nnx.jit(step), model, optimizer)
