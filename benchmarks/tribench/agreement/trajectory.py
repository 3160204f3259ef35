"""The first check: does the cell follow the reference's own run, from start to end?"""

import numpy as np

from tribench.agreement.findings import ratio
from tribench.agreement.reference import Precision, Reference
from tribench.interface import Array, Weights
from tribench.workers.messages import Trace

RESOLVED = 100  # roundings that a tensor must move by, for its movement to be evidence
DIVERGED = 100  # times the first loss


class Trajectory:
    """The reference's first steps, computed once for all the cells of a workload."""

    def __init__(self, reference: Reference, steps: int) -> None:
        trainer = reference.trainer()
        self.first = reference.diagnose(trainer.weights(), 0)
        self.weights: list[Weights] = [trainer.weights()]
        for _ in range(steps):
            trainer.advance(1)
            self.weights.append(trainer.weights())
        self.losses: Array = trainer.losses()
        self.diverges = not self.losses[-1] <= DIVERGED * self.losses[0]

        # A weight is judged against the farthest it has yet moved: it may pass its start again.
        self.reach = {
            name: np.maximum.accumulate([length(w[name] - start) for w in self.weights])
            for name, start in self.weights[0].items()
        }

    def errors(self, trace: Trace, precision: Precision) -> list[float]:
        """The largest relative error of any tensor, step by step."""
        errors = [
            max(relative(loss, self.losses[step]), self._weights_error(after, step + 1, precision))
            for step, (loss, after) in enumerate(zip(trace.losses, trace.weights[1:], strict=True))
        ]
        got = trace.diagnoses[0]
        errors[0] = max(
            errors[0],
            relative(got.predictions, self.first.predictions),
            relative(got.loss, self.first.loss),
            *(relative(got.gradients[name], g) for name, g in self.first.gradients.items()),
        )
        return errors

    def is_evidence(self, precision: Precision) -> bool:
        return not self.diverges and any(
            reach[-1] > RESOLVED * precision.storage * length(self.weights[-1][name])
            for name, reach in self.reach.items()
        )

    def _weights_error(self, weights: Weights, step: int, precision: Precision) -> float:
        errors = []
        for name, expected in self.weights[step].items():
            # Storing a weight rounds it at every step, however little it moves.
            stored = precision.storage * length(expected) * np.sqrt(step)
            scale = self.reach[name][step] + stored / precision.tolerance
            errors.append(ratio(length(weights[name] - expected), scale))
        return max(errors)


def largest(values: Array) -> float:
    return float(np.abs(values).max())


def length(values: Array) -> float:
    return float(np.linalg.norm(values))


def relative(got: Array, expected: Array) -> float:
    return ratio(largest(got - expected), largest(expected))
