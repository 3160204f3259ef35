"""Least squares that is right by default: `method=auto`. See docs/least-squares.md."""

import jax
import jax.numpy as jnp
from jax import Array
from jax.scipy.linalg import cho_solve, solve_triangular

WELL_CONDITIONED = 1e4  # for XᵀX; up to here Cholesky alone keeps 12 digits
REFINEMENTS = 3


def auto(x: Array, y: Array) -> Array:
    dtype, x, y = x.dtype, x.astype(jnp.float64), y.astype(jnp.float64)
    gram = _inner(x, x)
    scale = jax.lax.rsqrt(jnp.diag(gram))[:, None]
    gram = gram * scale * scale.T
    inverse = cho_solve((jnp.linalg.cholesky(gram), True), jnp.eye(len(gram)))  # NaN where it fails
    condition = jnp.linalg.norm(gram, 1) * jnp.linalg.norm(inverse, 1)
    quick = scale * (inverse @ (scale * _inner(x, y)))
    trusted = jnp.isfinite(quick).all() & (condition < WELL_CONDITIONED)
    if isinstance(trusted, jax.core.Tracer):
        return jax.lax.cond(trusted, lambda: quick, lambda: refined_qr(x, y)).astype(dtype)
    return (quick if trusted else refined_qr(x, y)).astype(dtype)


def refined_qr(x: Array, y: Array) -> Array:
    """QR, then corrections from residuals that carry more digits than float64 has."""
    both = jnp.hstack([x, y])
    scale = _power_above(both)
    both = both / scale
    n, bits = x.shape[1], (53 - max(both.shape).bit_length()) // 2
    r = jnp.linalg.qr(both, mode="r")
    r, w = r[:n, :n], solve_triangular(r[:n, :n], r[:n, n:])

    high = _leading(both, bits)
    low = both - high
    for _ in range(REFINEMENTS):
        v = jnp.vstack([-w, jnp.ones((1, 1))])
        v_high = _leading(v, bits)
        exact, rest = high @ v_high, high @ (v - v_high) + low @ v
        residual = _leading(exact + rest, bits)
        rest = (exact - residual) + rest
        slope = _inner(high, residual) + (_inner(high, rest) + _inner(low, residual + rest))
        w = w + cho_solve((r, False), slope[:n])
    return w * scale[n] / scale[:n, None]


def _inner(a: Array, b: Array) -> Array:
    return jnp.tensordot(a, b, (0, 0))  # aᵀb; outside jit, a.T would be a copy


def _power_above(a: Array) -> Array:
    """For each column, a power of two above its values: dividing by it rounds nothing."""
    exponent = jnp.floor(jnp.log2(jnp.abs(a).max(0).clip(1e-200))).astype(jnp.int64) + 1
    return ((exponent + 1023) << 52).view(jnp.float64)


def _leading(a: Array, bits: int) -> Array:
    """Each column cut to its leading bits, so that sums of products of such parts are exact."""
    unit = _power_above(a) / 2**bits
    return jnp.round(a / unit) * unit
