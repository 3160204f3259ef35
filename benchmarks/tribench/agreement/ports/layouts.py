"""Puts one of the original's values into the arrangement that the port uses for it."""

from collections.abc import Iterator
from itertools import permutations

import numpy as np

from tribench.agreement.ports.measures import VALUES, apart
from tribench.interface import Array
from tribench.own_models import LayerKind


def arranged(expected: Array, got: Array, kind: LayerKind | None = None) -> Array | None:
    """None where it has none. Without a layer's kind, these are a model's predictions."""
    if apart(got, expected) <= VALUES:
        return expected
    ways = list(_padded(expected, got) if kind == "convolution" else _turned(expected, got, kind))
    errors = [apart(got, way) for way in ways]
    if not ways:
        return None
    # Where nothing fits well, the plainest is likeliest.
    return ways[int(np.argmin(errors))] if min(errors) < errors[0] / 2 else ways[0]


def _turned(expected: Array, got: Array, kind: LayerKind | None) -> Iterator[Array]:
    """A layer that treats all places alike can take them in any order, or merged into rows."""
    if expected.size != got.size or expected.ndim > 5:
        return
    places = expected.ndim - 1
    are_tokens = not expected.dtype.kind == got.dtype.kind == "f"
    if kind is None:
        orders = [(0, *rest) for rest in permutations(range(1, expected.ndim))]
    elif kind in ("LSTM", "GRU", "attention", "group norm") or are_tokens:
        orders = [tuple(range(expected.ndim))]
    elif expected.shape[-1:] == got.shape[-1:]:
        orders = [(*rest, places) for rest in permutations(range(places))]
    else:
        return
    for turned in map(expected.transpose, orders):
        if turned.shape == got.shape or turned.ndim != got.ndim:
            yield turned.reshape(got.shape)


def _padded(expected: Array, got: Array) -> Iterator[Array]:
    """One model may pad with zeros before its convolution, and the other inside it."""
    if expected.shape == got.shape:
        yield expected
    elif expected.ndim == got.ndim and expected.shape[-1] == got.shape[-1]:
        extra = np.subtract(got.shape, expected.shape)[1:-1]
        for offset in range(np.abs(extra).max(initial=0) + 1):
            before = np.minimum(offset, np.abs(extra))
            if (extra >= 0).all():
                way = np.pad(expected, [(0, 0), *zip(before, extra - before, strict=True), (0, 0)])
            else:
                kept = (slice(i, i + n) for i, n in zip(before, got.shape[1:-1], strict=True))
                way = expected[:, *kept]
            if apart(got, way) < 0.5:  # otherwise the shapes differ for some other reason
                yield way
