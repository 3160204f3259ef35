"""A layer of one's own, and gradient descent written out by hand."""

from functools import partial
from itertools import islice, repeat
from typing import Any

import torch
from torch import Tensor, nn

from tribench import script
from tribench.interface import Batches, Loop, Step, Workload

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


class Model(nn.Module):
    def __init__(self, workload: Workload) -> None:
        super().__init__()
        self.w = nn.Parameter(torch.zeros(workload.features, workload.outputs))

    def forward(self, x: Tensor) -> Tensor:
        return x @ self.w


def loss(predictions: Tensor, targets: Tensor) -> Tensor:
    return torch.mean((predictions - targets) ** 2)


def train_step(model: Any, learning_rate: float, x: Tensor, y: Tensor) -> Tensor:
    model.w.grad = None  # backward() adds to the gradient that is there
    value = loss(model(x), y)
    value.backward()
    gradient = model.w.grad
    with torch.no_grad():  # or autograd would record the update too
        model.w.sub_(learning_rate * gradient)
    return value.detach()


def compiled(step: Step, model: Model, learning_rate: float) -> Step:
    return partial(torch.compile(step), model, learning_rate)


def batches(workload: Workload) -> Batches:
    x, y = torch.tensor(workload.x, device=DEVICE), torch.tensor(workload.y, device=DEVICE)
    if workload.batches is None:
        return repeat((x, y))
    return ((x[rows], y[rows]) for rows in workload.schedule())


def fit(step: Step, batches: Batches, steps: int) -> list[Tensor]:
    losses = []
    for x, y in islice(batches, steps):
        losses.append(step(x, y))
    return losses


def main() -> None:
    workload, mode = script.recipe("linear-layer", default_mode="eager")
    model = Model(workload).to(DEVICE)
    for name, weight in weights(model).items():
        weight.data.copy_(torch.tensor(workload.weights[name]))
    rate = workload.settings["learning_rate"]
    train: Loop
    if mode == "eager":
        train = partial(fit, partial(train_step, model, rate), batches(workload))
    elif mode == "compiled":
        train = partial(fit, compiled(train_step, model, rate), batches(workload))
    else:
        from tribench_torch.tuned import fuse

        train = fuse(model, rate, train_step, workload.x, workload.y, workload.batches)
    script.print_losses(train, workload.steps)


def weights(model: Model) -> dict[str, Tensor]:
    """By the names that the recipe and the check use."""
    return {"w": model.w}


if __name__ == "__main__":
    main()
