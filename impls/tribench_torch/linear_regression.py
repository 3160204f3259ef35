"""Linear regression: the stock dense layer, trained by the stock SGD."""

import torch
from torch import Tensor, nn

from tribench.interface import Settings, Workload


class Model(nn.Module):
    def __init__(self, workload: Workload) -> None:
        super().__init__()
        self.dense = nn.Linear(workload.features, workload.outputs)

    def forward(self, x: Tensor) -> Tensor:
        return self.dense(x)


def weights(model: Model) -> dict[str, Tensor]:
    # PyTorch stores a kernel as (outputs, inputs); the other two as (inputs, outputs).
    return {"kernel": model.dense.weight.T, "bias": model.dense.bias}


def loss(predictions: Tensor, targets: Tensor) -> Tensor:
    return nn.functional.mse_loss(predictions, targets)


def optimizer(model: Model, settings: Settings) -> torch.optim.Optimizer:
    return torch.optim.SGD(model.parameters(), lr=settings["learning_rate"])
