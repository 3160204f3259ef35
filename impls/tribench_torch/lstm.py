"""An LSTM that reads a window of a series and forecasts the next value."""

from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn

from tribench.interface import Settings, Workload


class Model(nn.Module):
    def __init__(self, workload: Workload) -> None:
        super().__init__()
        hidden, layers, head = (workload.settings[key] for key in ("hidden", "layers", "head"))
        self.lstm = nn.LSTM(workload.features, hidden, layers, batch_first=True)
        # PyTorch has two biases where the others have one; left to train, it learns twice as fast.
        for i in range(layers):
            nn.init.zeros_(self.lstm.get_parameter(f"bias_hh_l{i}")).requires_grad_(False)
        widths = [hidden, head, workload.outputs] if head else [hidden, workload.outputs]
        self.dense = nn.ModuleList(nn.Linear(m, n) for m, n in pairwise(widths))

    def forward(self, x: Tensor) -> Tensor:
        x, _ = self.lstm(x)  # (batch, time, features)
        x = x[:, -1]
        *head, output = self.dense
        for layer in head:
            x = torch.relu(layer(x))
        return output(x)


def weights(model: Any) -> dict[str, Tensor]:
    named = {}
    for i in range(model.lstm.num_layers):
        # PyTorch stores a kernel as (outputs, inputs); the other two as (inputs, outputs).
        named[f"lstm{i}.kernel"] = model.lstm.get_parameter(f"weight_ih_l{i}").T
        named[f"lstm{i}.recurrent"] = model.lstm.get_parameter(f"weight_hh_l{i}").T
        named[f"lstm{i}.bias"] = model.lstm.get_parameter(f"bias_ih_l{i}")
    for i, layer in enumerate(model.dense):
        named[f"dense{i}.kernel"] = layer.weight.T
        named[f"dense{i}.bias"] = layer.bias
    return named


def loss(predictions: Tensor, targets: Tensor) -> Tensor:
    return nn.functional.mse_loss(predictions, targets)


def optimizer(model: Model, settings: Settings) -> torch.optim.Optimizer:
    rate = settings["learning_rate"]
    return torch.optim.Adam(model.parameters(), lr=rate, betas=(0.9, 0.999), eps=1e-8)
