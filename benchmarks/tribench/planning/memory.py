"""Refuses what cannot fit in memory, from shapes alone."""

from collections import Counter
from decimal import Decimal

from tribench.errors import InputError
from tribench.planning.cells import Cell
from tribench.planning.limits import usable_bytes
from tribench.planning.specs import Spec


def require_room(cells: list[Cell]) -> None:
    needed, available = bytes_needed(cells), usable_bytes()
    if needed > available:
        counts = Counter(cell.spec for cell in cells)
        largest = max(counts, key=lambda spec: _in_use(spec, counts[spec]))
        what = largest.name if len(counts) == 1 else f"this selection (largest: {largest.name})"
        raise InputError(
            f"{what} needs about {Decimal(needed) / 2**30:,.1f} GiB of memory, and "
            f"{available / 2**30:.1f} GiB is available; choose smaller settings or fewer cells"
        )


def bytes_needed(cells: list[Cell]) -> int:
    """Every workload and its reference are kept for the whole run; one at a time is in use."""
    counts = Counter(cell.spec for cell in cells)
    return sum(map(_kept, counts)) + max(_in_use(spec, count) for spec, count in counts.items())


def _kept(spec: Spec) -> int:
    cost = spec.cost
    reference = 8 * cost.parameters * spec.checked_steps
    return 20 * cost.rows * cost.values_per_row + reference + _schedule(spec)


def _in_use(spec: Spec, cells: int) -> int:
    cost, width = spec.cost, 4 if spec.dtype == "float32" else 8
    in_each_cell = width * (cost.rows * cost.values_per_row + 8 * cost.parameters) + _schedule(spec)
    checking = 4 * width * cost.parameters * spec.checked_steps
    return cells * in_each_cell + checking + 32 * spec.batch_rows * cost.activations_per_row


def _schedule(spec: Spec) -> int:
    return 4 * spec.scheduled_steps * spec.batch_rows if spec.batch_rows < spec.cost.rows else 0
