"""The one function behind pytest, the command line and the Python API."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

from tribench.errors import InputError
from tribench.harness.checking import check
from tribench.harness.progress import Progress
from tribench.harness.recorder import Recorder, log_beside, results_file
from tribench.harness.rounds import measure
from tribench.harness.session import Session
from tribench.harness.training import Fit, train
from tribench.options import Options
from tribench.outputs import writing
from tribench.planning.cells import Cell
from tribench.planning.memory import require_room
from tribench.results.records import Results
from tribench.workers.messages import CellFailure


@dataclass
class Outcome:
    results: Results
    log: Path
    fits: list[Fit] = field(default_factory=list)


def execute(options: Options, cells: list[Cell], show_progress: bool = True) -> Outcome:
    require_room(cells)
    with results_file(options, cells) as path, Progress(show_progress) as progress:
        session = Session(options, cells, progress, path)
        with _logging(session.recorder) as session.log:
            outcome = Outcome(session.recorder.results, Path(session.log.name))
            _look_before_starting(session)
            try:
                if options.command == "run":
                    measure(session)
                elif options.command == "check":
                    check(session)
                else:
                    outcome.fits = train(session)
            except KeyboardInterrupt:
                session.recorder.save_now()
                raise
            session.recorder.save_now(complete=True)
    return outcome


@contextmanager
def _logging(recorder: Recorder) -> Iterator[IO[bytes]]:
    """The log is kept beside a results file, and otherwise only where the user is pointed to it."""
    path, results = recorder.path, recorder.results
    with writing(path or Path("a temporary log")):
        if path:
            name = str(log_beside(path))
        else:
            descriptor, name = tempfile.mkstemp(prefix="tribench-", suffix=".log")
            os.close(descriptor)
        log = open(name, "ab", buffering=0)  # noqa: SIM115
    is_new = log.tell() == 0
    try:
        with log:
            yield log
    finally:
        is_wanted = path.exists() if path else results.complete and not results.all_agree
        if is_new and not is_wanted:
            with suppress(OSError):  # on Windows, a worker that is being killed may still hold it
                os.unlink(name)


def _look_before_starting(session: Session) -> None:
    """Only a worker knows its GPU and its versions, and either can be a reason to refuse."""
    options = session.options
    refusals: dict[str, None] = {}
    lacks_gpu = "gpu" in options.device
    for cell in {(cell.implementation, cell.process): cell for cell in session.cells}.values():
        if options.resume or (lacks_gpu and cell.process.device == "gpu"):
            with session.new_pool() as pool:
                try:
                    software = pool.worker(cell)[1]
                except CellFailure as failure:
                    refusals[failure.reason] = None
                    continue
            session.recorder.note_software(cell, software)
            lacks_gpu &= not software.gpu
    if lacks_gpu:
        raise InputError(f"--device gpu: {'; '.join(refusals)}")
