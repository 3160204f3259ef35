"""What follows the forward pass: the loss, gradients, running statistics, dropout, evaluation."""

from collections.abc import Callable, Iterator

import numpy as np

from tribench.agreement.ports.forward import Forward
from tribench.agreement.ports.layouts import arranged
from tribench.agreement.ports.measures import DERIVED, VALUES, apart, common_factor
from tribench.agreement.ports.pairing import Pairing
from tribench.agreement.precision import length
from tribench.differences import Difference, brief, here_and_there, some
from tribench.interface import Array
from tribench.own_models import STATISTICS, Dropout, Pass

VARIANCE = (
    "PyTorch's running variance divides by n − 1, and Keras's and Flax's by n. "
    "It changes only what the model predicts in evaluation mode."
)
MOMENTUM = "PyTorch's momentum is the new batch's share, so its 0.1 is 0.9 in Keras and Flax."
CLEARLY = 1.4  # times the other's spread, from which an initialiser is worth a note


def of_loss(forward: Forward, loss_of: Callable[[Array], float]) -> Iterator[Difference]:
    """`loss_of` is the port's loss, for other predictions than its own."""
    got, expected = forward.got.loss, forward.expected.loss
    if not forward.error <= VALUES and not apart(got, expected) <= VALUES:
        if forward.predictions is None:
            return
        got = loss_of(forward.predictions)
    if not (size := apart(got, expected)) <= VALUES:
        cause = (
            f"{brief(got)} here and {brief(expected)} in the original, from the same predictions"
        )
        if expected and not 0.8 < got / expected < 1.25:
            cause += f", which is {got / expected:.4g} times as much"
        yield Difference("loss", "the loss", "loss", cause, size)


def of_gradients(forward: Forward, explained: float) -> Iterator[Difference]:
    """`explained` is how much the differences that were found so far may account for."""
    pairing, theirs, ours = forward.pairing, forward.expected.gradients, forward.got.gradients
    typical = length(theirs) / len(theirs) ** 0.5
    for pair in pairing.pairs:
        # Whether a weight trains is a matter for the update, however it was frozen.
        if pairing.original.trains[pair.there].all() and pairing.port.trains[pair.here].all():
            got, expected = ours[pair.here], theirs[pair.there]
            # Some are zero but for rounding, such as that of a bias before a norm.
            size = apart(got, expected, least_scale=0.03 * typical * expected.size**0.5)
            is_cut = size > DERIVED and not (got.any() and expected.any())
            if is_cut or not size <= DERIVED + explained:
                cause = "the gradient differs: see what is detached, or derived by hand, after it"
                if is_cut:
                    who = "in the original" if got.any() else "here"
                    cause = f"the gradient is zero {who}, so it is detached or unused"
                elif factor := common_factor(got, expected):
                    cause = f"the gradient is {factor:.4g} times the original's"
                yield Difference("gradient", pair.name, "gradient", cause, size)


def of_statistics(forward: Forward, start: Array) -> Iterator[Difference]:
    """`start` is the original's vector before the pass."""
    for there, here in forward.pairing.layers:
        if not all(role in layer.tensors for role in STATISTICS for layer in (there, here)):
            continue
        a, b = there.options, here.options
        if (size := apart(1 - b["kept"], 1 - a["kept"])) > VALUES:
            cause = here_and_there("momentum", b["momentum"], a["momentum"])
            cause += f", which keep {b['kept']:g} and {a['kept']:g} of the old value"
            yield Difference("running statistic", here.name, "norm momentum", cause, size, MOMENTUM)
        for role in STATISTICS:
            got = forward.got.statistics[here.name, role]
            expected = forward.expected.statistics[there.name, role]
            stays = [not each.any() for each in (got, expected)]
            # The batch's own statistic, so that the momentum does not count twice.
            before = start[there.tensors[role]]
            got = before + got / max(1 - b["kept"], 1e-9)
            expected = before + expected / max(1 - a["kept"], 1e-9)
            if all(stays) or (size := apart(got, expected, least_scale=1e-3)) <= DERIVED:
                continue
            found = Difference("running statistic", here.name, role, f"the {role} differs", size)
            if any(stays):
                who = "here" if stays[0] else "in the original"
                found.name, found.cause = "frozen statistics", f"it is in evaluation mode {who}"
            elif (
                role == "running variance"
                and a["unbiased"] != b["unbiased"]
                and _is_scaled(got, expected)
            ):
                words = ("unbiased" if each["unbiased"] else "biased" for each in (b, a))
                found.cause = here_and_there("the running variance", *words)
                found.remedy, found.is_built_in = VARIANCE, True
            yield found


