"""Decides which of a port's weights is which of the original's."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import zip_longest

import numpy as np

from tribench.agreement.ports.causes import of_option
from tribench.differences import Difference, some, times
from tribench.interface import Array
from tribench.own_models import STATISTICS, WHEN_ABSENT, Layer, Outline
from tribench.results.summary import grouped

NEEDS_WEIGHTS = "Pair them with a `weights` function, if they are meant to be the same."
SECOND_BIAS = (
    "Two biases that both train move twice as fast as one. In PyTorch, set `bias_hh_l0` to zero "
    "and freeze it; or give Flax's cell a second one, by replacing its Linear that has no bias."
)


class Unpairable(Exception):
    """The two models differ in structure, so nothing else can be compared."""

    def __init__(self, where: str, cause: str, details: str) -> None:
        self.difference = Difference("structure", where, "structure", cause, remedy=details)


@dataclass(frozen=True)
class Pair:
    name: str  # in the port
    there: Array  # its positions in the original
    here: Array  # and in the port


@dataclass(frozen=True)
class Lone:
    """A bias or a scale that only one of two paired layers has."""

    layer: str  # in the port
    role: str
    positions: Array
    is_here: bool


@dataclass
class Pairing:
    original: Outline
    port: Outline
    layers: list[tuple[Layer, Layer]]  # the original's and the port's, in the port's order
    named: list[Pair]  # by the files' `weights`
    by_shape: list[Pair] = field(default_factory=list)

    @cached_property
    def pairs(self) -> list[Pair]:
        found = [
            Pair(f"{here.name}.{role}", there.tensors[role], positions)
            for there, here in self.layers
            for role, positions in self._unnamed(here, self.named_here).items()
            if role in self._unnamed(there, self.named_there)
        ]
        return [*found, *self.named, *self.by_shape]

    @cached_property
    def lone(self) -> list[Lone]:
        found = []
        for there, here in self.layers:
            theirs, ours = (
                self._unnamed(there, self.named_there),
                self._unnamed(here, self.named_here),
            )
            for role in (role for role in theirs | ours if role not in theirs.keys() & ours.keys()):
                found.append(Lone(here.name, role, (theirs | ours)[role], role in ours))
        return found

    @cached_property
    def named_here(self) -> Array:
        return _marked(len(self.port.first), [pair.here for pair in self.named])

    @cached_property
    def named_there(self) -> Array:
        return _marked(len(self.original.first), [pair.there for pair in self.named])

    def for_original(self, weights: Array) -> Array:
        """With whatever the port lacks set so that it has no effect."""
        return self._without_lone(weights.copy(), is_here=False)

    def for_port(self, weights: Array) -> Array:
        """From the original's vector."""
        ported = self.port.first.copy()
        for pair in self.pairs:
            ported[pair.here] = weights[pair.there]
        return self._without_lone(ported, is_here=True)

    def in_port(self, positions: Array) -> tuple[Array, list[str]]:
        """Where these positions of the original are in the port, or -1; and in which tensors."""
        ported, owner = np.full((2, len(self.original.first)), -1, np.int32)
        for number, pair in enumerate(self.pairs):
            ported[pair.there], owner[pair.there] = pair.here, number
        return ported[positions], [self.pairs[number].name for number in owner[positions]]

    def with_partners(self, partners: dict[Layer, Layer]) -> "Pairing":
        """`partners` gives some of the port's layers others of the original's."""
        return replace(self, layers=[(partners.get(b, a), b) for a, b in self.layers])

    def differences(self) -> Iterator[Difference]:
        # A GRU that resets before its product has no place for a second bias.
        unlike = {b.name for a, b in self.layers if of_option("reset_after", a, b)}
        for each in self.lone:
            if each.role == "second bias" and each.layer in unlike:
                continue
            side = self.port if each.is_here else self.original
            has_effect = (side.first[each.positions] != WHEN_ABSENT.get(each.role, 0)).any()
            # A frozen second bias only shifts the first one's starting point.
            if side.trains[each.positions].any() or (has_effect and each.role != "second bias"):
                has = "a {} here, and none" if each.is_here else "no {} here, but one"
                cause = f"{has.format(each.role)} in the original"
                found = Difference("layer", each.layer, each.role, cause, 1.0)
                if each.role == "second bias":
                    found.remedy, found.is_built_in = SECOND_BIAS, True
                yield found

    def _without_lone(self, weights: Array, is_here: bool) -> Array:
        for each in (each for each in self.lone if each.is_here == is_here):
            weights[each.positions] = WHEN_ABSENT.get(each.role, 1.0)
        return weights

    @staticmethod
    def _unnamed(layer: Layer, named: Array) -> dict[str, Array]:
        return {role: each for role, each in layer.tensors.items() if not named[each].all()}


