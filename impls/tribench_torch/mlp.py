"""A multilayer perceptron: dense layers with an activation between them."""

from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn

from tribench.interface import Settings, Workload

ACTIVATIONS = {"sigmoid": torch.sigmoid, "tanh": torch.tanh, "relu": torch.relu}


class Model(nn.Module):
    def __init__(self, workload: Workload) -> None:
        super().__init__()
        widths = [workload.features, *workload.settings["hidden"], workload.outputs]
        self.dense = nn.ModuleList(nn.Linear(m, n) for m, n in pairwise(widths))
        self.activation = ACTIVATIONS[workload.settings["activation"]]

    def forward(self, x: Tensor) -> Tensor:
        *hidden, output = self.dense
        for layer in hidden:
            x = self.activation(layer(x))
        return output(x)


def weights(model: Any) -> dict[str, Tensor]:
    named = {}
    for i, layer in enumerate(model.dense):
        # PyTorch stores a kernel as (outputs, inputs); the other two as (inputs, outputs).
        named[f"dense{i}.kernel"] = layer.weight.T
        named[f"dense{i}.bias"] = layer.bias
    return named


def loss(predictions: Tensor, targets: Tensor) -> Tensor:
    return nn.functional.mse_loss(predictions, targets)


def optimizer(model: Model, settings: Settings) -> torch.optim.Optimizer:
    rate = settings["learning_rate"]
    if settings["optimizer"] == "adam":
        return torch.optim.Adam(model.parameters(), lr=rate, betas=(0.9, 0.999), eps=1e-8)
    return torch.optim.SGD(model.parameters(), lr=rate, momentum=settings["momentum"])
