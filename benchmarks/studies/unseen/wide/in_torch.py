import torch
from torch import Tensor, nn

from tribench.interface import Settings, Workload

FRAMEWORK = "torch"


def Model(workload: Workload) -> nn.Module:
    return nn.Sequential(
        nn.Linear(64, 256, bias=False),
        nn.BatchNorm1d(256),
        nn.ReLU(),
        nn.Linear(256, 256),
        nn.ReLU(),
        nn.Linear(256, 10),
    )


def loss(predictions: Tensor, targets: Tensor) -> Tensor:
    return nn.functional.cross_entropy(predictions, targets)


def optimizer(model: nn.Module, settings: Settings) -> torch.optim.Optimizer:
    return torch.optim.SGD(model.parameters(), settings["learning_rate"], momentum=0.9)