def pair(original: Outline, port: Outline) -> Pairing:
    """By the files' `weights`; then layers by kind, shape and order; then the rest by shape."""
    pairing = Pairing(original, port, [], list(_named_pairs(original, port)))
    theirs, ours = (
        [layer for layer in side.layers if _needs_a_partner(layer, named)]
        for side, named in ((original, pairing.named_there), (port, pairing.named_here))
    )
    waiting = grouped(theirs, _signature)
    partners = {b: waiting[_signature(b)].pop(0) for b in ours if waiting.get(_signature(b))}
    partners |= _partners_by_name(pairing, partners)
    pairing.layers = [(partners[layer], layer) for layer in port.layers if layer in partners]

    # A layer that is left over may be written out by hand in the other model.
    theirs = [layer for layer in theirs if layer not in partners.values()]
    ours = [layer for layer in ours if layer not in partners]
    left_there = _left_over(original, theirs, pairing.named_there)
    left_here = _left_over(port, ours, pairing.named_here)
    pairing.by_shape = list(_pairs_by_shape(pairing, left_there, left_here))
    for side, layers, left in ((original, theirs, left_there), (port, ours, left_here)):
        if any(name.rpartition(".")[0] in {each.name for each in layers} for name in left):
            raise _side_by_side(original, port, {*theirs, *ours})
        for name in [name for name in left if not side.trains[left[name]].any()]:
            del left[name]  # a constant, which each model makes for itself
    if left_there or left_here:
        lists = (
            some([f"{name} {each.shape}" for name, each in left.items()]) or "none"
            for left in (left_here, left_there)
        )
        cause = "these weights cannot be paired by their shapes: {} here, and {} in the original"
        raise Unpairable(some([*left_here] or [*left_there]), cause.format(*lists), NEEDS_WEIGHTS)
    return pairing


def tensors_of(outline: Outline) -> dict[str, Array]:
    """Every tensor's positions, in the layout that all frameworks share."""
    return _tensors(outline.layers) | outline.bare


def _tensors(layers: list[Layer]) -> dict[str, Array]:
    return {f"{each.name}.{role}": at for each in layers for role, at in each.tensors.items()}


def _signature(layer: Layer) -> tuple[object, ...]:
    return layer.kind, layer.shapes


def _marked(size: int, positions: list[Array]) -> Array:
    marks = np.zeros(size, bool)
    for each in positions:
        marks[each] = True
    return marks


def _needs_a_partner(layer: Layer, named: Array) -> bool:
    needed = (each for role, each in layer.tensors.items() if role not in WHEN_ABSENT)
    return not named[next(needed, next(iter(layer.tensors.values())))].all()


def _named_pairs(original: Outline, port: Outline) -> Iterator[Pair]:
    """A name that only one file's `weights` has may be the other model's own name for a tensor."""
    there, here = (tensors_of(side) | side.variables | side.named for side in (original, port))
    for name in port.named | original.named:
        if name not in there:
            known = ", ".join(original.named or original.variables)
            raise Unpairable(name, "the original has no weight of this name", f"It has: {known}.")
        if name in here:
            if here[name].squeeze().shape != there[name].squeeze().shape:
                cause = (
                    f"its shape is {here[name].shape} here and {there[name].shape} in the original"
                )
                raise Unpairable(name, cause, "`weights` must give both in one layout.")
            yield Pair(name, there[name].squeeze(), here[name].squeeze())


