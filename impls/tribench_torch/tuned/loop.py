"""The fused loop in PyTorch."""

import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from tribench.interface import Array
from tribench_shared.tuned import refusals
from tribench_shared.tuned.loop import Compiled, FusedLoop
from tribench_shared.tuned.snapshot import Library, Snapshot
from tribench_torch.runtime import require_compiler, to_numpy
from tribench_torch.tuned import repeating
from tribench_torch.tuned.kernels import Kernels
from tribench_torch.tuned.tracing import trace

STATEFUL = (nn.Module, torch.optim.Optimizer, torch.optim.lr_scheduler.LRScheduler)


class TorchLoop(FusedLoop):
    library = Library(
        packages=("torch",),
        searched=lambda value: isinstance(value, STATEFUL),
        is_tensor=torch.is_tensor,
        describe=lambda tensor: None if nn.parameter.is_lazy(tensor) else _described(tensor),
    )
    version = f"torch {torch.__version__}"
    most_steps = repeating.MOST_STEPS

    def to_device(self, data: Any) -> Tensor:
        """A copy, since the compiled code takes it for constant."""
        return torch.as_tensor(data).detach().to(next(self.model.parameters()).device, copy=True)

    def read(self, tensor: Tensor) -> Array:
        return to_numpy(torch.empty(0) if nn.parameter.is_lazy(tensor) else tensor)

    def write(self, tensor: Tensor, values: Array) -> None:
        if values.size:  # a lazy layer keeps the weights that it has made
            tensor.detach().copy_(torch.tensor(values))

    def plain_step(self, number: int) -> Array:
        x, y = _batch(torch.tensor(number, device=self.data[0].device), *self.data)
        loss = self.step(self.model, self.optimizer, x, y)
        return to_numpy(loss) if torch.is_tensor(loss) else np.array(None)

    def has_leftovers(self) -> bool:
        return any(tensor.is_leaf and tensor.grad is not None for tensor in self.snapshot.tensors)

    def first_step(self) -> Array:
        loss = super().first_step()
        if self.compiled:  # so that the next call finds none
            _clear_gradients(self.snapshot)
        return loss

    def kernels_in(self, model: nn.Module) -> AbstractContextManager[None]:
        return self._choose_kernels(model).in_use()

    def prepare_state(self) -> None:
        """Changes where some tensors are kept, and none of their values."""
        for layer in self.model.modules():
            for weight in layer.parameters() if isinstance(layer, nn.RNNBase) else ():
                if weight.untyped_storage().nbytes() > weight.nbytes:
                    weight.data = weight.data.clone()  # cuDNN packs all the weights into one block
        for group in getattr(self.optimizer, "param_groups", []):
            if "capturable" not in group:
                continue
            for weight in group["params"]:  # Adam counts its steps on the CPU, in float32
                group["capturable"] |= weight.is_cuda
                state = self.optimizer.state.get(weight, {})
                dtype = torch.promote_types(weight.dtype, torch.float32)
                state |= {k: v.to(weight.device, dtype) for k, v in state.items() if _is_count(v)}

    @contextmanager
    def undoing(self, snapshot: Snapshot) -> Iterator[list[Array]]:
        """Also the random numbers that were drawn. The traced step begins with no gradients."""
        device = self.data[0].device
        with torch.random.fork_rng([device] if device.type == "cuda" else []):
            _clear_gradients(snapshot)
            with super().undoing(snapshot) as values:
                yield values
            _clear_gradients(snapshot)

    def compile(self) -> Compiled:
        require_compiler()
        kernels, data = self._choose_kernels(self.model), list(self.data)
        if kernels.features_first and len(data) == 2 and data[0].ndim == 2:
            data[0] = data[0].T.contiguous().T
        number = torch.zeros((), dtype=torch.int64, device=data[0].device)
        like_loss = torch.tensor(self.first_loss, device=number.device)

        def step(number: Tensor, *data: Tensor) -> Tensor:
            for group in getattr(self.optimizer, "param_groups", []):
                group.update(capturable=True, foreach=False, fused=False)  # as simple operations
            x, y = _batch(number, *data)
            if len(data) == 3:
                number += 1
            with kernels.in_use():
                return self.step(self.model, self.optimizer, x, y)

        pure = trace(step, [number, *data], self.snapshot, self.moved)
        if number.is_cuda:
            self.kernels_used["CUDA graph"] = None
            if not all(tensor.is_cuda for tensor in pure.state):
                raise refusals.because("it changes a tensor that is not on the GPU")
        repeat = repeating.repeater(pure, like_loss, kernels.steps_per_call)
        if kernels.one_thread:
            self.kernels_used["one thread"] = None

        def run(first: int, steps: int) -> Array:
            number.fill_(first)
            threads = 1 if kernels.one_thread else torch.get_num_threads()
            with _threads(threads), _flushing_denormals():
                return to_numpy(repeat(steps))

        return run

    def _choose_kernels(self, model: nn.Module) -> Kernels:
        first = torch.tensor(0, device=self.data[0].device)
        return Kernels(model, *_batch(first, *self.data), self.kernels_used)


def _batch(number: Tensor, x: Tensor, y: Tensor, *batches: Tensor) -> tuple[Tensor, Tensor]:
    if not batches:
        return x, y
    rows = batches[0].index_select(0, (number % len(batches[0])).view(1))[0]
    return x[rows], y[rows]


def _described(tensor: Tensor) -> tuple[object, ...]:
    hooks = (tensor._backward_hooks or (), tensor._post_accumulate_grad_hooks or ())
    return tensor.data_ptr(), tensor.requires_grad, *map(tuple, hooks)


def _is_count(value: Any) -> bool:
    return torch.is_tensor(value) and value.ndim == 0 and value.is_floating_point()


def _clear_gradients(snapshot: Snapshot) -> None:
    for tensor in snapshot.tensors:
        tensor.grad = None


@contextmanager
def _threads(count: int) -> Iterator[None]:
    allowed = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(allowed)


@contextmanager
def _flushing_denormals() -> Iterator[None]:
    """As XLA does. Arithmetic on such tiny numbers, which Adam's moments reach, is slow."""
    was_flushing = sys.float_info.min / 2 == 0
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(was_flushing)
