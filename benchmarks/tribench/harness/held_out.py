"""The loss on the test rows, at steps spread over a recipe."""

import numpy as np

from tribench.agreement.training import TrainingJudge
from tribench.harness.live import LiveCell
from tribench.interface import Array
from tribench.tasks.definition import Problem
from tribench.workers.hosted import HostedTrainer

FEWEST_POINTS, MOST_POINTS = 5, 50


class HeldOutLosses:
    """Does nothing where there are no test rows."""

    def __init__(self, problem: Problem) -> None:
        workload = problem.workload
        self.split, self.last_step = len(workload.x), workload.steps
        self.x, self.y = problem.inputs[self.split :], problem.test_y
        self.losses: dict[int, float] = {}
        self.steps: list[int] = []
        if self.y is not None:
            # Testing sees no more rows than training does. The points are closer at the start.
            affordable = workload.steps * workload.batch_size // len(self.y)
            shares = np.linspace(0, 1, min(max(affordable, FEWEST_POINTS), MOST_POINTS)) ** 1.5
            self.steps = sorted({round(share * workload.steps) for share in shares})

    def next_step(self, done: int) -> int:
        return next((step for step in self.steps if step > done), self.last_step)

    def note(self, done: int, trainer: HostedTrainer) -> None:
        if done in self.steps:
            self.losses[done] = self._loss(trainer.predictions(self.x))

    def note_checked_steps(self, live: LiveCell) -> None:
        """The cell is past these. If it followed the reference there, those weights are its own."""
        judge = live.judge
        if isinstance(judge, TrainingJudge) and live.finding.method == "trajectory":
            for step in (step for step in self.steps if 0 < step < judge.steps):
                weights = judge.trajectory.weights[step]
                self.losses[step] = self._loss(judge.predict(weights, self.x))

    def with_ends(self, before: Array, after: Array) -> dict[int, float]:
        """Those two are the predictions for all the rows."""
        if self.y is None:
            return {}
        first, last = (self._loss(each[self.split :]) for each in (before, after))
        return {0: first, **self.losses, self.last_step: last}

    def _loss(self, predictions: Array) -> float:
        return float(np.mean((predictions - self.y) ** 2))
