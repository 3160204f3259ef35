"""Compares one port with its original, stage by stage, each stage from the same inputs."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from tribench.agreement.ports import stages, whole_step
from tribench.agreement.ports.forward import Forward, compare_forward
from tribench.agreement.ports.measures import AMPLIFIED, DERIVED, VALUES, apart
from tribench.agreement.ports.original import Original
from tribench.agreement.ports.pairing import Pairing, Unpairable, pair
from tribench.agreement.ports.updates import Movement, Rules
from tribench.differences import Difference, some
from tribench.interface import Array
from tribench.own_models import Moves, Outline, Pass, Point, Trial
from tribench.workers.hosted_model import HostedOwnModel
from tribench.workers.messages import CellFailure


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
    original.one_step(pairing)
    return _with_what_cells_need(Comparison(), outline, outline.first, own)


class PortComparison:
    def __init__(self, original: Original, port: HostedOwnModel, accepted: Mapping[str, float]):
        self.original, self.port, self.accepted = original, port, accepted
        self.found: list[Difference] = []

    def run(self, outline: Outline) -> Comparison:
        original = self.original
        try:
            pairing = pair(original.outline, outline)
        except Unpairable as unpairable:
            return Comparison([unpairable.difference])
        forward, was_held = compare_forward(pairing, original.run_pass(pairing, True), self._run)
        pairing = forward.pairing
        in_forward = list(forward.differences()) if was_held else []
        if was_held and not in_forward:  # each part agrees by itself, but their errors add up
            free = Forward(pairing, forward.expected, self._run(pairing, {}))
            if not free.error <= DERIVED:
                cause = "they differ, although no single layer does"
                in_forward = [
                    Difference("forward pass", "the predictions", "predictions", cause, free.error)
                ]
        if any(each.size is None for each in in_forward):
            return Comparison([*pairing.differences(), *in_forward])

        in_loss = list(stages.of_loss(forward, lambda p: self.port.loss_of(p, original.batch[1])))
        # Probabilities for logits change no gradient, if the loss expects them.
        same_loss = apart(forward.got.loss, forward.expected.loss) <= VALUES
        spreading = [d for d in in_forward if not (d.name == "predictions" and same_loss)]
        explained = _amplified([*spreading, *in_loss])
        self.found += [*pairing.differences(), *in_forward, *in_loss]
        self.found += stages.of_dropout(forward, has_same_values=not in_forward)
        self.found += stages.of_gradients(forward, explained)
        followed, moves = self._compare_updates(forward)
        if same_loss:
            self.found += whole_step.of_loss(moves[0].loss, moves[1].loss, explained)
        self.found += stages.of_statistics(forward, original.start(pairing))
        predicting = original.run_pass(pairing, False), self._run(pairing, {}, training=False)
        self.found += stages.of_evaluation(pairing, *predicting, _amplified(in_forward))

        if all(each.is_built_in or each.name in self.accepted for each in self.found):
            self._compare_whole_steps(forward, explained, any(each.has_penalty for each in moves))
        for each in self.found:
            each.accepted_up_to = self.accepted.get(each.name)
        notes = list(stages.on_initialisers(pairing))
        if pairing.by_shape:
            notes += [f"{some([each.name for each in pairing.by_shape])} was paired by its shape"]
        found = Comparison(self.found, notes, forward.error, followed)
        first = pairing.for_port(pairing.for_original(original.outline.first))
        return _with_what_cells_need(found, outline, first, forward.got)

    def _run(self, pairing: Pairing, given: dict[Point, Array], training: bool = True) -> Pass:
        weights = pairing.for_port(self.original.start(pairing))
        return self.port.run_pass(weights, *self.original.batch, training, given)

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
        positions, their_loss, expected = original.one_step(pairing)
        ours, _ = pairing.in_port(positions)
        start = pairing.for_port(original.start(pairing))
        loss, got = self.port.one_step(start, *original.batch, ours)
        if not has_penalty:  # one step may add it to its loss where the other has weight decay
            self.found += whole_step.of_loss(loss, their_loss, explained)
        moves = whole_step.of_moves(forward, positions, got, expected, explained, self.found)
        self.found += list(moves)


def _amplified(differences: list[Difference]) -> float:
    return AMPLIFIED * sum(each.size or 0 for each in differences)


def _with_what_cells_need(
    found: Comparison, outline: Outline, start: Array, own: Pass
) -> Comparison:
    rates = (value for x in outline.layers for key, value in x.options.items() if "dropout" in key)
    has_dropout = bool(own.dropouts) or any(rates)
    return replace(
        found,
        start=start,
        watched=whole_step.well_defined(outline, own.gradients),
        has_dropout=has_dropout,
    )
