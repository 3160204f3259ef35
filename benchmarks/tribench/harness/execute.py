"""The one function behind pytest, the command line and the Python API."""

import os
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from tribench.errors import InputError
from tribench.harness.checking import check
from tribench.harness.ledger import log_beside
from tribench.harness.measuring import measure
from tribench.harness.progress import Progress
from tribench.harness.session import Session
from tribench.harness.training import Fit, train
from tribench.options import Options
from tribench.planning.cells import Cell
from tribench.planning.memory import require_room
from tribench.results.records import Results
from tribench.workers.messages import CellFailure
from tribench.workers.pool import Pool


@dataclass
class Outcome:
    results: Results
    log: Path
    fits: list[Fit] = field(default_factory=list)


def execute(options: Options, cells: list[Cell], show_progress: bool = True) -> Outcome:
    require_room(cells)
    with Progress(show_progress) as progress:
        session = Session(options, cells, progress)
        outcome = Outcome(session.ledger.results, _log_path(session.ledger.path))
        with open(str(outcome.log), "ab", buffering=0) as session.log:
            _look_before_starting(session)
            if options.command == "run":
                measure(session)
            elif options.command == "check":
                check(session)
            else:
                outcome.fits = train(session)
    session.ledger.save(complete=True)
    return outcome


def _log_path(results: Path | None) -> Path:
    if results:
        return log_beside(results)
    descriptor, name = tempfile.mkstemp(prefix="tribench-", suffix=".log")
    os.close(descriptor)
    return Path(name)


def _look_before_starting(session: Session) -> None:
    """Only a worker knows its GPU and its versions, and either can be a reason to refuse."""
    options = session.options
    refusals: dict[str, None] = {}
    for cell in {(cell.entrant, cell.process): cell for cell in session.cells}.values():
        wanted_gpu = cell.process.device == "gpu" and "gpu" in options.device
        if wanted_gpu or options.resume:
            with Pool(session.log, options.worker_timeout, cache=None) as pool:
                try:
                    session.ledger.note_software(cell, pool.worker(cell)[1])
                except CellFailure as failure:
                    refusals[failure.reason] = None
    software = session.ledger.results.environment.software.values()
    if "gpu" in options.device and not any(each.gpu for each in software):
        raise InputError(f"--device gpu: {'; '.join(refusals)}")
