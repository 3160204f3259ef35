"""The last stage: real steps of each file, since a step may do more than join the parts."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from tribench.agreement.ports.forward import Forward
from tribench.agreement.ports.measures import DERIVED, VALUES, apart
from tribench.differences import Difference, here_and_there, some
from tribench.interface import Array
from tribench.own_models import Outline

WATCHED = 64  # weights of each variable, by which whole steps are compared
LARGE = 0.01  # a gradient beside which any usual epsilon changes the update by under 2%
SLICES = (
    "Keras gets an embedding's gradient as a slice for each token, and squares or clips the slices "
    "of a repeated token before it adds them. `PaperAdam` adds them first; so does a `train_step` "
    "that passes each gradient through `tf.convert_to_tensor`."
)


def well_defined(outline: Outline, gradients: Array) -> dict[str, Array]:
    """For each variable, the positions whose updates are not at the mercy of rounding.

    Adam takes a full step on a gradient that is only noise, such as that of a bias before a norm.
    """
    found, least = {}, 1e-4 * abs(gradients).max()
    for name, positions in outline.variables.items():
        positions = positions.ravel()
        sizes = abs(gradients[positions])
        largest = np.argsort(-sizes)[:WATCHED]
        is_trained = outline.trains[positions[largest]]
        if (kept := largest[(sizes[largest] > least) | ~is_trained]).size:
            found[name] = positions[kept]
    return found


def of_loss(got: float, expected: float, explained: float) -> Iterator[Difference]:
    if not (size := apart(got, expected)) <= VALUES + explained:
        cause = f"{here_and_there('its loss', got, expected)}, although `loss(model(x), y)` agrees"
        yield Difference("loss", "the step", "step", cause, size)


def of_moves(
    forward: Forward,
    positions: Array,
    got: Array,
    expected: Array,
    explained: float,
    known: list[Difference],
) -> Iterator[Difference]:
    """`got` and `expected` are how far one step moved each model, at the original's positions."""
    pairing, allowed = forward.pairing, 10 * DERIVED + explained
    ours, names = pairing.in_port(positions)
    is_compared = (ours >= 0) & pairing.original.trains[positions]
    is_table = np.array([name.endswith(".table") for name in names], bool)
    sides = pairing.original, pairing.port
    for each in (each for each in known if each.place in ("update", "gradient")):
        if each.name == "optimiser epsilon":
            large = np.where(is_table, max(_large_for_table(x.optimizer) for x in sides), LARGE)
            is_compared &= abs(forward.expected.gradients[positions]) > large
            allowed += 0.02
        elif each.name != "momentum schedule":  # which begins later
            allowed += each.size or 0
    is_table &= any("sums slices late" in side.optimizer for side in sides)

    def size_of(chosen: Array) -> float:
        return apart(got[chosen & is_compared], expected[chosen & is_compared])

    if not (size := size_of(~is_table)) <= allowed:
        cause = "it moves the weights otherwise than the original's, although its parts agree"
        yield Difference("update", "the step", "step", cause, size)
    elif not (size := size_of(is_table)) <= allowed:
        where = f"the update of {some(list(np.array(names)[is_table]))}"
        cause = "it differs where a batch repeats a token"
        yield Difference("update", where, "repeated tokens", cause, size, SLICES, is_built_in=True)


def _large_for_table(optimizer: dict[str, Any]) -> float:
    """An embedding's gradients are often all below `LARGE`, and Adam's own bound is far lower."""
    if "betas" not in optimizer or not optimizer.get("epsilon"):
        return LARGE
    return 50 * optimizer["epsilon"] / (1 - optimizer["betas"][1]) ** 0.5
