from typing import Any

import torch
from drawing import SYMBOLS, Drawn, draw
from torch import Tensor, nn
from torch.nn import functional

from tribench.interface import Settings, Workload

FRAMEWORK = "torch"


def make(d: Drawn) -> Any:
    convolution: Any = (d.inputs, d.outputs, 3, d.stride, 1, 1, d.groups, d.bias)
    makers: dict[str, Any] = {
        "embedding": lambda: nn.Embedding(SYMBOLS, d.outputs),
        "dense": lambda: nn.Linear(d.inputs, d.outputs, d.bias),
        "conv1d": lambda: nn.Conv1d(*convolution),
        "conv2d": lambda: nn.Conv2d(*convolution),
        "layer norm": lambda: nn.LayerNorm(d.inputs, bias=d.bias),
        "RMS norm": lambda: nn.RMSNorm(d.inputs, eps=1e-6),
        "group norm": lambda: nn.GroupNorm(d.groups, d.inputs),
        "batch norm": lambda: nn.BatchNorm1d(d.inputs),
        "LSTM": lambda: nn.LSTM(d.inputs, d.outputs),
        "GRU": lambda: nn.GRU(d.inputs, d.outputs, batch_first=True),
        "attention": lambda: nn.MultiheadAttention(d.inputs, d.groups, bias=d.bias),
        "gain": lambda: nn.ParameterList([torch.ones(d.inputs)]),
        "dropout": lambda: nn.Dropout(0.1),
    }
    layer = makers[d.kind]()
    if d.kind == "LSTM":
        layer.bias_hh_l0.requires_grad_(False)
    return layer


def apply(d: Drawn, layer: Any, x: Tensor) -> Tensor:
    if d.kind in ("conv1d", "conv2d", "group norm", "batch norm"):
        return layer(x.movedim(-1, 1)).movedim(1, -1).flatten(1, -2)
    if d.kind in ("LSTM", "attention"):  # time first
        return layer(*[x.transpose(0, 1)] * (1 if d.kind == "LSTM" else 3))[0].transpose(0, 1)
    return x * layer[0] if d.kind == "gain" else layer(x)[0] if d.kind == "GRU" else layer(x)


class Model(nn.Module):
    def __init__(self, workload: Workload) -> None:
        super().__init__()
        self.stack = draw(workload.settings)
        self.head = nn.Linear(self.stack.layers[-1].outputs, 3)
        self.backwards = nn.ModuleList(map(make, reversed(self.stack.layers)))

    def forward(self, x: Tensor) -> Tensor:
        for d, layer in zip(self.stack.layers, reversed(self.backwards), strict=True):
            h = getattr(functional, d.activation, torch.clone)(apply(d, layer, x))
            x = x + h if d.is_residual else h
        return self.head(x.mean(1))


def loss(predictions: Tensor, targets: Tensor) -> Tensor:
    if targets.is_floating_point():
        return functional.mse_loss(predictions, targets)
    return functional.cross_entropy(predictions, targets)


def optimizer(model: Model, settings: Settings) -> torch.optim.Optimizer:
    if (name := draw(settings).optimizer) == "SGD":
        return torch.optim.SGD(model.parameters(), 0.01, momentum=0.9, nesterov=True)
    return getattr(torch.optim, name)(model.parameters(), 0.01)
