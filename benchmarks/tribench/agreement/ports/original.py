"""The original, as the reference for its ports. Its costly answers are computed once."""

from collections.abc import Callable, Hashable
from threading import RLock
from typing import Any

import numpy as np

from tribench.agreement.ports.pairing import Pairing, tensors_of
from tribench.agreement.ports.updates import plan_trials
from tribench.agreement.ports.whole_step import well_defined
from tribench.interface import Array, Workload
from tribench.own_models import STATISTICS, Moves, Outline, Pass, RealSteps, Trial
from tribench.workers.hosted_model import HostedOwnModel

MOST_VALUES, FEWEST_ROWS = 2**14, 4  # of x, in the batch at which every layer's values are kept


def compared_batch(workload: Workload) -> tuple[Array, Array]:
    x, y = workload.batch(0)
    rows = max(MOST_VALUES // x[0].size, FEWEST_ROWS)
    return x[:rows], y[:rows]


def enlarged(outline: Outline, weights: Array) -> Array:
    """Small tensors are scaled up, so that each layer gives values near 1.

    Near zero, activations that differ are alike: the two GELUs to within 1e-6.
    """
    found = weights.copy()
    for name, positions in tensors_of(outline).items():
        is_constant = name in outline.bare and not outline.trains[positions].any()
        if positions.size and not is_constant and not name.endswith(STATISTICS):
            is_kernel = positions.ndim > 1 and not name.endswith(".table")
            wanted = min((positions.shape[-1] / positions.size) ** 0.5, 0.5) if is_kernel else 0.5
            found[positions] *= max(wanted / np.mean(weights[positions] ** 2) ** 0.5, 1)
    return found


class Original:
    """Ports are compared side by side, so it takes one question at a time."""

    def __init__(self, model: HostedOwnModel, outline: Outline, workload: Workload) -> None:
        self.model, self.outline, self.steps = model, outline, workload.steps
        self.batch = compared_batch(workload)
        self.answers: dict[Hashable, Any] = {}
        self.lock = RLock()

        # Zero biases, and scales of one, would hide a mistake in how they are used.
        self.varied, rng = outline.first.copy(), np.random.default_rng(0)
        for name, positions in tensors_of(outline).items():
            values = outline.first[positions]
            if np.ptp(values) == 0 and (
                name not in outline.bare or outline.trains[positions].any()
            ):
                self.varied[positions] += rng.uniform(-0.1, 0.1, values.shape)
        self.enlarged = enlarged(outline, self.varied)

    def start(self, pairing: Pairing, is_enlarged: bool = False) -> Array:
        return pairing.for_original(self.enlarged if is_enlarged else self.varied)

    def run_pass(self, pairing: Pairing, training: bool) -> Pass:
        def ask() -> Pass:
            return self.model.run_pass(self.start(pairing), *self.batch, training, {})

        return self._once(pairing, training, ask)

    def probe(self, weights: Array, scaled: tuple[int, ...] = ()) -> Pass:
        """A pass without gradients, which is not kept."""
        with self.lock:
            return self.model.run_pass(weights, *self.batch, True, {}, False, scaled)

    def repeats_itself(self, pairing: Pairing) -> bool:
        again = self.probe(self.start(pairing))
        return np.allclose(again.predictions, self.run_pass(pairing, True).predictions, 1e-9, 1e-12)

    def real_steps(self, pairing: Pairing) -> tuple[Array, RealSteps]:
        """Some positions, and the steps with their moves there."""

        def ask() -> tuple[Array, RealSteps]:
            watched = well_defined(self.outline, self.run_pass(pairing, True).gradients)
            at = np.concatenate(list(watched.values()))
            return at, self.model.real_steps(self.start(pairing), *self.batch, at)

        return self._once(pairing, "step", ask)

    def trials(self, pairing: Pairing) -> tuple[Trial, Trial, Array]:
        """Over the weights that the port has too."""

        def ask() -> tuple[Trial, Trial, Array]:
            tensors = [t for t in tensors_of(self.outline).values() if t.size]
            firsts, _ = pairing.in_port(np.array([each.flat[0] for each in tensors]))
            return plan_trials(
                [t for t, i in zip(tensors, firsts, strict=True) if i >= 0], self.steps
            )

        return self._once(pairing, "trials", ask)

    def moves(self, pairing: Pairing, trial: Trial) -> Moves:
        def ask() -> Moves:
            return self.model.moves(trial, *self.batch, self.run_pass(pairing, True).predictions)

        return self._once(pairing, tuple(trial.scales), ask)

    def _once[T](self, pairing: Pairing, question: Hashable, ask: Callable[[], T]) -> T:
        lacking = tuple(int(each.positions.flat[0]) for each in pairing.lone if not each.is_here)
        with self.lock:
            if (lacking, question) not in self.answers:
                self.answers[lacking, question] = ask()
            return self.answers[lacking, question]
