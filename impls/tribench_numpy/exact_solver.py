"""Least squares to the last bit: the normal equations, formed and checked in whole numbers.

It shares no arithmetic with the solvers that it judges, and is more exact than they can be.
"""

from fractions import Fraction

import numpy as np

from tribench.interface import Array

BITS, SLICES = 16, 6  # 96 bits of each column, counted from its largest value
BLOCK = 8192  # rows at a time: sums of products of slices stay far below 2**53, so are exact
REFINEMENTS = 30


def auto(x: Array, y: Array) -> Array:
    both = np.hstack([x, y], dtype=np.float64)
    scale = np.ldexp(1.0, np.frexp(np.abs(both).max(axis=0))[1])
    both /= scale
    gram = whole_gram(both)[:-1]
    unit = 2 ** (2 * BITS * SLICES)
    r_inverse = np.linalg.inv(np.linalg.qr(both[:, :-1], mode="r"))
    fractions = np.vectorize(Fraction, otypes=[object])

    w = fractions(np.zeros(x.shape[1]))
    for _ in range(REFINEMENTS):  # floats only propose each correction; the residual is exact
        residual = (gram[:, -1] - gram[:, :-1] @ w) / unit
        correction = r_inverse @ (r_inverse.T @ residual.astype(float))
        w = w + fractions(correction)
        if np.abs(correction).max() <= 1e-28 * np.abs(w).max():
            return (w.astype(float) * scale[-1] / scale[:-1]).astype(x.dtype)[:, None]
    raise np.linalg.LinAlgError("the columns are too nearly dependent")


def whole_gram(a: Array) -> Array:
    """aᵀa times 2**192, as Python integers, for a matrix whose values lie within ±1."""
    columns = a.shape[1]
    sums = np.zeros((2 * SLICES - 1, columns, columns), np.int64)
    for start in range(0, len(a), BLOCK):
        rest = a[start : start + BLOCK]
        slices: list[Array] = []
        while len(slices) < SLICES and rest.any():
            rest = rest * 2**BITS
            slices.append(np.rint(rest))
            rest -= slices[-1]
        for i, left in enumerate(slices):
            for j, right in enumerate(slices[: i + 1]):
                product = (left.T @ right).astype(np.int64)
                sums[i + j] += product if i == j else product + product.T
    total = np.zeros((columns, columns), object)
    for level in sums:
        total = total * 2**BITS + level.astype(object)
    return total
