import torch
from torch import Tensor, nn

from tribench.interface import Settings, Workload

FRAMEWORK = "torch"


class Model(nn.Module):
    def __init__(self, workload: Workload) -> None:
        super().__init__()
        self.gru = nn.GRU(3, 24, batch_first=True)
        self.head = nn.Linear(24, 1)

    def forward(self, x: Tensor) -> Tensor:
        return self.head(self.gru(x)[0][:, -1])


def loss(predictions: Tensor, targets: Tensor) -> Tensor:
    return nn.functional.mse_loss(predictions, targets)


def optimizer(model: nn.Module, settings: Settings) -> torch.optim.Optimizer:
    return torch.optim.Adam(model.parameters(), settings["learning_rate"])
