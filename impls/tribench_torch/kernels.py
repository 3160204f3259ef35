"""Chooses what runs in place of a stock layer: the same parameters, the same result."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from tribench.interface import Workload
from tribench.shapes import is_narrow, is_short
from tribench_torch import lstm_kernel, runtime

TINY = 4096  # values in a batch, where a turn of the loop costs as much as the arithmetic
SMALL = 300_000  # weights times rows, below which a second thread costs more than it saves

Replacements = dict[Any, Callable[..., Any]]


@dataclass(eq=False)
class Kernels(TorchFunctionMode):
    """While it is entered, calls to some of torch's functions go to replacements."""

    name: str = "stock"
    functions: Replacements = field(default_factory=dict)
    operations: Replacements = field(default_factory=dict)  # beneath autograd: backward too
    threads: int = field(default_factory=torch.get_num_threads)
    unroll: int = 1  # steps in one turn of the fused loop

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        return self.functions.get(func, func)(*args, **(kwargs or {}))


def linear_on_columns(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """Works on (features, rows), so that a narrow layer vectorises along the rows."""
    if x.ndim != 2 or bias is None:
        return nn.functional.linear(x, weight, bias)
    return (weight @ x.T + bias[:, None]).T


def on_columns(activation: Callable[[Tensor], Tensor]) -> Callable[[Tensor], Tensor]:
    return lambda x: activation(x.t()).t() if x.ndim == 2 else activation(x)


ON_COLUMNS: Replacements = {
    nn.functional.linear: linear_on_columns,
    **{f: on_columns(f) for f in (torch.sigmoid, torch.tanh, torch.relu)},
}


def choose(model: nn.Module, workload: Workload, mode: str) -> Kernels:
    on_cpu = runtime.device.type == "cpu"
    has_lstm = any(isinstance(layer, nn.LSTM) for layer in model.modules())
    stock = "stock"
    if has_lstm and not (on_cpu and workload.dtype == "float64"):
        stock = "oneDNN LSTM" if on_cpu else "cuDNN LSTM"
    if mode == "eager":
        return Kernels(stock)

    kernels = Kernels()
    if on_cpu:
        from tribench_torch.products import REPLACEMENTS  # imports the compiler, which takes time

        kernels.name, kernels.operations = "tuned products", REPLACEMENTS
    if has_lstm:
        kernels.name = "unrolled cell" if is_short(workload.x.shape[1]) else stock
        kernels.functions = {torch.lstm: lstm_kernel.lstm, torch.zeros: lstm_kernel.marked_zeros}
    elif on_cpu and is_narrow(workload):
        kernels.name = "features first"
        kernels.functions = ON_COLUMNS
    elif len(workload.weights) <= 2 and workload.batch(0)[0].size * workload.outputs <= TINY:
        kernels.unroll = 4
    weights = sum(weight.size for weight in workload.weights.values())
    if on_cpu and has_lstm and weights * workload.batch_size < SMALL:
        kernels.name, kernels.threads = f"{kernels.name}, one thread", 1
    return kernels
