"""Compares a few steps of the compiled loop with the same steps taken plainly."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from tribench.interface import Array

NUDGE = 32  # roundings


@dataclass
class Run:
    before: list[Array]  # every tensor of the model and the optimiser
    after: list[Array]
    losses: Array


def nudged(run: Run, sign: int) -> list[Array]:
    """The start of a run, with its tensors disturbed as rounding might disturb it."""
    rng, start = np.random.default_rng(0), []
    for before, after in zip(run.before, run.after, strict=True):
        if before.dtype.kind == "f" and (before.size > 1 or not np.array_equal(before, after)):
            shift = sign * NUDGE * np.finfo(before.dtype).eps * rng.uniform(-1, 1, before.shape)
            before = np.asarray(before * (1 + shift), before.dtype)
        start.append(before)
    return start


def first_difference(
    run: Run, plain: Run, names: list[str], disturbed: Iterable[Run] = ()
) -> str | None:
    """The name of a result that differs by more than rounding explains.

    A ReLU at its kink, or Adam on a gradient that is only noise, amplifies rounding. The
    disturbed runs measure how much, and a result that is mostly noise is not compared.
    """
    starts = [np.zeros_like(plain.losses), *plain.before]
    results = ([each.losses, *each.after] for each in (run, plain, *disturbed))
    for name, start, got, expected, *others in zip(
        ["the losses", *names], starts, *results, strict=True
    ):
        noise = max((_distance(other, expected) for other in others), default=0)
        if noise > _distance(expected, start) / 10:  # such as the gradient of a bias before a norm
            continue
        if not _distance(got, expected) <= _allowed(expected, start) + 3 * noise:
            return name
    return None


def _allowed(value: Array, start: Array) -> float:
    """A share of how far it moved (1e-3 in float32), and the rounding of storing it."""
    if value.dtype.kind != "f":
        return 0.0
    spacing = float(np.finfo(value.dtype).eps)
    stored = 4 * spacing * _distance(value, np.zeros_like(value))
    return 3 * spacing**0.5 * _distance(value, start) + stored


def _distance(a: Array, b: Array) -> float:
    """Where both have the same infinity, or both NaN, they do not differ."""
    with np.errstate(all="ignore"):
        gap = np.where((a == b) | ((a != a) & (b != b)), 0, a.astype(float) - b.astype(float))
        return float(np.nan_to_num(np.linalg.norm(gap.ravel()), nan=np.inf))
