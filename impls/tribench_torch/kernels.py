"""Chooses what the compiled modes run in place of a stock layer, over the same parameters."""

from collections.abc import Callable
from typing import Any

import torch
from torch import nn
from torch.overrides import TorchFunctionMode

from tribench.interface import Workload
from tribench_torch import lstm_kernel, runtime


class Kernels(TorchFunctionMode):
    """While it is entered, calls to some of torch's functions go to replacements."""

    def __init__(self, name: str, replacements: dict[Any, Callable[..., Any]]) -> None:
        super().__init__()
        self.name, self.replacements = name, replacements

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        return self.replacements.get(func, func)(*args, **(kwargs or {}))


def choose(model: nn.Module, workload: Workload, mode: str) -> Kernels:
    if not any(isinstance(layer, nn.LSTM) for layer in model.modules()):
        return Kernels("stock", {})
    if mode == "eager":
        on_cpu = "oneDNN LSTM" if workload.dtype == "float32" else "stock"
        return Kernels("cuDNN LSTM" if runtime.device.type == "cuda" else on_cpu, {})
    form = "unrolled" if workload.x.shape[1] <= lstm_kernel.UNROLL else "scanned"
    return Kernels(f"{form} cell", {torch.lstm: lstm_kernel.lstm})
