"""The first check: does the cell follow the reference's own run, from start to end?"""

from itertools import islice

import numpy as np

from tribench.agreement.precision import RESOLVED, Precision, diverges, length, ratio, relative
from tribench.agreement.runs import ReferenceRuns
from tribench.interface import Weights
from tribench.workers.messages import Diagnosis, Progress


class Trajectory:
    """The reference's first steps, computed once for all the cells of a workload."""

    def __init__(self, runs: ReferenceRuns, steps: int) -> None:
        start = runs.exact.weights
        self.first = runs.evaluate(start, 0)
        losses, weights = zip(*islice(runs.steps(), steps), strict=True)
        self.losses, self.weights = np.array(losses), [start, *weights]

        # A weight is judged against the farthest it has yet moved: it may pass its start again.
        self.farthest = {
            name: np.maximum.accumulate([length(w[name] - start[name]) for w in self.weights])
            for name in start
        }

    def errors(self, calls: list[Progress], first: Diagnosis, precision: Precision) -> list[float]:
        """The largest relative error of any tensor, step by step."""
        errors: list[float] = []
        for call in calls:
            errors += map(relative, call.losses, self.losses[len(errors) :])
            errors[-1] = max(errors[-1], self._weights_error(call.weights, len(errors), precision))
        errors[0] = max(
            errors[0],
            relative(first.predictions, self.first.predictions),
            relative(first.loss, self.first.loss),
        )
        for name, expected in self.first.gradients.items() if first.gradients else ():
            errors[0] = max(errors[0], relative((first.gradients or {})[name], expected))
        return errors

    def is_evidence(self, precision: Precision) -> bool:
        return not diverges(self.losses) and any(
            moved[-1] > RESOLVED * precision.storage * length(self.weights[-1][name])
            for name, moved in self.farthest.items()
        )

    def _weights_error(self, weights: Weights, step: int, precision: Precision) -> float:
        errors = []
        for name, expected in self.weights[step].items():
            # Storing a weight rounds it at every step, however little it moves.
            stored = precision.storage * length(expected) * np.sqrt(step)
            scale = self.farthest[name][step] + stored / precision.tolerance
            errors.append(ratio(length(weights[name] - expected), scale))
        return max(errors)
