"""The one function behind pytest, the command line and the Python API."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

from tribench.errors import InputError
from tribench.harness.checking import check
from tribench.harness.ledger import Ledger, log_beside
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
        with _logging(session.ledger) as session.log:
            outcome = Outcome(session.ledger.results, Path(session.log.name))
            _look_before_starting(session)
            if options.command == "run":
                measure(session)
            elif options.command == "check":
                check(session)
            else:
                outcome.fits = train(session)
            session.ledger.save(complete=True)
    return outcome


@contextmanager
def _logging(ledger: Ledger) -> Iterator[IO[bytes]]:
    """Without a results file, the log is kept only where the user will be pointed to it."""
    if ledger.path:
        name = str(log_beside(ledger.path))
    else:
        descriptor, name = tempfile.mkstemp(prefix="tribench-", suffix=".log")
        os.close(descriptor)
    try:
        with open(name, "ab", buffering=0) as log:
            yield log
    finally:
        if not ledger.path and (ledger.results.ok or not ledger.results.complete):
            Path(name).unlink(missing_ok=True)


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
