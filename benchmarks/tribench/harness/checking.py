"""`check`: agreement alone."""

from tribench.harness.session import Session
from tribench.results.summary import grouped
from tribench.workers.pool import worker_key


def check(session: Session) -> None:
    session.progress.expect(len(session.cells))
    by_worker = grouped(session.cells, lambda cell: worker_key(cell.implementation, cell.process))
    for cells in by_worker.values():
        with session.new_pool() as pool:  # one worker at a time
            for cell in cells:
                session.check(pool, cell)
                session.recorder.save()
                pool.release_cells()
                session.progress.advance()
