"""Takes a checked cell on to the end of its recipe, and judges all of that."""

from dataclasses import dataclass, field
from time import perf_counter

import numpy as np

from tribench.agreement.precision import diverges
from tribench.agreement.recipe import Recipe
from tribench.agreement.runs import ReferenceRuns
from tribench.agreement.stepwise import Stepwise, require_losses
from tribench.harness.held_out import HeldOutLosses
from tribench.harness.live import LiveCell
from tribench.harness.session import Session
from tribench.interface import Array, Weights
from tribench.planning.specs import Spec
from tribench.results.records import Reach
from tribench.workers.hosted import HostedSolver, HostedTrainer
from tribench.workers.hosted_model import HostedOwnModel
from tribench.workers.messages import Progress

SPOT_CHECKS = 10  # single steps, spread to the end of the recipe


@dataclass
class Learned:
    """In the model's units."""

    progress: Progress
    predictions: Array
    predictions_at_start: Array | None = None
    test_losses: dict[int, float] = field(default_factory=dict)  # by the steps taken


@dataclass
class SingleStep:
    number: int
    before: Weights
    taken: Progress


class WholeRecipes:
    def __init__(self, session: Session) -> None:
        self.session = session
        self.recipes: dict[Spec, Recipe] = {}

    def finish(self, live: LiveCell) -> Learned:
        problem = self.session.problems[live.cell.spec]
        inputs = problem.inputs
        if live.cell.spec.task.kind == "solved":
            solver = live.worker.cell(live.number, HostedSolver)
            self.session.progress.advance()
            return Learned(solver.latest(), solver.predictions(inputs))
        trainer = live.worker.cell(live.number, HostedTrainer)
        held_out = HeldOutLosses(problem)
        trained, singles = self._train(trainer, live, held_out)
        if live.cell.spec.task.folder:  # nothing can follow its dropout, so it is not judged
            model = live.worker.cell(live.number, HostedOwnModel)
            return Learned(
                Progress(trained.losses, model.named_weights()), model.predictions(inputs)
            )
        self._judge(live, trainer, trained, singles)
        after, before = trainer.predictions(inputs), trainer.predictions_at_start(inputs)
        return Learned(trained, after, before, held_out.with_ends(before, after))

    def _train(
        self, trainer: HostedTrainer, live: LiveCell, held_out: HeldOutLosses
    ) -> tuple[Progress, list[SingleStep]]:
        """It goes on from where the check stopped, in calls of about a second."""
        workload, progress = live.judge.workload, self.session.progress
        losses, weights, done = [live.finding.losses], trainer.latest().weights, live.judge.steps
        progress.advance(done)
        held_out.note_checked_steps(live)
        spots = np.linspace(done, workload.steps, SPOT_CHECKS + 1, dtype=int)[1:] - 1
        singles, most = [], 1
        for spot in sorted({int(spot) for spot in spots if spot >= done}):
            while done <= spot:
                held_out.note(done, trainer)
                stop = min(spot, held_out.next_step(done))
                began, count = perf_counter(), max(min(most, stop - done), 1)
                taken = trainer.advance(count)
                require_losses(taken, done, count, workload.dtype)
                if done == spot:
                    singles.append(SingleStep(done, weights, taken))
                elif count == most and perf_counter() - began < 0.25:
                    most *= 4
                losses.append(taken.losses)
                weights, done = taken.weights, done + count
                progress.advance(count)
        return Progress(np.concatenate(losses), weights), singles

    def _judge(
        self, live: LiveCell, trainer: HostedTrainer, trained: Progress, singles: list[SingleStep]
    ) -> None:
        cell, record = live.cell, self.session.recorder.records[live.cell]
        self.session.progress.show(f"{cell.spec.name}: the reference's whole recipe")
        judge = self.session.judges[cell.spec]
        runs = ReferenceRuns(judge.reference, judge.workload)
        recipe = self.recipes.setdefault(cell.spec, Recipe(runs, cell.spec.task.is_convex))
        *earlier, _ = record.check.reach
        parted_at_once = record.check.method != "trajectory" and not diverges(trained.losses)
        if not parted_at_once and (whole := recipe.judge(trained, live.precision)):
            record.verdict, record.reason = whole.verdict, whole.reason
            record.check.recipe_error, steps = whole.error, cell.spec.steps
        else:
            stepwise = Stepwise(runs, live.precision, trainer.diagnose, live.judge.workload.weights)
            for single in singles:
                stepwise.judge_without_update(single.number, single.before, single.taken)
            steps = live.judge.steps + len(singles)
            if cell.implementation.user and earlier[0].steps < cell.spec.steps:
                del earlier[0]
                self.session.user_checks.follow(cell, judge, earlier, whole=True)
        record.check.reach = [*earlier, Reach(cell.process.dtype, cell.mode, steps)]
