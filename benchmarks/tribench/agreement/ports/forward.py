"""Finds every place where a port's forward pass differs from the original's.

Each of the port's layers is given the original's input, and what follows it gets the original's
output. So a difference shows where it begins, and neither spreads nor hides the next one.
"""

from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import permutations

from tribench.agreement.ports import causes
from tribench.agreement.ports.layouts import arranged
from tribench.agreement.ports.measures import VALUES, apart
from tribench.agreement.ports.pairing import Pairing
from tribench.differences import Difference, here_and_there, times
from tribench.interface import Array
from tribench.own_models import Layer, Pass, Point
from tribench.results.summary import grouped

RunPort = Callable[[Pairing, dict[Point, Array]], Pass]  # with these values in place of its own
MOST_REPAIRS = 4
MOST_BRANCHES = 3  # such as the query, key and value of attention that is written out


class Forward:
    """One pass of the port, beside the original's."""

    def __init__(self, pairing: Pairing, expected: Pass, got: Pass) -> None:
        self.pairing, self.expected, self.got = pairing, expected, got
        self.partners = {here.name: (there, here) for there, here in pairing.layers}

    @cached_property
    def targets(self) -> dict[Point, Array | None]:
        """The original's value for each point that both have; None if it has another shape."""
        there, here = dict(self.expected.calls), dict(self.got.calls)  # each layer's last call
        found = {}
        for point, value in self.got.values.items():
            if point.layer in self.partners:
                partner, layer = self.partners[point.layer]
                theirs = self.expected.values.get(point._replace(layer=partner.name))
                if theirs is not None and there[partner.name] == here[layer.name]:
                    found[point] = arranged(theirs, value, layer.kind)
        return found

    @cached_property
    def errors(self) -> dict[Point, float]:
        known = ((point, each) for point, each in self.targets.items() if each is not None)
        return {point: apart(self.got.values[point], each) for point, each in known}

    @cached_property
    def predictions(self) -> Array | None:
        """The original's, as the port arranges its own."""
        return arranged(self.expected.predictions, self.got.predictions)

    @cached_property
    def error(self) -> float:
        return 1.0 if self.predictions is None else apart(self.got.predictions, self.predictions)

    @property
    def wrong(self) -> list[Point]:
        return [point for point, error in self.errors.items() if not error <= VALUES]

    @property
    def faults(self) -> int:
        return len(self.wrong) + (not self.error <= VALUES)

    def held(self, run: RunPort, pairing: Pairing | None = None) -> "Forward":
        """Another pass, in which the port is held to the original's values."""
        source = Forward(pairing, self.expected, self.got) if pairing else self
        given = {
            point: each
            for point, each in source.targets.items()
            # Tokens are left alone, although Keras may hold them as floats.
            if each is not None and each.dtype.kind == self.got.values[point].dtype.kind == "f"
        }
        return Forward(source.pairing, self.expected, run(source.pairing, given))

    def differences(self) -> Iterator[Difference]:
        """Of a pass that was held."""
        before: tuple[str, int] | None = None
        earlier: list[Array] = []
        for name, call in self.got.calls:
            point = Point(name, call, "input")
            if point in self.wrong and (expected := self.targets[point]) is not None:
                gap = self.got.values[point] - expected
                if _is_new(gap, earlier):
                    yield self._between(before, point, self.got.values[point], expected)
                earlier.append(gap)
            if name in self.partners and (found := self._in_layer(before, name, call)):
                yield found
                if found.size is None:  # all later shapes follow from this one
                    return
            before = name, call
        if self.predictions is None:
            shapes = (each.predictions.shape for each in (self.got, self.expected))
            cause = here_and_there("the shape", *shapes)
            yield Difference("between layers", "the predictions", "predictions", cause)
        elif not self.error <= VALUES and _is_new(self.got.predictions - self.predictions, earlier):
            yield self._between(before, None, self.got.predictions, self.predictions)

    def _in_layer(self, before: tuple[str, int] | None, name: str, call: int) -> Difference | None:
        there, here = self.partners[name]
        point, (cause, remedy) = Point(name, call, "output"), self._of_layer(name, call)
        if point in self.targets and self.targets[point] is None:
            theirs = self.expected.values[point._replace(layer=there.name)]
            shapes = here_and_there(
                "its output's shape", self.got.values[point].shape, theirs.shape
            )
            known = f"; {cause}" if "original" in cause else ""
            return Difference("layer", name, name, shapes + known, None, remedy)
        if not same_epsilon(there, here):
            cause = here_and_there("epsilon", here.options["epsilon"], there.options["epsilon"])
            return Difference("layer", name, "norm epsilon", cause, self.errors.get(point, 0.0))
        if point not in self.wrong:
            return None
        if Point(name, call, "input") not in self.errors and "original" not in cause:
            cause = (
                f"the output differs, from here or from {before[0] if before else 'the data'} on"
            )
        return Difference("layer", name, name, self._with_mask(cause), self.errors[point], remedy)

    def _between(
        self, before: tuple[str, int] | None, point: Point | None, got: Array, expected: Array
    ) -> Difference:
        source = self.targets.get(Point(*before, "output")) if before else None
        cause, remedy = causes.between(source, got, expected)
        start, end = before[0] if before else "the data", point.layer if point else "the loss"
        where = f"between {start} and {end}"
        if repeated := self._of_calls(start, point):
            cause, remedy = repeated, ""
        elif before and source is None:  # that layer's own output could not be compared
            where = f"in {start}, or {where}"
            if start in self.partners:
                known = self._of_layer(*before)[0]
                cause = known if "original" in known else cause
        key, size = where if point else "predictions", apart(got, expected)
        return Difference("between layers", where, key, self._with_mask(cause), size, remedy)

    def _of_layer(self, name: str, call: int) -> tuple[str, str]:
        there, here = self.partners[name]
        sides = (self.expected, there), (self.got, here)
        inputs = [side.values.get(Point(layer.name, call, "input")) for side, layer in sides]
        return causes.of_layer(there, here, inputs)

    def _of_calls(self, before: str, point: Point | None) -> str:
        """Whether the layer before this point, in either model, is called more often in one."""
        calls = self.expected.calls
        if point:
            calls = calls[: calls.index((self.partners[point.layer][0].name, point.call))]
        for there, here in self.pairing.layers:
            is_before = here.name == before or (calls and there.name == calls[-1][0])
            if is_before and 0 != here.calls != there.calls != 0:
                ours, theirs = times(here.calls), times(there.calls)
                return f"{here.name} is called {ours} here and {theirs} in the original"
        return ""

    def _with_mask(self, cause: str) -> str:
        """An embedding's mask shows only in some later layer, where no setting explains it."""
        found = (causes.of_option("mask_zero", *pair) for pair in self.pairing.layers)
        mask = next(filter(None, found), "")
        return f"{cause}; {mask}" if mask and "mask" in cause else cause


