"""Starts the workers of a round, and their compilers, before any cell is built."""

from contextlib import suppress
from itertools import chain

from tribench.harness.session import Session
from tribench.planning.cells import Cell
from tribench.planning.limits import usable_cores
from tribench.results.summary import grouped
from tribench.workers.messages import CellFailure
from tribench.workers.pool import Pool, cache_name


def start_workers(session: Session, pool: Pool, cells: list[Cell]) -> None:
    """Side by side, one to a core. A compiler's start is timed, but it uses a single core."""

    def start(sharing_a_cache: list[Cell]) -> None:
        first = sharing_a_cache[0].process
        for cell in {c.mode: c for c in sharing_a_cache if c.process == first}.values():
            with suppress(CellFailure):  # each cell meets it again when it is checked
                session.start_compiler(pool, cell)

    # A user's file may well fail a check that needs no such worker.
    sure = (cell for cell in cells if cell in session.passed or not cell.implementation.user)
    by_framework = grouped(sure, lambda cell: cell.implementation.framework.name)
    ordered = chain.from_iterable(by_framework.values())  # PyTorch's take longest, and come first
    groups = grouped(ordered, lambda cell: cache_name(cell.implementation, cell.process))
    session.progress.show("starting the workers")
    pool.side_by_side(start, groups.values(), usable_cores())
