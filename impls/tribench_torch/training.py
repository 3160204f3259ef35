"""Runs a trained task's file for the harness, and reads its weights and gradients."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import Tensor, nn

from tribench.interface import Array, Weights
from tribench_shared.training import FileTrainer
from tribench_torch import runtime
from tribench_torch.runtime import to_device, to_numpy


class Trainer(FileTrainer):
    package, runtime = "tribench_torch", runtime
    model: nn.Module

    def make_model(self) -> nn.Module:
        if self.mode != "eager":
            runtime.require_compiler()
        model = self.file.Model(self.workload).to(runtime.device)
        return model.double() if self.workload.widened else model

    def parameters(self) -> list[Tensor]:
        return list(self.model.parameters())

    def weights(self) -> Weights:
        named = dict(self.file.weights(self.model))
        listed = {view.data_ptr() for view in named.values()}
        for name, parameter in self.model.named_parameters():
            if parameter.requires_grad and parameter.data_ptr() not in listed:
                named[name] = parameter
        return {name: to_numpy(view) for name, view in named.items()}

    @torch.no_grad()
    def load(self, weights: Weights) -> None:
        named = self.file.weights(self.model)
        for name, values in weights.items():
            named[name].copy_(torch.tensor(values))

    @torch.no_grad()
    def predictions(self, x: Array) -> Array:
        return to_numpy(self.model(to_device(x)))

    def gradients(self, x: Array, y: Array) -> tuple[Array, Weights | None]:
        parameters = self.parameters()
        with _requiring_gradients(parameters), self.timed_kernels(self.model):
            loss = self.file.loss(self.model(to_device(x)), to_device(y))
            if not loss.requires_grad or loss.numel() != 1:
                return to_numpy(loss), None
            gradients = torch.autograd.grad(loss, parameters, materialize_grads=True)
        # With the gradients in place of the weights, `weights` gives them in the right layout.
        with _holding(parameters, gradients):
            named = self.file.weights(self.model)
            return to_numpy(loss), {name: to_numpy(view) for name, view in named.items()}


@contextmanager
def _requiring_gradients(parameters: list[Tensor]) -> Iterator[None]:
    """A step that works its gradient out by hand may have switched autograd off."""
    frozen = [parameter.requires_grad_() for parameter in parameters if not parameter.requires_grad]
    try:
        yield
    finally:
        for parameter in frozen:
            parameter.requires_grad_(False)


@contextmanager
def _holding(parameters: list[Tensor], values: tuple[Tensor, ...]) -> Iterator[None]:
    own = [parameter.data for parameter in parameters]
    for parameter, value in zip(parameters, values, strict=True):
        parameter.data = value.contiguous()
    try:
        yield
    finally:
        for parameter, value in zip(parameters, own, strict=True):
            parameter.data = value
