"""An LSTM that reads a window of a series and forecasts the next value."""

from functools import partial
from itertools import islice, pairwise, repeat
from typing import Any

import torch
from torch import Tensor, nn

from tribench import script
from tribench.interface import Batches, Loop, Settings, Step, Workload

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


class Model(nn.Module):
    def __init__(self, workload: Workload) -> None:
        super().__init__()
        hidden, layers, head = (workload.settings[key] for key in ("hidden", "layers", "head"))
        self.lstm = nn.LSTM(workload.features, hidden, layers, batch_first=True)
        # PyTorch has two biases where the others have one; left to train, it learns twice as fast.
        for i in range(layers):
            nn.init.zeros_(self.lstm.get_parameter(f"bias_hh_l{i}")).requires_grad_(False)
        widths = [hidden, head, workload.outputs] if head else [hidden, workload.outputs]
        self.dense = nn.ModuleList(nn.Linear(m, n) for m, n in pairwise(widths))

    def forward(self, x: Tensor) -> Tensor:
        x, _ = self.lstm(x)  # (batch, time, features)
        x = x[:, -1]
        *head, output = self.dense
        for layer in head:
            x = torch.relu(layer(x))
        return output(x)


def loss(predictions: Tensor, targets: Tensor) -> Tensor:
    return nn.functional.mse_loss(predictions, targets)


def optimizer(model: Model, settings: Settings) -> torch.optim.Optimizer:
    rate = settings["learning_rate"]
    return torch.optim.Adam(model.parameters(), lr=rate, betas=(0.9, 0.999), eps=1e-8)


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
    workload, mode = script.recipe("lstm", default_mode="eager")
    torch.backends.cudnn.allow_tf32 = False  # full float32 on a GPU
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
    for i in range(model.lstm.num_layers):
        # PyTorch stores a kernel as (outputs, inputs); the other two as (inputs, outputs).
        named[f"lstm{i}.kernel"] = model.lstm.get_parameter(f"weight_ih_l{i}").T
        named[f"lstm{i}.recurrent"] = model.lstm.get_parameter(f"weight_hh_l{i}").T
        named[f"lstm{i}.bias"] = model.lstm.get_parameter(f"bias_ih_l{i}")
    for i, layer in enumerate(model.dense):
        named[f"dense{i}.kernel"] = layer.weight.T
        named[f"dense{i}.bias"] = layer.bias
    return named


if __name__ == "__main__":
    main()
