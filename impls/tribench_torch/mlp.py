"""A multilayer perceptron: dense layers with an activation between them."""

from functools import partial
from itertools import islice, pairwise, repeat
from typing import Any

import torch
from torch import Tensor, nn

from tribench import script
from tribench.interface import Batches, Loop, Settings, Step, Workload

ACTIVATIONS = {"sigmoid": torch.sigmoid, "tanh": torch.tanh, "relu": torch.relu}
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


class Model(nn.Module):
    def __init__(self, workload: Workload) -> None:
        super().__init__()
        widths = [workload.features, *workload.settings["hidden"], workload.outputs]
        self.dense = nn.ModuleList(nn.Linear(m, n) for m, n in pairwise(widths))
        self.activation = ACTIVATIONS[workload.settings["activation"]]

    def forward(self, x: Tensor) -> Tensor:
        *hidden, output = self.dense
        for layer in hidden:
            x = self.activation(layer(x))
        return output(x)


def loss(predictions: Tensor, targets: Tensor) -> Tensor:
    return nn.functional.mse_loss(predictions, targets)


def optimizer(model: Model, settings: Settings) -> torch.optim.Optimizer:
    rate = settings["learning_rate"]
    if settings["optimizer"] == "adam":
        return torch.optim.Adam(model.parameters(), lr=rate, betas=(0.9, 0.999), eps=1e-8)
    return torch.optim.SGD(model.parameters(), lr=rate, momentum=settings["momentum"])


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
    workload, mode = script.recipe("mlp", default_mode="eager")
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


def weights(model: Any) -> dict[str, Tensor]:
    """By the names that the recipe and the check use."""
    named = {}
    for i, layer in enumerate(model.dense):
        # PyTorch stores a kernel as (outputs, inputs); the other two as (inputs, outputs).
        named[f"dense{i}.kernel"] = layer.weight.T
        named[f"dense{i}.bias"] = layer.bias
    return named


if __name__ == "__main__":
    main()
