"""Chooses what runs in place of a stock layer: the same parameters, the same result."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode

from tribench_shared.tuned.shapes import is_narrow, is_short
from tribench_torch.tuned import lstm_kernel
from tribench_torch.tuned.products import PRODUCTS

TINY = 4096  # values in a batch, where a compiled call costs as much as the arithmetic
SMALL = 300_000  # weights times rows, below which a second thread costs more than it saves
ACTIVATIONS = (
    *(torch.sigmoid, torch.tanh, torch.relu),
    *(Tensor.sigmoid, Tensor.tanh, Tensor.relu),
    *(nn.functional.sigmoid, nn.functional.tanh, nn.functional.relu),
)


class Kernels:
    """The choices for one model, given a batch of its data."""

    def __init__(self, model: nn.Module, x: Tensor, y: Tensor, used: dict[str, None]) -> None:
        """The name of each kernel goes into `used` when it runs."""
        self.used, self.on_cpu = used, x.is_cpu
        weights = [parameter for parameter in model.parameters() if parameter.requires_grad]
        has_lstm = any(isinstance(layer, nn.LSTM) for layer in model.modules())
        narrow = is_narrow((weight.shape for weight in weights), len(x))
        self.features_first = self.on_cpu and narrow and not has_lstm

        # Small LSTMs run on one thread. Tiny linear models take four steps in each compiled call.
        work = sum(weight.numel() for weight in weights) * len(x)
        self.one_thread = self.on_cpu and has_lstm and work < SMALL
        tiny = self.on_cpu and len(weights) <= 2 and x.numel() * y[0].numel() <= TINY
        self.steps_per_call = 4 if tiny and not (has_lstm or self.features_first) else 1

        self.functions: dict[Any, Callable[..., Any]] = {}
        if has_lstm:
            self.functions = {torch.lstm: self._lstm, torch.zeros: lstm_kernel.marked_zeros}
        elif self.features_first:
            self.functions = {f: partial(_activation_on_columns, f) for f in ACTIVATIONS}
            self.functions[nn.functional.linear] = self._linear_on_columns

    @contextmanager
    def in_use(self) -> Iterator[None]:
        with _Functions(self.functions), _Products(self.used) if self.on_cpu else nullcontext():
            yield

    def _linear_on_columns(self, input: Tensor, weight: Tensor, bias: Any = None) -> Tensor:
        """Works on (features, rows), so that a narrow layer vectorises along the rows."""
        if input.ndim != 2 or weight.ndim != 2 or bias is None or bias.ndim != 1:
            return nn.functional.linear(input, weight, bias)
        self.used["features first"] = None
        return (weight @ input.T + bias[:, None]).T

    def _lstm(self, *arguments: Any) -> Any:
        if not lstm_kernel.implements(*arguments):
            # The stock layer, by way of operations that the compiler can take.
            without_cudnn = torch.backends.cudnn.flags(enabled=False)
            with torch.backends.mkldnn.flags(enabled=False, allow_tf32=None), without_cudnn:
                return torch.lstm(*arguments)
        x, first_state, parameters, *_, batch_first = arguments
        if is_short(x.shape[int(batch_first)]):
            self.used["unrolled LSTM"] = None
        else:
            self.used["PyTorch's LSTM as one operation"] = None
        return lstm_kernel.lstm(x, first_state, parameters, batch_first)


def _activation_on_columns(activation: Callable[..., Tensor], *x: Tensor, **options: Any) -> Tensor:
    """The same values; but these transposes cancel those of the layers on either side."""
    if len(x) != 1 or x[0].ndim != 2 or options not in ({}, {"inplace": False}):
        return activation(*x, **options)
    return activation(x[0].t()).t()


class _Functions(TorchFunctionMode):
    """Replaces the functions that layers call."""

    def __init__(self, functions: dict[Any, Callable[..., Any]]) -> None:
        super().__init__()
        self.functions = functions

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        return self.functions.get(func, func)(*args, **(kwargs or {}))


class _Products(TorchDispatchMode):
    """Replaces matrix products beneath autograd, and so in the backward pass too."""

    def __init__(self, used: dict[str, None]) -> None:
        super().__init__()
        self.used = used

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = PRODUCTS[func](*args, **kwargs or {}) if func in PRODUCTS else NotImplemented
        if result is NotImplemented:
            return func(*args, **kwargs or {})
        self.used["tuned products"] = None
        return result
