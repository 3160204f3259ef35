"""Least squares that is right by default: `method=auto`. See docs/least-squares.md."""

import math

import tensorflow as tf
from tensorflow import Tensor

WELL_CONDITIONED = 1e4  # for XᵀX; up to here Cholesky alone keeps 12 digits
REFINEMENTS = 3


def auto(x: Tensor, y: Tensor) -> Tensor:
    dtype, x, y = x.dtype, tf.cast(x, tf.float64), tf.cast(y, tf.float64)
    gram = _inner(x, x)
    scale = tf.math.rsqrt(tf.linalg.diag_part(gram))[:, None]
    gram = gram * scale * tf.transpose(scale)
    identity = tf.eye(x.shape[1], dtype=tf.float64)
    inverse = tf.linalg.cholesky_solve(tf.linalg.cholesky(gram), identity)  # NaN where it fails
    condition = _one_norm(gram) * _one_norm(inverse)
    quick = scale * (inverse @ (scale * _inner(x, y)))
    trusted = tf.reduce_all(tf.math.is_finite(quick)) & (condition < WELL_CONDITIONED)
    return tf.cast(tf.cond(trusted, lambda: quick, lambda: refined_qr(x, y)), dtype)


def refined_qr(x: Tensor, y: Tensor) -> Tensor:
    """QR, then corrections from residuals that carry more digits than float64 has."""
    both = tf.concat([x, y], axis=1)
    scale = _power_above(both)
    both = both / scale
    n, bits = x.shape[1], (53 - max(both.shape).bit_length()) // 2
    r = tf.linalg.qr(both).r
    r, w = r[:n, :n], tf.linalg.triangular_solve(r[:n, :n], r[:n, n:], lower=False)

    high = _leading(both, bits)
    low = both - high
    for _ in range(REFINEMENTS):
        v = tf.concat([-w, tf.ones((1, 1), tf.float64)], axis=0)
        v_high = _leading(v, bits)
        exact, rest = high @ v_high, high @ (v - v_high) + low @ v
        residual = _leading(exact + rest, bits)
        rest = (exact - residual) + rest
        slope = _inner(high, residual) + (_inner(high, rest) + _inner(low, residual + rest))
        w = w + tf.linalg.cholesky_solve(tf.transpose(r), slope[:n])
    return w * scale[n] / scale[:n, None]


def _inner(a: Tensor, b: Tensor) -> Tensor:
    return tf.matmul(a, b, transpose_a=True)


def _one_norm(a: Tensor) -> Tensor:
    return tf.reduce_max(tf.reduce_sum(tf.abs(a), axis=0))


def _power_above(a: Tensor) -> Tensor:
    """For each column, a power of two above its values: dividing by it rounds nothing."""
    largest = tf.maximum(tf.reduce_max(tf.abs(a), axis=0), tf.constant(1e-200, tf.float64))
    exponent = tf.cast(tf.floor(tf.math.log(largest) / math.log(2)), tf.int64) + 1
    return tf.bitcast((exponent + 1023) * 2**52, tf.float64)


def _leading(a: Tensor, bits: int) -> Tensor:
    """Each column cut to its leading bits, so that sums of products of such parts are exact."""
    unit = _power_above(a) / 2**bits
    return tf.round(a / unit) * unit
