"""`check`: agreement alone."""

from tribench.harness.session import Session
from tribench.workers.pool import Pool


def check(session: Session) -> None:
    session.progress.expect(len(session.cells))
    with Pool(session.log, session.options.worker_timeout, cache=None) as pool:
        for cell in session.cells:
            if proven := session.prove(pool, cell):
                session.ledger.save()
                with session.blaming(cell):
                    proven.worker.call("release")
            session.progress.advance()
