"""When a tuned kernel pays. The frameworks share these rules, so that none is tuned further."""

from collections.abc import Iterable, Sequence

NARROW = 16  # features: fewer than this leave a vector register, and a BLAS, mostly idle
MANY_ROWS = 256
SHORT = 4  # time steps


def is_narrow(weight_shapes: Iterable[Sequence[int]], batch_rows: int) -> bool:
    """Narrow layers over many rows."""
    widest = max((size for shape in weight_shapes for size in shape), default=0)
    return widest <= NARROW and batch_rows >= MANY_ROWS


def is_short(window: int) -> bool:
    """Short enough to unroll. A longer one would take longer to compile with every time step."""
    return window <= SHORT