def _partners_by_name(pairing: Pairing, partners: dict[Layer, Layer]) -> dict[Layer, Layer]:
    """Layers whose weights `weights` has paired can still have their values compared."""

    def owner(layers: list[Layer], position: int) -> Layer | None:
        return next((x for x in layers if any(position in t for t in x.tensors.values())), None)

    found = dict(partners)
    for each in pairing.named:
        there = owner(pairing.original.layers, each.there.flat[0])
        here = owner(pairing.port.layers, each.here.flat[0])
        is_free = here not in found and there not in found.values()
        if there and here and is_free and _signature(there) == _signature(here):
            found[here] = there
    return found


def _left_over(side: Outline, layers: list[Layer], named: Array) -> dict[str, Array]:
    tensors = _tensors(layers) | side.bare
    return {name: each for name, each in tensors.items() if not named[each].all()}


def _pairs_by_shape(
    pairing: Pairing, there: dict[str, Array], here: dict[str, Array]
) -> Iterator[Pair]:
    """Takes them out of `there` and `here`. A shape, or else a shape and a name, must be unique."""

    def shape(positions: Array) -> tuple[int, ...]:
        sizes = positions.squeeze().shape
        return tuple(sorted(sizes)) if len(sizes) == 2 else sizes  # a matrix may be transposed

    original, port = pairing.original, pairing.port
    for parts in (0, 1, 100):  # of the name, from its end
        theirs, ours = (
            grouped(left, lambda n: (shape(left[n]), *n.split(".")[::-1][:parts]))  # noqa: B023
            for left in (there, here)
        )
        for key in (key for key in ours if len(ours[key]) == len(theirs.get(key, ())) == 1):
            (their_name,), (name,) = theirs[key], ours[key]
            trains = original.trains[there[their_name]].any() or port.trains[here[name]].any()
            is_kept = trains or name.endswith(STATISTICS) or their_name.endswith(STATISTICS)
            if is_kept and (their_name in original.bare or name in port.bare):
                a, b = there.pop(their_name).squeeze(), here.pop(name).squeeze()
                yield Pair(name, a, b if a.shape == b.shape else b.T)


def _side_by_side(original: Outline, port: Outline, unpaired: set[Layer]) -> Unpairable:
    def described(layer: Layer | None) -> str:
        return f"{layer.kind} {' '.join(map(str, layer.shapes))}" if layer else "no layer"

    rows = list(zip_longest(original.layers, port.layers))
    parted = (i for i, (a, b) in enumerate(rows) if described(a) != described(b))
    at = next(parted, next(i for i, row in enumerate(rows) if unpaired & set(row)))
    shown = rows[max(at - 2, 0) : at + 4]
    texts = [[f"{x.name}: {described(x)}" if x else "" for x in row] for row in shown]
    width = max(len(left) for left, _ in [*texts, ["the original", ""]])
    lines = [f"  {'the original':{width}}   this port"]
    for row, (left, right) in zip(shown, texts, strict=True):
        lines.append(f"{'>' if row is rows[at] else ' '} {left:{width}}   {right}".rstrip())
    there, here = rows[at]
    cause = f"the models part here, with {described(here)} where the original has "
    cause += f"{there.name}, {described(there)}" if there else "no layer"
    for side, who in ((original, "in the original"), (port, "here")):
        wanted = {_signature(layer) for layer in unpaired if layer not in side.layers}
        for layer in (x for x in side.layers if x.calls > 1 and _signature(x) in wanted):
            cause += f"; {who}, {layer.name} is called {times(layer.calls)} with the same weights"
    where = here.name if here else f"after {port.layers[-1].name}" if port.layers else "the model"
    return Unpairable(where, cause, "\n".join([*lines, NEEDS_WEIGHTS]))
