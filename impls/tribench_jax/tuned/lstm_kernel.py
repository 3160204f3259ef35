"""The LSTM written out, over the parameters of an nnx.OptimizedLSTMCell."""

from typing import Any

import jax
import jax.numpy as jnp
from flax import nnx
from jax import Array

from tribench_shared.tuned.shapes import is_short


def lstm(cell: Any, inputs: Array) -> Array:
    parts = (cell.dense_i.kernel, cell.dense_h.bias, cell.dense_h.kernel)
    run = unrolled if is_short(inputs.shape[1]) else scanned
    return run(inputs.swapaxes(0, 1), *(part[...] for part in parts)).swapaxes(0, 1)


def gates(z: Array, c: Array) -> tuple[Array, Array]:
    i, f, g, o = jnp.split(z, 4, axis=-1)
    c = nnx.sigmoid(f) * c + nnx.sigmoid(i) * jnp.tanh(g)
    return nnx.sigmoid(o) * jnp.tanh(c), c


def scanned(xs: Array, kernel: Array, bias: Array, recurrent: Array) -> Array:
    """One product for each time step. The gates are cheaper to compute again than to store."""
    weights = jnp.vstack([kernel, bias, recurrent])
    ones = jnp.ones((xs.shape[1], 1), xs.dtype)

    def time_step(state: tuple[Array, Array], x: Array) -> tuple[tuple[Array, Array], Array]:
        z = jnp.hstack([x, ones, state[0]]) @ weights
        h, c = jax.checkpoint(gates, prevent_cse=False)(z, state[1])
        return (h, c), h

    zeros = jnp.zeros((xs.shape[1], len(recurrent)), xs.dtype)
    return jax.lax.scan(time_step, (zeros, zeros), xs)[1]


def unrolled(xs: Array, kernel: Array, bias: Array, recurrent: Array) -> Array:
    return _recurrence(xs @ kernel + bias, recurrent)


def _through_time(zs: Array, recurrent: Array) -> Array:
    states = [gates(zs[0], jnp.zeros((), zs.dtype))]  # the first state is zero: no product
    for z in zs[1:]:
        h, c = states[-1]
        states.append(gates(z + h @ recurrent, c))
    return jnp.stack([h for h, _ in states])


# Autodiff goes back through time; the recurrent weights' gradient is then a single product.
_recurrence = jax.custom_vjp(_through_time)


def _forward(zs: Array, recurrent: Array) -> tuple[Array, tuple[Array, Any]]:
    hs, pull_back = jax.vjp(lambda zs: _through_time(zs, recurrent), zs)
    return hs, (hs, pull_back)


def _backward(saved: tuple[Array, Any], d_hs: Array) -> tuple[Array, Array]:
    hs, pull_back = saved
    (d_zs,) = pull_back(d_hs)
    return d_zs, jnp.tensordot(hs[:-1], d_zs[1:], ((0, 1), (0, 1)))


_recurrence.defvjp(_forward, _backward)
