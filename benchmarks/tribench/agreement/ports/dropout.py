"""Compares dropout. Masks cannot match, so it is rates, kinds, places and reach that must."""

from collections import Counter
from collections.abc import Iterator

from tribench.agreement.ports.forward import Forward
from tribench.agreement.ports.measures import DERIVED, apart
from tribench.differences import Difference, brief, here_and_there, times
from tribench.own_models import Dropout, Pass, RealSteps


class Dropouts:
    """Those of one pass, each with its partner in the original."""

    def __init__(self, forward: Forward) -> None:
        self.forward = forward
        self.theirs, self.ours = forward.expected.dropouts, forward.got.dropouts
        self.names: dict[str | None, str] = {a.name: b.name for a, b in forward.pairing.layers}
        self.partners: dict[int, int] = {}  # by their numbers, the port's first
        for matches in (_acts_on_the_same, self._is_alike, self._is_beside, self._is_written_out):
            for i, got in enumerate(self.ours):
                if i in self.partners:
                    continue
                taken = set(self.partners.values())
                free = (j for j in range(len(self.theirs)) if j not in taken)
                found = next((j for j in free if matches(self.theirs[j], got)), None)
                if found is not None:
                    self.partners[i] = found

    def differences(self, has_same_values: bool) -> Iterator[Difference]:
        for i, got in enumerate(self.ours):
            if i not in self.partners:
                cause = f"dropout of {brief(got.rate)} here, and none in the original"
                yield _difference(got, got.after, self._repeated(got.after, got) or cause)
                continue
            expected = self.theirs[self.partners[i]]
            if size := apart(got.rate, expected.rate):
                cause = here_and_there("dropout's rate", got.rate, expected.rate)
                yield _difference(got, got.after, cause, size)
            if got.kind != expected.kind:
                cause = here_and_there("dropout", got.kind, expected.kind)
                yield _difference(got, got.after, cause)
            elif has_same_values and _acts_on_others(expected, got):
                cause = "dropout acts on other values: see the sum, pooling or activation beside it"
                yield _difference(got, got.after, cause)
        for j, expected in enumerate(self.theirs):
            if j not in self.partners.values():
                layer = self.names.get(expected.after, expected.after)
                cause = f"no dropout here, but {brief(expected.rate)} in the original"
                yield _difference(expected, layer, self._repeated(layer, expected) or cause)

    def scalable(self) -> dict[int, int]:
        """The partners for which a factor can stand in, in both models."""
        pairs = self.partners.items()
        return {i: j for i, j in pairs if _are_seen(self.theirs[j], self.ours[i])}

    def of_reach(self, scaled: Forward, size: float) -> Difference:
        """`scaled` differs by `size`, with a factor in place of each of those."""
        wrong = (point.layer for point in scaled.wrong if point not in self.forward.wrong)
        cause = "dropout reaches other values: see on which side of a fork or residual sum it is"
        return Difference("dropout", f"before {next(wrong, 'the loss')}", "dropout", cause, size)

    def _is_beside(self, expected: Dropout, got: Dropout) -> bool:
        return (self.names.get(expected.after), expected.is_within) == (got.after, got.is_within)

    def _is_alike(self, expected: Dropout, got: Dropout) -> bool:
        return self._is_beside(expected, got) and expected.kind == got.kind

    def _is_written_out(self, expected: Dropout, got: Dropout) -> bool:
        """One is within a stock layer, whose work the other model does by hand."""
        return (expected.is_within and expected.after not in self.names) or (
            got.is_within and got.after not in self.names.values()
        )

    def _repeated(self, layer: str | None, lone: Dropout) -> str:
        place = layer, lone.is_within
        ours = sum((x.after, x.is_within) == place for x in self.ours)
        theirs = sum((self.names.get(x.after), x.is_within) == place for x in self.theirs)
        if 0 != ours != theirs != 0:
            return f"dropout is applied {times(ours)} here and {times(theirs)} in the original"
        return ""


def when_predicting(expected: Pass, got: Pass) -> Iterator[Difference]:
    if _rates(got.dropouts) != _rates(expected.dropouts):
        who = "here" if len(got.dropouts) >= len(expected.dropouts) else "in the original"
        where = _where(got.dropouts[0], got.dropouts[0].after) if got.dropouts else ""
        cause = f"dropout stays on when predicting {who}"
        yield Difference("evaluation", where or "the predictions", "evaluation", cause, 1.0)


def in_the_step(forward: Forward, expected: RealSteps, got: RealSteps) -> Iterator[Difference]:
    """A step may switch the model's dropout off, or add some of its own."""
    causes = (
        "the model's dropout does not all run {}: see that the step has it in training mode",
        "the step adds dropout of its own {}",
    )
    sides = _changes(forward.got, got), _changes(forward.expected, expected)
    for cause, ours, theirs in zip(causes, *sides, strict=True):
        if ours != theirs:
            who = "here" if sum(ours) > sum(theirs) else "in the original"
            yield Difference("dropout", "the step", "dropout", cause.format(who), 1.0)


def _changes(plain: Pass, steps: RealSteps) -> tuple[list[float], list[float]]:
    """The rates that a step lacks, and adds. It may repeat some, to recompute its values."""
    before, after = (Counter((x.rate, x.shape) for x in each.dropouts) for each in (plain, steps))
    lacking, added = (before - after).elements(), after.keys() - before.keys()
    return sorted(rate for rate, _ in lacking), sorted(rate for rate, _ in added)


def _rates(dropouts: list[Dropout]) -> list[float]:
    return sorted(each.rate for each in dropouts)


def _are_seen(a: Dropout, b: Dropout) -> bool:
    return a.fingerprint is not None and b.fingerprint is not None


def _acts_on_the_same(a: Dropout, b: Dropout) -> bool:
    return _are_seen(a, b) and apart(a.fingerprint or 0, b.fingerprint or 0) <= DERIVED


def _acts_on_others(a: Dropout, b: Dropout) -> bool:
    return _are_seen(a, b) and not _acts_on_the_same(a, b)


def _difference(dropout: Dropout, layer: str | None, cause: str, size: float = 1.0) -> Difference:
    return Difference("dropout", _where(dropout, layer), "dropout", cause, size)


def _where(dropout: Dropout, layer: str | None) -> str:
    if layer is None:
        return "before the first layer"
    return layer if dropout.is_within else f"after {layer}"
