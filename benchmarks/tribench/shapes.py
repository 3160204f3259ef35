"""When a tuned kernel pays. The frameworks share these rules, so that none is tuned further."""

from tribench.interface import Workload

NARROW = 16  # features: fewer than this leave a vector register, and a BLAS, mostly idle
MANY_ROWS = 256
SHORT = 4  # time steps


def is_narrow(workload: Workload) -> bool:
    """Narrow layers over many rows."""
    widest = max(max(weight.shape) for weight in workload.weights.values())
    return widest <= NARROW and workload.batch_size >= MANY_ROWS


def is_short(window: int) -> bool:
    """Short enough to unroll. A longer one would take longer to compile with every time step."""
    return window <= SHORT


def peer_steps(workload: Workload) -> int:
    """The steps that a peer takes in one call: it is checked and timed in multiples of this."""
    work = workload.batch(0)[0].size * sum(weight.size for weight in workload.weights.values())
    return 1 if workload.closed_form else 100 if work < 10**8 else 10
