"""PyTorch's side of `tribench_shared.own_model.access.Access`."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from tribench.interface import Array, Step, Unusable, Workload
from tribench_shared.own_model.access import OnDropout, Replacement
from tribench_torch import runtime

FORWARD = "forward"
DROPOUTS: dict[str, tuple[str, Callable[[int], int]]] = {
    # The kind; and from an input's number of axes, how many of the first have draws of their own.
    "dropout": ("plain", lambda axes: axes),
    "dropout1d": ("plain", lambda axes: axes - 1),
    "dropout2d": ("plain", lambda axes: 2),
    "dropout3d": ("plain", lambda axes: max(axes - 3, 1)),
    "alpha_dropout": ("alpha", lambda axes: axes),
    "feature_alpha_dropout": ("alpha", lambda axes: 2),
}
total = torch.sum


def build(make: Callable[[Workload], Any], workload: Workload) -> nn.Module:
    torch.manual_seed(workload.settings["seed"])
    model = make(workload)
    if not isinstance(model, nn.Module):
        raise Unusable("`Model` must give a torch.nn.Module")
    model.to(runtime.device, getattr(torch, workload.dtype)).train()
    if workload.widened:
        Tensor.float = Tensor.double  # type: ignore[method-assign]  # for `x.float()` in a model
        for layer in model.modules():
            if isinstance(layer, nn.RMSNorm) and layer.eps is None:  # it would follow the dtype
                layer.eps = torch.finfo(torch.float32).eps
    if any(map(nn.parameter.is_lazy, model.parameters())):
        call(model, runtime.to_device(workload.batch(0)[0]), training=False)
    return model


def variables(model: nn.Module) -> dict[str, Tensor]:
    buffers = model.named_buffers()
    statistics = {name: b for name, b in buffers if name.endswith(("running_mean", "running_var"))}
    return dict(model.named_parameters()) | statistics


def trains(variable: Tensor) -> bool:
    return variable.requires_grad


def value(variable: Tensor) -> Tensor:
    return variable


def assign(variable: Tensor, values: Array) -> None:
    variable.detach().copy_(torch.tensor(values))


def call(model: nn.Module, x: Tensor, training: bool) -> Tensor:
    if training:
        return model(x)
    try:
        return model.eval()(x)
    finally:
        model.train()


def constant(tensor: Tensor) -> Tensor:
    return tensor.detach().clone()


def differentiate(
    model: nn.Module, work: Callable[[Any], tuple[Any, Any]]
) -> tuple[Any, Any, list[Any]]:
    loss, rest = work(model)
    every = list(variables(model).values())
    trained = list(filter(trains, every)) if loss.requires_grad else []
    found = torch.autograd.grad(loss, trained, materialize_grads=True) if trained else ()
    gradients = dict(zip(map(id, trained), found, strict=True))
    return loss, rest, [gradients.get(id(v), torch.zeros_like(v)).to_dense() for v in every]


def slope(function: Callable[[Tensor], Tensor], tensor: Tensor) -> Tensor:
    tensor = tensor.clone().requires_grad_()
    return torch.autograd.grad(function(tensor), tensor)[0]


def tracing_state() -> None:
    return None


def opened(layer: nn.Module) -> AbstractContextManager[Callable[[Any], Any]]:
    return nullcontext(lambda output: output)


def is_training(layer: nn.Module, options: dict[str, Any]) -> bool:
    return layer.training


def no_dropout(model: nn.Module, on_dropout: OnDropout) -> list[Replacement]:
    attention = functional.scaled_dot_product_attention

    def stand_in(kind: str, drawn: Callable[[int], int]) -> Callable[..., Tensor]:
        def dropout(
            input: Tensor, p: float = 0.5, training: bool = kind == "plain", inplace: bool = False
        ) -> Tensor:
            shared = tuple(range(drawn(input.ndim), input.ndim))
            factor = on_dropout(p, input, kind, shared) if training and p else 1
            return input if factor == 1 else input.mul_(factor) if inplace else input * factor

        return dropout

    def attend(
        query: Any,
        key: Any,
        value: Any,
        attn_mask: Any = None,
        dropout_p: float = 0,
        *more: Any,
        **options: Any,
    ) -> Tensor:
        if dropout_p:
            on_dropout(dropout_p, None)
        return attention(query, key, value, attn_mask, 0.0, *more, **options)

    with_own = (m for m in model.modules() if isinstance(m, nn.RNNBase | nn.MultiheadAttention))
    return [
        *((functional, name, stand_in(*how)) for name, how in DROPOUTS.items()),
        (functional, "scaled_dot_product_attention", attend),
        *((layer, "dropout", 0.0) for layer in with_own),
    ]


def quickened(step: Step, model: nn.Module, optimizer: Any) -> Step:
    return partial(step, model, optimizer)
