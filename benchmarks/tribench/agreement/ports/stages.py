"""What follows the forward pass: the loss, gradients, running statistics, evaluation."""

from collections.abc import Callable, Iterator

import numpy as np

from tribench.agreement.ports.causes import of_option
from tribench.agreement.ports.forward import Forward
from tribench.agreement.ports.measures import DERIVED, VALUES, apart, common_factor
from tribench.agreement.ports.pairing import Pairing
from tribench.agreement.precision import length
from tribench.differences import Difference, brief, here_and_there, some
from tribench.interface import Array
from tribench.own_models import STATISTICS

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
    padded = {f"{b.name}.table": of_option("padding_idx", a, b) for a, b in pairing.layers}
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
                elif padded.get(pair.name) and _differs_in_one_row(got, expected):
                    cause = padded[pair.name]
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


def of_evaluation(predicting: Forward, size: float, explained: float) -> Iterator[Difference]:
    """Both passes are in evaluation mode, with the same running statistics, and `size` apart."""
    pairing, expected, got = predicting.pairing, predicting.expected, predicting.got
    names = {there.name: here.name for there, here in pairing.layers}
    theirs = {names.get(name, name) for (name, _), by in expected.statistics.items() if by.any()}
    ours = {name for (name, _), by in got.statistics.items() if by.any()}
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


def _differs_in_one_row(got: Array, expected: Array) -> bool:
    return sum(apart(a, b) > DERIVED for a, b in zip(got, expected, strict=True)) == 1
