import torch
from torch import Tensor, nn

from tribench.interface import Settings, Workload

FRAMEWORK = "torch"


def Model(workload: Workload) -> nn.Module:
    return nn.Sequential(nn.Linear(48, 20), nn.RMSNorm(20, 1e-6), nn.SiLU(), nn.Linear(20, 48))


def loss(predictions: Tensor, targets: Tensor) -> Tensor:
    return nn.functional.mse_loss(predictions, targets)


def optimizer(model: nn.Module, settings: Settings) -> torch.optim.Optimizer:
    return torch.optim.Adagrad(
        model.parameters(), settings["learning_rate"], initial_accumulator_value=0.1
    )