def _is_new(gap: Array, earlier: list[Array]) -> bool:
    """A residual sum passes an earlier difference on as it is."""
    return not any(apart(gap, each) < 1e-3 for each in earlier)


def same_epsilon(there: Layer, here: Layer) -> bool:
    return apart(here.options.get("epsilon", 0), there.options.get("epsilon", 0)) < 1e-3


def compare_forward(pairing: Pairing, expected: Pass, run: RunPort) -> tuple[Forward, bool]:
    """The pass to go on from, and whether it had to be held to the original's values."""

    def agrees(forward: Forward) -> bool:
        return forward.error <= VALUES and all(same_epsilon(*p) for p in forward.pairing.layers)

    forward = Forward(pairing, expected, run(pairing, {}))
    if agrees(forward):  # so what lies between its layers is the port's own business
        return forward, False
    forward = _with_branches_sorted(forward.held(run), run)
    if forward.pairing is not pairing:
        free = Forward(forward.pairing, expected, run(forward.pairing, {}))
        if agrees(free):
            return free, False
    return forward, True


def _with_branches_sorted(forward: Forward, run: RunPort) -> Forward:
    """Layers of one shape, in branches side by side, may be called in any order."""
    for _ in range(MOST_REPAIRS):
        if not (partners := _partners_by_input(forward)):
            break
        forward = forward.held(run, forward.pairing.with_partners(partners))
    for siblings in _with_one_input(forward):
        theirs = [forward.partners[layer.name][0] for layer in siblings]
        for order in list(permutations(theirs))[1:]:
            if not _is_wrong_after(forward, siblings[-1]):
                break
            pairing = forward.pairing.with_partners(dict(zip(siblings, order, strict=True)))
            if (other := forward.held(run, pairing)).faults < forward.faults:
                forward = other
    return forward


def _partners_by_input(forward: Forward) -> dict[Layer, Layer]:
    """Among the layers with a wrong input, those that got the input of another's partner."""
    names = [point.layer for point in forward.wrong if point[1:] == (0, "input")]
    partners = {}
    for same in grouped((forward.partners[name] for name in names), _kind_and_shapes).values():
        free, left = [there for there, _ in same], []
        for _, here in same:
            got = forward.got.values[Point(here.name, 0, "input")]
            for there in free:
                theirs = arranged(
                    forward.expected.values[Point(there.name, 0, "input")], got, here.kind
                )
                if theirs is not None and apart(got, theirs) <= VALUES:
                    partners[here] = there
                    free.remove(there)
                    break
            else:
                left.append(here)
        if len(left) < len(same):
            partners |= dict(zip(left, free, strict=True))
    return partners


def _with_one_input(forward: Forward) -> list[list[Layer]]:
    def key(pair: tuple[Layer, Layer]) -> object:
        x = forward.expected.values.get(Point(pair[0].name, 0, "input"))
        return pair if x is None else (_kind_and_shapes(pair), hash(x.tobytes()))

    groups = grouped(forward.pairing.layers, key).values()
    return [[here for _, here in same] for same in groups if 1 < len(same) <= MOST_BRANCHES]


def _is_wrong_after(forward: Forward, layer: Layer) -> bool:
    """Within the next few calls."""
    start = forward.got.calls.index((layer.name, 0)) + 1
    following = forward.got.calls[start : start + MOST_BRANCHES]
    is_last = len(following) < MOST_BRANCHES and not forward.error <= VALUES
    return is_last or any(point[:2] in following for point in forward.wrong)


def _kind_and_shapes(pair: tuple[Layer, Layer]) -> object:
    return (pair[1].kind, pair[1].shapes)
