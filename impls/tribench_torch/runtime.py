"""Device, threads and precision of this process, and what its compiler has done."""

import os
import re
import shutil
import sys
import sysconfig
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import torch
from torch import Tensor

from tribench.interface import Array, Process, Unavailable
from tribench.worker_log import LogReader

device = torch.device("cpu")
_compilations, _compilation_log, _break_log = 0, LogReader(), LogReader()


def gpu_name() -> str | None:
    return torch.cuda.get_device_name() if torch.cuda.is_available() else None


def start(process: Process) -> dict[str, str]:
    global device
    device = torch.device("cuda" if process.device == "gpu" else "cpu")
    torch.set_num_threads(process.threads)
    torch.set_default_dtype(getattr(torch, process.dtype))
    # cuDNN's LSTM has a switch of its own, on by default. The newer `fp32_precision` would leave
    # these two unset, and parts of the compiler would then raise on reading them.
    torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = process.tf32
    return {
        "threads": str(torch.get_num_threads()),
        "matmul.allow_tf32": str(torch.backends.cuda.matmul.allow_tf32),
        "cudnn.allow_tf32": str(torch.backends.cudnn.allow_tf32),
    }


def require_compiler() -> None:
    usual = {"win32": "cl", "darwin": "clang++"}.get(sys.platform, "g++")
    if not shutil.which(os.getenv("CXX", usual)):
        raise Unavailable("torch.compile needs a C++ compiler: install one, or set CXX")
    if not Path(sysconfig.get_path("include"), "Python.h").exists():
        raise Unavailable("torch.compile needs Python's C headers (python3-dev on Debian)")


@cache
def warm_compiler() -> None:
    require_compiler()
    torch.compile(lambda x: x.sin() + 1)(torch.ones(64, device=device))


def forget_compiled() -> None:
    """Otherwise a second shape would be compiled as dynamic, and a ninth not at all."""
    if compilations():
        torch.compiler.reset()


def compilations() -> int:
    global _compilations
    _compilations += _compilation_log.new_text().count("torchdynamo start tracing")
    return _compilations


def note_compilation() -> None:
    """For one that does not go through Dynamo, and so is not in the log."""
    global _compilations
    _compilations += 1


def graph_breaks() -> int:
    return len(set(re.findall(r"Graph break .*in user code at (.*)", _break_log.new_text())))


def wait(tensors: Sequence[Tensor]) -> None:
    if device.type == "cuda":
        torch.cuda.synchronize()


def device_of(tensor: Tensor) -> str:
    return "gpu" if tensor.is_cuda else tensor.device.type


def peak_gpu_bytes() -> int:
    return torch.cuda.max_memory_allocated()


def to_device(array: Array) -> Tensor:
    return torch.tensor(array, device=device)


def to_numpy(tensor: Tensor) -> Array:
    return tensor.numpy(force=True).copy()
