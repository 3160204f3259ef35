"""A layer of one's own, and gradient descent written out by hand."""

import torch
from torch import Tensor, nn

from tribench.interface import Workload


class Model(nn.Module):
    def __init__(self, workload: Workload) -> None:
        super().__init__()
        self.w = nn.Parameter(torch.zeros(workload.features, workload.outputs))

    def forward(self, x: Tensor) -> Tensor:
        return x @ self.w


def weights(model: Model) -> dict[str, Tensor]:
    return {"w": model.w}


def loss(predictions: Tensor, targets: Tensor) -> Tensor:
    return torch.mean((predictions - targets) ** 2)


def train_step(model: Model, learning_rate: float, x: Tensor, y: Tensor) -> Tensor:
    value = loss(model(x), y)
    (gradient,) = torch.autograd.grad(value, model.w)
    with torch.no_grad():  # or autograd would record the update too
        model.w.sub_(learning_rate * gradient)
    return value
