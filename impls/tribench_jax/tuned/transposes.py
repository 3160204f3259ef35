"""Moves transposes past elementwise operations, so that those of neighbouring layers cancel.

A layer that works on (features, rows) transposes its input and its output. XLA would carry both
out, and run the activation between two such layers in the slow layout.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
from jax.extend.core import ClosedJaxpr, Literal

ELEMENTWISE = {
    *("add", "add_any", "sub", "mul", "div", "neg", "max", "min", "abs", "square", "integer_pow"),
    *("logistic", "tanh", "exp", "expm1", "log1p", "erf", "erfc", "gt", "ge", "lt", "le"),
    "select_n",
}
CALLS = {"jit": "jaxpr", "custom_jvp_call": "call_jaxpr"}  # with the parameter that holds the code


@dataclass
class Transposed:
    """A matrix whose transpose has not been carried out yet."""

    original: jax.Array


def with_fewer_transposes(function: Callable[..., Any]) -> Callable[..., Any]:
    """For a function whose gradients have all been taken inside it."""

    def run(*arguments: Any) -> Any:
        program, shapes = jax.make_jaxpr(function, return_shape=True)(*arguments)
        results = _evaluate(program, jax.tree.leaves(arguments))
        return jax.tree.unflatten(jax.tree.structure(shapes), map(_carried_out, results))

    return run


def _evaluate(program: ClosedJaxpr, arguments: list[Any]) -> list[Any]:
    code = program.jaxpr
    values = dict(zip([*code.constvars, *code.invars], [*program.consts, *arguments], strict=True))

    def read(atom: Any) -> Any:
        return atom.val if isinstance(atom, Literal) else values[atom]

    for equation in code.eqns:
        results = _results(equation, list(map(read, equation.invars)))
        values.update(zip(equation.outvars, results, strict=True))
    return list(map(read, code.outvars))


def _results(equation: Any, inputs: list[Any]) -> list[Any]:
    name = equation.primitive.name
    if name in CALLS:
        return _evaluate(equation.params[CALLS[name]], inputs)
    if name == "transpose" and tuple(equation.params["permutation"]) == (1, 0):
        return [inputs[0].original if isinstance(inputs[0], Transposed) else Transposed(inputs[0])]
    if name in ELEMENTWISE and any(isinstance(each, Transposed) for each in inputs):
        return [Transposed(result) for result in _apply(equation, map(_transpose_of, inputs))]
    return _apply(equation, map(_carried_out, inputs))


def _apply(equation: Any, inputs: Any) -> list[Any]:
    primitive = equation.primitive
    with equation.ctx.manager:
        results = primitive.bind(*inputs, **primitive.get_bind_params(equation.params))
    return results if primitive.multiple_results else [results]


def _transpose_of(value: Any) -> Any:
    if isinstance(value, Transposed):
        return value.original
    return jnp.transpose(value) if jnp.ndim(value) else value


def _carried_out(value: Any) -> Any:
    return value.original.T if isinstance(value, Transposed) else value
