"""Device, threads, precision and compiler of this process."""

import sysconfig
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from tribench.interface import Array, Process, Unavailable

# Inductor's patterns fold a sum into a matrix product. In 2.13 that drops the `alpha` of SGD's
# update, and it always regroups the exact sums of the careful solver.
OPTIONS: dict[str, Any] = {"pattern_matcher": False}
if torch.__version__ < "2.13":  # its planner loses its place inside a cond or a while_loop
    OPTIONS["allow_buffer_reuse"] = False
CPU_OPTIONS = OPTIONS | {
    "cpp_wrapper": True,  # no Python in the compiled code, loops included
    "cpp.min_chunk_size": 16_384,  # waking a second thread for less costs more than it saves
}

device = torch.device("cpu")


def gpu_name() -> str | None:
    return torch.cuda.get_device_name() if torch.cuda.is_available() else None


def start(process: Process) -> dict[str, str]:
    global device
    device = torch.device("cuda" if process.device == "gpu" else "cpu")
    torch.set_flush_denormal(True)  # as TensorFlow and JAX do; it must precede the first operation
    torch.set_num_threads(process.threads)
    torch.set_num_interop_threads(1)
    torch.set_default_dtype(getattr(torch, process.dtype))
    # cuDNN's LSTM has a switch of its own, on by default. The newer `fp32_precision` would leave
    # these two unset, and parts of the compiler would then raise on reading them.
    torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = process.tf32
    return {
        "threads": str(torch.get_num_threads()),
        "matmul.allow_tf32": str(torch.backends.cuda.matmul.allow_tf32),
        "cudnn.allow_tf32": str(torch.backends.cudnn.allow_tf32),
        "inductor": str(_options()),
        "torch.optim": "foreach" if device.type == "cuda" else "tensor by tensor",
    }


@contextmanager
def using_threads(count: int) -> Iterator[None]:
    allowed = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(allowed)


def compile_whole(function: Callable[..., Any]) -> Callable[..., Any]:
    """torch.compile, with a graph break as an error."""
    _require_toolchain()
    # Cells share their code objects, and past 8 variants of one Dynamo gives up.
    config: Any = torch._dynamo.config
    config.recompile_limit = config.accumulated_recompile_limit = 1_000_000
    return torch.compile(function, fullgraph=True, dynamic=False, options=_options())


@cache
def warm_compiler() -> None:
    compile_whole(lambda x: x.sin() + 1)(torch.ones(64, device=device))


def compilations() -> int:
    from torch._dynamo.utils import counters  # a second to import, so not for every process

    return counters["stats"]["unique_graphs"]


def wait(tensors: Sequence[Tensor]) -> None:
    if device.type == "cuda":
        torch.cuda.synchronize()


def device_of(tensor: Tensor) -> str:
    return "gpu" if tensor.is_cuda else tensor.device.type


def product(a: Tensor, b: Tensor) -> Tensor:
    if a.is_cpu and a.dtype == torch.float32 and torch.backends.mkldnn.is_available():
        return torch.ops.mkldnn._linear_pointwise(a, b.T, None, "none", [], "")  # oneDNN's
    return a @ b


def peak_gpu_bytes() -> int:
    return torch.cuda.max_memory_allocated()


def to_device(array: Array) -> Tensor:
    return torch.tensor(array, device=device)


def to_numpy(tensor: Tensor) -> Array:
    return tensor.numpy(force=True).copy()


def _options() -> dict[str, Any]:
    return CPU_OPTIONS if device.type == "cpu" else OPTIONS


def _require_toolchain() -> None:
    from torch._inductor.cpp_builder import get_cpp_compiler

    try:
        get_cpp_compiler()
    except RuntimeError as error:
        raise Unavailable("torch.compile needs a C++ compiler: install one, or set CXX") from error
    if not Path(sysconfig.get_path("include"), "Python.h").exists():
        raise Unavailable("torch.compile needs Python's C headers (python3-dev on Debian)")
