"""Compares two update rules, by giving both files' steps the same gradients.

A few weights of each tensor take part, in three groups. *Plain* ones start at zero and get
gradients near 1. *Faint* ones get gradients near 1e-6, where only epsilon can matter. *Heavy* ones
start at 100, where weight decay shows. The group and the step at which two rules part tell why.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tribench.agreement.ports.measures import DERIVED, apart
from tribench.differences import Difference, here_and_there, some
from tribench.interface import Array
from tribench.own_models import Trial

PLAIN, FAINT, HEAVY = range(3)
GRADIENTS, WEIGHTS = np.array([1, 1e-6, 0.1]), np.array([0, 0, 100.0])  # for each group
PER_TENSOR = 12
SECONDS = 30.0  # for following the recipe
# From below any usual clipping to far above it; then so small that amsgrad's maximum counts.
UNEVEN = [0.02, 1, 0.02, 1, 1000, 1, 0.001, 0.001]
RULE = (
    *("the optimiser", "learning rate", "betas", "momentum", "dampening", "nesterov"),
    *("the squares' decay", "centered", "amsgrad"),
)
CLIPPING = "it differs once gradients are large or uneven: see the clipping"
SHRUNK = "it differs only once gradients shrink again: see amsgrad"
RESCALED = (
    "the gradients reach the optimiser at another scale: see the clipping, or the step's loss"
)
PAPER_ADAM = "`tribench_tensorflow.optimizers.PaperAdam` is Keras's Adam with PyTorch's epsilon."
RMSPROP = "Optax's `rmsprop` takes `eps_in_sqrt=False`. Keras's RMSprop has no such argument."
MOMENTUM = (
    "Keras keeps the rate inside the momentum buffer, and PyTorch and Optax apply it afterwards, "
    "so they part whenever the rate changes. Check first that the two schedules are the same."
)


def plan_trials(tensors: list[Array], steps: int) -> tuple[Trial, Trial, Array]:
    """One through the whole recipe, a short one with uneven gradients, and each weight's group."""
    rng = np.random.default_rng(0)
    chosen = [
        t.ravel()[rng.choice(t.size, min(t.size, PER_TENSOR), replace=False)] for t in tensors
    ]
    positions, first = np.unique(np.concatenate(chosen), return_index=True)
    groups = np.concatenate([np.arange(len(each)) % 3 for each in chosen])[first]
    signs = rng.choice([-1, 1], (3, len(positions)))
    gradients = GRADIENTS[groups] * rng.uniform(0.3, 1.7, (2, len(positions)))
    ends = [1]
    while ends[-1] < max(steps, len(UNEVEN)):
        ends.append(min(ends[-1] + max(ends[-1] // 16, 1), max(steps, len(UNEVEN))))
    steady = Trial(positions, WEIGHTS[groups] * signs[0], gradients * signs[1], [], ends, SECONDS)
    uneven = replace(
        steady, gradients=gradients * signs[1:], scales=UNEVEN, ends=ends[: len(UNEVEN)]
    )
    return steady, uneven, groups


@dataclass
class Movement:
    """Of the same weights in both models: a row for each window of steps."""

    trial: Trial
    got: Array
    expected: Array

    def __post_init__(self) -> None:
        windows = min(len(self.got), len(self.expected))  # one may have run out of time
        self.got, self.expected = self.got[:windows], self.expected[:windows]
        self.ends = self.trial.ends[:windows]

    def errors(self, factor: float = 1.0) -> Array:
        """Relative to the larger move. Late in a schedule, its float32 rounding is all there is."""
        steps = np.diff(self.ends, prepend=0)[:, None]
        scale = np.maximum(abs(self.got / factor), abs(self.expected))
        if not self.trial.scales:
            scale = np.maximum(scale, 0.1 * steps * np.maximum.accumulate(scale / steps))
        scale += 1e-9 * abs(self.trial.weights) + 1e-300
        return np.nan_to_num(abs(self.got / factor - self.expected) / scale, nan=1.0)

    def factor(self, window: int, columns: Array) -> float:
        columns = columns & (self.expected[window] != 0)
        ratios = self.got[window, columns] / self.expected[window, columns]
        return float(np.median(ratios)) if len(ratios) else 1.0

    def steps_of(self, window: int) -> str:
        start, last = self.ends[window - 1] if window else 0, self.ends[window] - 1
        return f"step {start:,}" if start == last else f"steps {start:,} to {last:,}"


@dataclass
class Rules:
    steady: Movement
    uneven: Movement
    groups: Array
    names: Array  # of each weight's tensor
    here: dict[str, Any]  # the optimisers' settings
    there: dict[str, Any]

    def differences(self) -> list[Difference]:
        for who, side in (("here", "got"), ("in the original", "expected")):
            if not all(np.isfinite(getattr(x, side)).all() for x in (self.steady, self.uneven)):
                cause = f"it gives NaN or infinite weights {who}"
                return [Difference("update", "the update", "update", cause)]
        found = list(self._by_moves())
        ours, theirs = (each.get("constraint", "none") for each in (self.here, self.there))
        # A constraint can look like decay, clipping or a frozen weight.
        guesses = [x for x in found if not x.is_built_in and " here and " not in x.cause]
        if guesses and ours != theirs:
            cause = here_and_there("the weights' constraint", ours, theirs)
            size = max(each.size or 0 for each in guesses)
            found = [each for each in found if each not in guesses]
            found.append(Difference("update", "the update", "constraint", cause, size))
        return found

    def _by_moves(self) -> Iterator[Difference]:
        moves = (self.steady.got.any(axis=0), self.steady.expected.any(axis=0))
        compared = moves[0] | moves[1]
        for who, frozen in (
            ("here", ~moves[0] & moves[1]),
            ("in the original", moves[0] & ~moves[1]),
        ):
            for name in dict.fromkeys(self.names[frozen & (self.groups == PLAIN)]):
                compared &= self.names != name
                yield Difference("update", name, "frozen", f"it does not train {who}", 1.0)
        plain, faint, heavy = (compared & (self.groups == group) for group in (PLAIN, FAINT, HEAVY))

        # The first step that moves anything: a warm-up may begin at a rate of zero.
        first = int(np.argmax(self.steady.expected[:, plain].any(axis=1)))
        errors, factor = self.steady.errors(), self.steady.factor(first, plain)
        # What another rate would explain is not also blamed on epsilon or on decay.
        own = np.minimum(errors[first], self.steady.errors(factor or 1.0)[first])
        of_epsilon = float(own[faint].max(initial=0)) * (not _differs_much(own[plain]))
        leak = DERIVED + (0.01 * of_epsilon if of_epsilon > DERIVED else 0)
        if of_epsilon > DERIVED:
            is_known = all("epsilon's place" in each for each in (self.here, self.there))
            if is_known and not self._settings("epsilon", "epsilon's place"):
                # Smaller gradients look like a larger epsilon.
                size = max(float(errors.max()), float(self.uneven.errors().max()))
                yield Difference("update", "the update", "clipping", RESCALED, size)
                return
            yield self._epsilon(of_epsilon)

        # Plain weights decay too, a little, as they move away from zero.
        gap = abs(self.steady.got - self.steady.expected)
        gaps = gap[:, heavy].max(axis=1, initial=0)
        is_wrong = errors > leak + np.minimum(0.1 * gaps, 0.01)[:, None]
        wrong_from = _first_row(is_wrong[:, plain])
        uneven = self.uneven.errors()[:, plain]
        uneven_from = _first_row(uneven > 5 * leak + gaps.max())
        amsgrad = self._settings("amsgrad")  # which can be smaller than what epsilon explains
        has_other_rule = wrong_from is not None or uneven_from is not None or amsgrad
        early = errors[: first + 1 if has_other_rule else None].copy()
        early[first] = own
        # Decay can cancel a heavy weight's step, and leave only what epsilon changed in that step.
        step = abs(self.steady.expected[: len(early), plain]).max(axis=1, initial=0)[:, None]
        is_epsilons = gap[: len(early)] < GRADIENTS[HEAVY] * (leak - DERIVED) * step
        if (decayed := heavy & ((early > leak) & ~is_epsilons).any(axis=0)).any():
            cause = self._settings("weight decay") or "the weight decay or penalty differs"
            size = float(early[:, heavy].max())
            yield Difference("update", self._where(decayed, heavy), "weight decay", cause, size)
        if wrong_from is not None:
            where = self._where(plain & is_wrong.any(axis=0), plain)
            yield self._rule(where, wrong_from, first, float(errors[:, plain].max()), plain)
        elif amsgrad or (uneven_from or 0) > UNEVEN.index(1000):
            size = float(uneven.max(initial=0))
            yield Difference("update", "the update", "update", amsgrad or SHRUNK, size)
        elif uneven_from is not None:
            yield Difference("update", "the update", "clipping", CLIPPING, float(uneven.max()))

    def _epsilon(self, size: float) -> Difference:
        cause = self._settings("epsilon", "epsilon's place") or "epsilon, or its place, differs"
        cause += ", which shows at gradients of 1e-6"
        found = Difference("update", "the update", "optimiser epsilon", cause, size)
        if self._settings("epsilon's place"):
            found.is_built_in = "epsilon's place is fixed" in self.here | self.there
            found.remedy = RMSPROP if self.here["the optimiser"] == "RMSprop" else PAPER_ADAM
        return found

    def _rule(self, where: str, window: int, first: int, size: float, plain: Array) -> Difference:
        found = Difference("update", where, "update", self._settings(*RULE), size)
        factor, steps = self.steady.factor(window, plain), self.steady.steps_of(window)
        at_extremes = (self.uneven.factor(UNEVEN.index(scale), plain) for scale in (0.02, 1000))
        key = "the rate is inside the momentum"
        if found.cause:
            return found
        if window <= first and apart(*at_extremes) > 0.5:
            found.name, found.cause = "clipping", CLIPPING
        elif window <= first:
            found.cause = (
                f"it is {factor:.4g} times the original's in {steps}: see the learning rate"
            )
        elif self.here.get(key, False) != self.there.get(key, False):
            found.name, found.remedy, found.is_built_in = "momentum schedule", MOMENTUM, True
            found.cause = f"it differs from {steps} on, where the rate changes under momentum"
        else:
            found.name, found.cause = (
                "schedule",
                f"it is {factor:.4g} times the original's in {steps}",
            )
            found.cause += (
                ": see the schedule"
                + ", the momentum, and whether gradients are cleared" * (window == first + 1)
            )
        return found

    def _settings(self, *keys: str) -> str:
        known = (key for key in keys if key in self.here and key in self.there)
        differing = (key for key in known if not _is_same(self.here[key], self.there[key]))
        return ", and ".join(here_and_there(k, self.here[k], self.there[k]) for k in differing)

    def _where(self, wrong: Array, among: Array) -> str:
        names = list(dict.fromkeys(self.names[wrong]))
        return "the update" + (f" of {some(names)}" if set(names) != set(self.names[among]) else "")


def _first_row(marks: Array) -> int | None:
    return int(np.argmax(marks.any(axis=1))) if marks.any() else None


def _differs_much(errors: Array) -> bool:
    """Then the two optimisers are of different kinds, and epsilon is not the point."""
    return bool(errors.size) and float(np.median(errors)) > 0.05


def _is_same(a: Any, b: Any) -> bool:
    if isinstance(a, str) or isinstance(b, str) or a is None or b is None:
        return bool(a == b)
    return apart(a, b) < 1e-6
