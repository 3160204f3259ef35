"""NumPy has no device, no compiler and nothing to wait for."""

from collections.abc import Sequence

from tribench.interface import Array, Process, Unavailable


def gpu_name() -> str | None:
    return None


def start(process: Process) -> dict[str, str]:
    return {}


def warm_compiler() -> None:
    raise Unavailable("NumPy has no compiler")


def forget_compiled() -> None:
    pass


def compilations() -> int:
    return 0


def graph_breaks() -> int:
    return 0


def wait(tensors: Sequence[Array]) -> None:
    pass


def device_of(tensor: Array) -> str:
    return "cpu"


def to_device(array: Array) -> Array:
    return array


def to_numpy(tensor: Array) -> Array:
    return tensor


def peak_gpu_bytes() -> int:
    raise Unavailable("NumPy has no GPU")
