"""`train`: the whole recipe, in the fastest mode that this machine can run."""

from dataclasses import dataclass
from time import perf_counter

import numpy as np

from tribench.harness.session import Proven, Session
from tribench.interface import Array, Weights
from tribench.planning.cells import Cell
from tribench.results.records import CellResult, Sample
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


def train(session: Session) -> list[Fit]:
    choices: dict[object, list[Cell]] = {}
    for cell in session.cells:
        mode = cell.mode if session.options.mode else None
        choices.setdefault((cell.spec, cell.entrant, cell.process, mode), []).insert(0, cell)
    session.progress.expect(
        sum(session.problems[c[0].spec].workload.steps for c in choices.values())
    )

    fits = []
    with Pool(session.log, session.options.worker_timeout, cache=None) as pool:
        for cells in choices.values():
            if proven := _first_available(session, pool, cells):
                with session.blaming(proven.cell):
                    fits.append(_train(session, proven))
                    proven.worker.call("release")
            session.ledger.save()
    return fits


def _first_available(session: Session, pool: Pool, cells: list[Cell]) -> Proven | None:
    """Only a skip moves on to the next mode: a failure must be seen."""
    for cell in cells:
        proven = session.prove(pool, cell)
        if session.ledger.records[cell].verdict != "skipped" or cell is cells[-1]:
            break
        del session.ledger.records[cell]
    return proven


def _train(session: Session, proven: Proven) -> Fit:
    cell, record = proven.cell, session.ledger.records[proven.cell]
    problem = session.problems[cell.spec]
    workload, before = problem.workload, None
    proven.call("reset")
    if not workload.closed_form:
        before = problem.to_units(proven.call("predictions", problem.inputs))

    done, steps = 0, 1
    while done < workload.steps:  # in calls of about a second, for the progress bar
        began, steps = perf_counter(), min(steps, workload.steps - done)
        proven.call("advance", steps)
        session.progress.advance(steps)
        done += steps
        steps *= 4 if perf_counter() - began < 0.25 else 1
    losses, weights = proven.call("outcome")

    if not workload.closed_form:
        session.progress.show(f"{cell.spec.name}: the reference's whole recipe")
        whole = session.judges[cell.spec].whole_recipe(
            proven.finding, losses, weights, cell.process
        )
        record.verdict, record.reason = whole.verdict, whole.reason
        record.check.recipe_error = whole.error

    with np.errstate(all="ignore"):  # a diverged run is reported as it is
        after = problem.to_units(proven.call("predictions", problem.inputs).astype(float))
        errors = np.split((after - problem.targets) ** 2, [len(workload.x)])
        for name, squares in zip(("train_rmse", "test_rmse"), errors, strict=True):
            if len(squares):
                record.metrics = record.metrics | {name: float(np.sqrt(squares.mean()))}
    record.rows, record.losses = len(problem.table.y), losses.tolist()
    record.baselines = problem.baselines
    if problem.coefficients:
        record.coefficients = dict(problem.coefficients(weights))
    shown, session.ledger.results.samples[record.workload] = _sample(problem)
    record.before = [] if before is None else before[shown, 0].tolist()
    record.after = after[shown, 0].tolist()
    return Fit(problem, record, weights, after)


def _sample(problem: Problem) -> tuple[Array, Sample]:
    """Rows to draw: spread over a table, and in a series those around the start of the test."""
    table, workload, count = problem.table, problem.workload, len(problem.targets)
    shown, first_test = np.arange(0, count, -(-count // MOST_DRAWN)), None
    if problem.trend is not None:
        start = max(len(workload.x) - MOST_DRAWN // 2, 0)
        shown, first_test = (
            np.arange(start, min(start + MOST_DRAWN, count)),
            len(workload.x) - start,
        )
    rows, single = problem.rows[shown], len(table.features) == 1
    return shown, Sample(
        target=table.target,
        y=problem.targets[shown, 0].tolist(),
        feature=table.features[0] if single else None,
        x=table.x[rows, 0].tolist() if single else [],
        trend=[] if problem.trend is None else problem.trend[rows].tolist(),
        first_test=first_test,
        steps_per_epoch=round(len(workload.x) / workload.batch_size),
    )
