import torch
from torch import Tensor, nn

from tribench.interface import Settings, Workload

FRAMEWORK = "torch"


def Model(workload: Workload) -> nn.Module:
    return nn.Linear(30, 5)


def loss(predictions: Tensor, targets: Tensor) -> Tensor:
    return nn.functional.cross_entropy(predictions, targets)


def optimizer(model: nn.Module, settings: Settings) -> torch.optim.Optimizer:
    return torch.optim.SGD(model.parameters(), settings["learning_rate"])
