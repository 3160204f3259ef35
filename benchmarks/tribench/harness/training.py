"""`train`: the whole recipe, in the fastest mode that this machine can run."""

from dataclasses import dataclass

import numpy as np

from tribench.harness.live import LiveCell
from tribench.harness.session import Session
from tribench.harness.whole_recipe import Learned, WholeRecipes
from tribench.interface import Array, Weights
from tribench.planning.cells import Cell
from tribench.planning.own_task import scored
from tribench.predicting import Predictor
from tribench.results.records import CellResult, PlotData
from tribench.tasks.definition import Problem
from tribench.workers.pool import Pool

MOST_DRAWN = 1000


@dataclass
class Fit:
    """What one cell learned. Predictions are for every row, in the data's own units."""

    problem: Problem
    record: CellResult
    weights: Weights
    predictions: Array

    @property
    def predictor(self) -> Predictor | None:
        """A user's own model has no reference to predict with."""
        record, table, encode = self.record, self.problem.table, self.problem.encode
        if encode is None:
            return None
        columns = (table.target, table.features, table.levels)
        return Predictor(record.task, record.settings, *columns, encode, self.weights)


def train(session: Session) -> list[Fit]:
    choices: dict[object, list[Cell]] = {}
    for cell in session.cells:
        mode = cell.mode if session.options.mode else None
        key = (cell.spec, cell.implementation, cell.process.device, mode)
        choices.setdefault(key, []).insert(0, cell)
    session.progress.expect(sum(cells[0].spec.steps for cells in choices.values()))

    fits, recipes = [], WholeRecipes(session)
    with session.new_pool() as pool:
        for cells in choices.values():
            if live := _first_available(session, pool, cells):
                with session.catching_failure(live.cell):
                    record = _record_own_model if live.cell.spec.task.folder else _record
                    fits.append(record(session, live, recipes.finish(live)))
            pool.release_cells()
            session.recorder.save()
    return fits


def _first_available(session: Session, pool: Pool, cells: list[Cell]) -> LiveCell | None:
    """Only a skip moves on to the next mode: a failure must be seen."""
    for cell in cells:
        live = session.check(pool, cell)
        if session.recorder.records[cell].verdict != "skipped" or cell is cells[-1]:
            break
        del session.recorder.records[cell]
    return live


def _record(session: Session, live: LiveCell, learned: Learned) -> Fit:
    spec, record = live.cell.spec, session.recorder.records[live.cell]
    problem, weights = session.problems[spec], learned.progress.weights
    after, split = problem.to_units(learned.predictions.astype(float)), [len(problem.workload.x)]
    parts = zip(
        ("train", "test"), np.split(after, split), np.split(problem.targets, split), strict=True
    )
    record.metrics = {
        f"{part}_{name}": metric(predictions, targets)
        for part, predictions, targets in parts
        for name, metric in spec.task.metrics.items()
        if len(targets)
    }
    record.rows, record.losses = len(problem.table.y), learned.progress.losses.tolist()
    record.test_steps = list(learned.test_losses)
    record.test_losses = list(learned.test_losses.values())
    record.baselines = problem.baselines
    if problem.coefficients:
        record.coefficients = dict(problem.coefficients(weights))
    results = session.recorder.results
    shown, results.samples[record.workload] = _plot_data(problem)
    if spec.dataset.is_users and not session.options.share_rows:
        results.private_workloads.add(record.workload)
    if learned.predictions_at_start is not None:
        record.before = problem.to_units(learned.predictions_at_start)[shown, 0].tolist()
    record.after = after[shown, 0].tolist()
    return Fit(problem, record, weights, after)


def _record_own_model(session: Session, live: LiveCell, learned: Learned) -> Fit:
    problem, record = session.problems[live.cell.spec], session.recorder.records[live.cell]
    workload = problem.workload
    predictions, metrics = scored(learned.predictions, workload.y)
    record.rows, record.losses = len(workload.y), learned.progress.losses.tolist()
    record.metrics = dict(metrics)
    steps_per_epoch = round(len(workload.x) / workload.batch_size)
    session.recorder.results.samples[record.workload] = PlotData(
        "y", [], None, [], [], None, steps_per_epoch
    )
    return Fit(problem, record, learned.progress.weights, predictions)


def _plot_data(problem: Problem) -> tuple[Array, PlotData]:
    """Rows to draw: spread over a table, and in a series those around the start of the test."""
    table, workload, count = problem.table, problem.workload, len(problem.targets)
    shown, first_test = np.arange(0, count, -(-count // MOST_DRAWN)), None
    if problem.trend is not None:
        start = max(len(workload.x) - MOST_DRAWN // 2, 0)
        shown, first_test = (
            np.arange(start, min(start + MOST_DRAWN, count)),
            len(workload.x) - start,
        )
    elif problem.test_y is not None:
        first_test = int(np.sum(shown < len(workload.x)))
    rows, single = problem.rows[shown], len(table.features) == 1
    return shown, PlotData(
        target=table.target,
        y=problem.targets[shown, 0].tolist(),
        feature=table.features[0] if single else None,
        x=table.x[rows, 0].tolist() if single else [],
        trend=[] if problem.trend is None else problem.trend[rows].tolist(),
        first_test=first_test,
        steps_per_epoch=round(len(workload.x) / workload.batch_size),
    )
