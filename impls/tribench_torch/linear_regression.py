"""Linear regression: the stock dense layer, trained by the stock SGD."""

from functools import partial
from itertools import islice, repeat

import torch
from torch import Tensor, nn

from tribench import script
from tribench.interface import Batches, Loop, Settings, Step, Workload

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


class Model(nn.Module):
    def __init__(self, workload: Workload) -> None:
        super().__init__()
        self.dense = nn.Linear(workload.features, workload.outputs)

    def forward(self, x: Tensor) -> Tensor:
        return self.dense(x)


def loss(predictions: Tensor, targets: Tensor) -> Tensor:
    return nn.functional.mse_loss(predictions, targets)


def optimizer(model: Model, settings: Settings) -> torch.optim.Optimizer:
    return torch.optim.SGD(model.parameters(), lr=settings["learning_rate"])


def train_step(model: Model, optimizer: torch.optim.Optimizer, x: Tensor, y: Tensor) -> Tensor:
    optimizer.zero_grad()  # backward() adds to the gradients that are there
    value = loss(model(x), y)
    value.backward()
    optimizer.step()
    return value.detach()


def compiled(step: Step, model: Model, optimizer: torch.optim.Optimizer) -> Step:
    return partial(torch.compile(step), model, optimizer)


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
    workload, mode = script.recipe("linear-regression", default_mode="eager")
    model = Model(workload).to(DEVICE)
    for name, weight in weights(model).items():
        weight.data.copy_(torch.tensor(workload.weights[name]))
    opt = optimizer(model, workload.settings)
    train: Loop
    if mode == "eager":
        train = partial(fit, partial(train_step, model, opt), batches(workload))
    elif mode == "compiled":
        train = partial(fit, compiled(train_step, model, opt), batches(workload))
    else:
        from tribench_torch.tuned import fuse

        train = fuse(model, opt, train_step, workload.x, workload.y, workload.batches)
    script.print_losses(train, workload.steps)


def weights(model: Model) -> dict[str, Tensor]:
    """By the names that the recipe and the check use."""
    # PyTorch stores a kernel as (outputs, inputs); the other two as (inputs, outputs).
    return {"kernel": model.dense.weight.T, "bias": model.dense.bias}


if __name__ == "__main__":
    main()
