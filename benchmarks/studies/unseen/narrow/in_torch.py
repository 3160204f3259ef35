import torch
from torch import Tensor, nn

from tribench.interface import Settings, Workload

FRAMEWORK = "torch"


def Model(workload: Workload) -> nn.Module:
    return nn.Sequential(
        nn.Linear(6, 12),
        nn.LayerNorm(12),
        nn.Tanh(),
        nn.Linear(12, 12),
        nn.Tanh(),
        nn.Linear(12, 1),
    )


def loss(predictions: Tensor, targets: Tensor) -> Tensor:
    return nn.functional.mse_loss(predictions, targets)


def optimizer(model: nn.Module, settings: Settings) -> torch.optim.Optimizer:
    return torch.optim.Adam(model.parameters(), settings["learning_rate"])