def of_dropout(forward: Forward, has_same_values: bool) -> Iterator[Difference]:
    """Masks cannot match, so it is their rates and places that are compared."""
    for there, here in forward.pairing.layers:
        for key in ("dropout", "recurrent dropout"):
            a, b = there.options.get(key, 0.0), here.options.get(key, 0.0)
            if size := apart(b, a):
                yield Difference("dropout", here.name, "dropout", here_and_there(key, b, a), size)

    names: dict[str | None, str] = {a.name: b.name for a, b in forward.pairing.layers}
    theirs, ours = list(forward.expected.dropouts), list(forward.got.dropouts)

    def is_at_the_same_place(expected: Dropout, got: Dropout) -> bool:
        return names.get(expected.after) == got.after

    for matches in (_acts_on_the_same, is_at_the_same_place):
        for got in list(ours):
            if expected := next((each for each in theirs if matches(each, got)), None):
                theirs.remove(expected)
                ours.remove(got)
                if size := apart(got.rate, expected.rate):
                    cause = here_and_there("dropout's rate", got.rate, expected.rate)
                    yield Difference("dropout", _after(got.after), "dropout", cause, size)
                are_known = None not in (got.positive_sum, expected.positive_sum)
                if are_known and has_same_values and not _acts_on_the_same(expected, got):
                    cause = "dropout acts on other values: see the pooling or activation beside it"
                    yield Difference("dropout", _after(got.after), "dropout", cause, 1.0)
    for got in ours:
        cause = f"dropout of {brief(got.rate)} here, and none in the original"
        yield Difference("dropout", _after(got.after), "dropout", cause, 1.0)
    for expected in theirs:
        cause = f"no dropout here, but {brief(expected.rate)} in the original"
        yield Difference("dropout", _after(names.get(expected.after)), "dropout", cause, 1.0)


def of_evaluation(
    pairing: Pairing, expected: Pass, got: Pass, explained: float
) -> Iterator[Difference]:
    """Both passes are in evaluation mode, with the same running statistics."""
    if [each.rate for each in got.dropouts] != [each.rate for each in expected.dropouts]:
        who = "here" if len(got.dropouts) >= len(expected.dropouts) else "in the original"
        where = _after(got.dropouts[0].after) if got.dropouts else "the predictions"
        yield Difference(
            "evaluation", where, "evaluation", f"dropout stays on when predicting {who}", 1.0
        )
    names = {there.name: here.name for there, here in pairing.layers}
    theirs = {names.get(name, name) for (name, _), by in expected.statistics.items() if by.any()}
    ours = {name for (name, _), by in got.statistics.items() if by.any()}
    target = arranged(expected.predictions, got.predictions)
    size = 1.0 if target is None else apart(got.predictions, target)
    if theirs != ours:
        who = "here" if ours - theirs else "in the original"
        cause = f"it stays in training mode when predicting {who}"
        yield Difference("evaluation", some(sorted(ours ^ theirs)), "evaluation", cause, size)
    elif not size <= VALUES + explained:
        cause = "they differ in evaluation mode, and not in training"
        yield Difference("evaluation", "the predictions", "evaluation", cause, size)


def on_initialisers(pairing: Pairing) -> Iterator[str]:
    """The commonest reason that equal code learns differently."""
    unlike = {}
    for pair in pairing.pairs:
        here, there = pairing.port.first[pair.here].std(), pairing.original.first[pair.there].std()
        by_chance = np.exp(4 / pair.here.size**0.5)
        if not pair.name.endswith("bias") and max(here, there) > max(CLEARLY, by_chance) * min(
            here, there
        ):
            unlike[pair.name] = f"{pair.name} {here:.2g} against {there:.2g}"
    if unlike:
        yield (
            f"its initialisers have another standard deviation than the original's "
            f"({some(list(unlike.values()))}), so by itself it may learn differently"
        )


def _is_scaled(got: Array, expected: Array) -> bool:
    """By n / (n − 1), or its inverse, for some whole n."""
    factor = max(got.sum(), expected.sum()) / min(got.sum(), expected.sum())
    rows = factor / (factor - 1) if factor > 1 else 0.5
    return (
        bool(abs(rows - round(rows)) < 1e-3 * rows)
        and apart(got / got.sum(), expected / expected.sum()) <= DERIVED
    )


def _acts_on_the_same(a: Dropout, b: Dropout) -> bool:
    known = a.positive_sum is not None and b.positive_sum is not None
    return known and apart(a.positive_sum or 0, b.positive_sum or 0) <= DERIVED


def _after(layer: str | None) -> str:
    return f"after {layer}" if layer else "before the first layer"
