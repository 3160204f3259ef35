"""The fused loop in JAX."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from typing import Any

import flax
import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx

from tribench.interface import Array
from tribench_jax.tuned.kernels import kernels_in, wants_features_first
from tribench_jax.tuned.transposes import with_fewer_transposes
from tribench_shared.tuned import refusals
from tribench_shared.tuned.loop import Compiled, FusedLoop
from tribench_shared.tuned.process import XLA_OPTIONS
from tribench_shared.tuned.snapshot import Library

State = list[jax.Array]  # the values of every variable in the model and the optimiser
PureStep = Callable[[State, list[jax.Array], Any], tuple[State, jax.Array]]


class JaxLoop(FusedLoop):
    library = Library(
        packages=("jax", "jaxlib", "flax", "optax"),
        searched=lambda value: type(value).__module__.startswith(("flax.", "optax.")),
        is_tensor=lambda value: isinstance(value, nnx.Variable),
        scratch=frozenset({"_pytree__state", "_pytree__nodes"}),
    )
    version = f"jax {jax.__version__} and flax {flax.__version__}"
    most_steps = 65_536
    call_seconds = 50e-6

    def to_device(self, data: Any) -> jax.Array:
        return jnp.array(data)

    def read(self, tensor: nnx.Variable) -> Array:
        value = tensor.get_raw_value()
        return np.array(jax.random.key_data(value) if _is_key(value) else value)

    def write(self, tensor: nnx.Variable, values: Array) -> None:
        old, new = tensor.get_raw_value(), jnp.asarray(values)
        if _is_key(old):
            new = jax.random.wrap_key_data(new, impl=jax.random.key_impl(old))
        tensor.set_raw_value(new)

    def first_step(self) -> Array:
        """The caller may have changed the model, so it is split again."""
        self.graph, state = nnx.split((self.model, self.optimizer))
        self.layout = jax.tree.structure(state)
        leaves = jax.tree.leaves(state, self.library.is_tensor)  # a bare array is a constant
        self.variables = [v if isinstance(v, nnx.Variable) else nnx.Variable(v) for v in leaves]
        self.jitted_step = jax.jit(partial(self._pure_step, lambda model: nullcontext()))
        with refusals.on_failure(self.version):
            return super().first_step()

    def plain_step(self, number: int) -> Array:
        """Under jit, as JAX is meant to run: without it, the first step alone takes seconds."""
        return np.array(self._apply(self.jitted_step, number))

    def kernels_in(self, model: nnx.Module) -> AbstractContextManager[None]:
        return kernels_in(model, self.batch_rows, self.kernels_used)

    def compile(self) -> Compiled:
        step: PureStep = partial(self._pure_step, self.kernels_in)
        if wants_features_first(self.model, self.batch_rows):
            step = with_fewer_transposes(step)

        def loop(state: State, data: list[jax.Array], first: Any, steps: Any) -> Any:
            def body(i: jax.Array, carried: tuple[State, jax.Array]) -> tuple[State, jax.Array]:
                state, loss = step(carried[0], data, first + i)
                return state, carried[1].at[i].set(loss)

            losses = jnp.zeros(self.most_steps, self.first_loss.dtype)
            return jax.lax.fori_loop(0, steps, body, (state, losses))

        compiled = jax.jit(loop, compiler_options=XLA_OPTIONS)  # XLA_FLAGS may have come too late
        return lambda first, steps: np.asarray(self._apply(compiled, first, steps))[:steps].copy()

    def compiled_singly(self, first: int, steps: int) -> Array:
        def loop(state: State, data: list[jax.Array]) -> tuple[State, list[jax.Array]]:
            losses = []
            for number in range(first, first + steps):
                state, loss = self.jitted_step(state, data, number)
                losses.append(loss)
            return state, losses

        return np.array(self._apply(loop))

    def _apply(self, function: Callable[..., Any], *arguments: int) -> Any:
        """No memory is donated: the caller may still hold the weights from before."""
        state = [variable.get_raw_value() for variable in self.variables]
        state, result = function(state, self.data, *arguments)
        for variable, value in zip(self.variables, state, strict=True):
            variable.set_raw_value(value)
        return result

    def _pure_step(
        self, kernels: Callable[[Any], Any], state: State, data: list[jax.Array], number: Any
    ) -> tuple[State, jax.Array]:
        x, y, *batches = data
        if batches:
            rows = batches[0][number % len(batches[0])]
            x, y = x[rows], y[rows]
        model, optimizer = nnx.merge(self.graph, jax.tree.unflatten(self.layout, state), copy=True)
        before = self.snapshot_of(model, optimizer)
        with kernels(model):
            loss = self.step(model, optimizer, x, y)
        if changes := before.changes():
            raise refusals.changes_python_state(changes)
        return jax.tree.leaves(nnx.state((model, optimizer))), loss


def _is_key(value: Any) -> bool:
    return hasattr(value, "dtype") and jnp.issubdtype(value.dtype, jax.dtypes.prng_key)
