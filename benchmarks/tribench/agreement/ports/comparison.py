"""Compares one port with its original, stage by stage, each stage from the same inputs."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from tribench.agreement.ports import dropout, stages, whole_step
from tribench.agreement.ports.forward import Forward, compare_forward
from tribench.agreement.ports.measures import AMPLIFIED, DERIVED, VALUES, apart
from tribench.agreement.ports.original import Original
from tribench.agreement.ports.pairing import Pairing, Unpairable, pair
from tribench.agreement.ports.updates import Movement, Rules
from tribench.differences import LAST_ACTIVATION, Difference, some
from tribench.interface import Array
from tribench.own_models import Moves, Outline, Pass, Point, Trial
from tribench.workers.hosted_model import HostedOwnModel
from tribench.workers.messages import CellFailure

OTHER_FORM = 0.01  # predictions that are so far apart do not give the same loss by chance


@dataclass
class Comparison:
    differences: list[Difference] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    error: float = 0.0  # of the predictions
    followed_steps: int | None = None  # of the update rule
    # What the check of the file's cells needs.
    start: Array = field(default_factory=lambda: np.empty(0))  # the original's first weights
    watched: dict[str, Array] = field(default_factory=dict)  # see `well_defined`
    has_dropout: bool = False


def of_original(original: Original) -> Comparison:
    """It differs from nothing, but it must run, and give something to compare with."""
    outline = original.outline
    pairing = Pairing(outline, outline, [], [])
    own = original.run_pass(pairing, training=True)
    if not (np.isfinite(own.loss) and np.isfinite(own.gradients).all() and own.gradients.any()):
        what = "gradients are zero or not finite" if np.isfinite(own.loss) else "loss is not finite"
        raise CellFailure("inconclusive", f"on the first batch, its {what}")
    if not original.repeats_itself(pairing):
        raise CellFailure("inconclusive", "it draws random numbers other than by dropout")
    found = Comparison(has_dropout=bool(original.real_steps(pairing)[1].dropouts))
    return _with_what_cells_need(found, outline, outline.first, own)


class PortComparison:
    def __init__(self, original: Original, port: HostedOwnModel, accepted: Mapping[str, float]):
        self.original, self.port, self.accepted = original, port, accepted
        self.found: list[Difference] = []
        self.has_other_form = False  # of predictions, such as probabilities for logits
        self.step_has_dropout = False

    def run(self, outline: Outline) -> Comparison:
        original = self.original
        try:
            pairing = pair(original.outline, outline)
        except Unpairable as unpairable:
            return Comparison([unpairable.difference])
        forward, in_forward = self._compare_forward(pairing)
        pairing = forward.pairing
        self.found += pairing.differences()
        self.found += in_forward
        if not all(map(_is_measured, in_forward)):
            return _cut_short(self.found)
        in_loss = list(stages.of_loss(forward, lambda p: self.port.loss_of(p, original.batch[1])))
        self.found += in_loss
        if not all(map(_is_measured, in_loss)):
            return _cut_short(self.found)

        same_loss = apart(forward.got.loss, forward.expected.loss) <= VALUES
        for each in in_forward:
            if each.name == "predictions" and same_loss and (each.size or 0) > OTHER_FORM:
                each.name, each.cause = LAST_ACTIVATION, f"{each.cause}, but the losses match"
                self.has_other_form = True
        spreading = [each for each in in_forward if each.name != LAST_ACTIVATION]
        explained = _amplified([*spreading, *in_loss])
        self._compare_dropout(forward, spreading)
        self.found += stages.of_gradients(forward, explained)
        followed, moves = self._compare_updates(forward)
        if same_loss:
            self.found += whole_step.of_loss(moves[0].loss, moves[1].loss, explained)
        self.found += stages.of_statistics(forward, original.start(pairing))
        self._compare_evaluation(pairing, _amplified(spreading))

        if all(each.is_offered or each.name in self.accepted for each in self.found):
            self._compare_whole_steps(forward, explained, any(each.has_penalty for each in moves))
        for each in self.found:
            each.accepted_up_to = self.accepted.get(each.name)
        notes = list(stages.on_initialisers(pairing))
        if pairing.by_shape:
            notes += [f"{some([each.name for each in pairing.by_shape])} was paired by its shape"]
        found = Comparison(_with_nan_named(self.found), notes, forward.error, followed)
        found.has_dropout = self.step_has_dropout
        start = pairing.for_port(pairing.for_original(original.outline.first))
        return _with_what_cells_need(found, outline, start, forward.got)

    def _run(self, pairing: Pairing, given: dict[Point, Array], training: bool = True) -> Pass:
        weights = pairing.for_port(self.original.start(pairing))
        return self.port.run_pass(weights, *self.original.batch, training, given)

    def _probe(
        self,
        pairing: Pairing,
        given: dict[Point, Array],
        is_enlarged: bool = False,
        scaled: tuple[int, ...] = (),
    ) -> Pass:
        weights = pairing.for_port(self.original.start(pairing, is_enlarged))
        return self.port.run_pass(weights, *self.original.batch, True, given, False, scaled)

    def _error(self, forward: Forward) -> float:
        if self.has_other_form:
            return apart(forward.got.loss, forward.expected.loss)
        return forward.error

    def _compare_forward(self, pairing: Pairing) -> tuple[Forward, list[Difference]]:
        pairing, when_enlarged = self._compare_enlarged(pairing)  # which tells branches apart best
        expected = self.original.run_pass(pairing, True)
        forward, was_held = compare_forward(pairing, expected, self._run)
        found = list(forward.differences()) if was_held else []
        if was_held and not found:  # each part agrees by itself, but their errors add up
            free = Forward(forward.pairing, expected, self._probe(forward.pairing, {}))
            if not free.error <= DERIVED:
                cause = "they differ, although no single layer does"
                found = [
                    Difference("forward pass", "the predictions", "predictions", cause, free.error)
                ]
        known = {each.where for each in found}
        more = (each for each in when_enlarged if each.where not in known)
        return forward, found + [replace(x, cause=f"{x.cause}, with larger weights") for x in more]

    def _compare_enlarged(self, pairing: Pairing) -> tuple[Pairing, list[Difference]]:
        expected = self.original.probe(self.original.start(pairing, is_enlarged=True))
        if not np.isfinite(expected.predictions).all():
            return pairing, []
        run = partial(self._probe, is_enlarged=True)
        forward, was_held = compare_forward(pairing, expected, run)
        return forward.pairing, list(forward.differences()) if was_held else []

    def _compare_dropout(self, forward: Forward, in_forward: list[Difference]) -> None:
        pairing, original, dropouts = forward.pairing, self.original, dropout.Dropouts(forward)
        self.found += (found := list(dropouts.differences(has_same_values=not in_forward)))
        # Switched off, dropout does not show which branches it feeds. A factor in its place does.
        if (partners := dropouts.scalable()) and not any(each.size == 1 for each in found):
            expected = original.probe(original.start(pairing), tuple(partners.values()))
            scaled = Forward(pairing, expected, self._probe(pairing, {}, scaled=tuple(partners)))
            if not (size := self._error(scaled)) <= DERIVED + _amplified(in_forward):
                self.found.append(dropouts.of_reach(scaled, size))

    def _compare_evaluation(self, pairing: Pairing, explained: float) -> None:
        expected, got = self.original.run_pass(pairing, False), self._run(pairing, {}, False)
        predicting = Forward(pairing, expected, got)
        self.found += dropout.when_predicting(expected, got)
        self.found += stages.of_evaluation(predicting, self._error(predicting), explained)

    def _compare_updates(self, forward: Forward) -> tuple[int, tuple[Moves, Moves]]:
        """Gives the steps that were followed, and both sides' moves in them."""
        pairing, original = forward.pairing, self.original
        steady, uneven, groups = original.trials(pairing)
        positions, names = pairing.in_port(steady.positions)
        paired = positions >= 0

        def both(trial: Trial) -> tuple[Moves, Moves]:
            own = replace(trial, positions=positions[paired], weights=trial.weights[paired])
            own.gradients = trial.gradients[:, paired]
            got = self.port.moves(own, *original.batch, forward.got.predictions)
            return got, original.moves(pairing, trial)

        def movement(trial: Trial, got: Moves, expected: Moves) -> Movement:
            trial = replace(trial, weights=trial.weights[paired])
            return Movement(trial, got.by_window, expected.by_window[:, paired])

        moves = both(steady)
        movements = movement(steady, *moves), movement(uneven, *both(uneven))
        settings = pairing.port.optimizer, pairing.original.optimizer
        self.found += Rules(
            *movements, groups[paired], np.array(names)[paired], *settings
        ).differences()
        return movements[0].ends[-1], moves

    def _compare_whole_steps(self, forward: Forward, explained: float, has_penalty: bool) -> None:
        pairing, original = forward.pairing, self.original
        positions, expected = original.real_steps(pairing)
        ours, _ = pairing.in_port(positions)
        start = pairing.for_port(original.start(pairing))
        got = self.port.real_steps(start, *original.batch, ours)
        self.step_has_dropout = bool(got.dropouts)
        self.found += dropout.in_the_step(forward, expected, got)
        if not has_penalty:  # one step may add it to its loss where the other has weight decay
            worst = max(zip(got.losses, expected.losses, strict=True), key=lambda x: apart(*x))
            self.found += whole_step.of_loss(*worst, explained)
        moves = got.moves, expected.moves
        self.found += list(whole_step.of_moves(forward, positions, *moves, explained, self.found))


def _is_measured(difference: Difference) -> bool:
    return difference.size not in (None, np.inf)


def _cut_short(found: list[Difference]) -> Comparison:
    """At the first other shape or NaN, from which all that comes later would follow."""
    last = next(i for i, each in enumerate(found) if not _is_measured(each))
    return Comparison(_with_nan_named(found[: last + 1]))


def _with_nan_named(differences: list[Difference]) -> list[Difference]:
    """Whatever cause was guessed from such values is wrong."""
    named = partial(replace, cause="it gives NaN or infinite values", size=None, remedy="")
    return [named(each) if each.size == np.inf else each for each in differences]


def _amplified(differences: list[Difference]) -> float:
    return AMPLIFIED * sum(each.size or 0 for each in differences)


def _with_what_cells_need(
    found: Comparison, outline: Outline, start: Array, own: Pass
) -> Comparison:
    return replace(
        found,
        start=start,
        watched=whole_step.well_defined(outline, own.gradients),
        has_dropout=found.has_dropout or bool(own.dropouts),
    )
