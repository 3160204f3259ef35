import torch
from torch import nn

from tribench_torch.tuned import Refused, fuse  # noqa: F401


def build(kind):
    torch.manual_seed(0)
    if kind == "narrow":
        model = nn.Sequential(nn.Linear(4, 8), nn.ReLU(), nn.Linear(8, 1))
    elif kind == "stateful":
        model = nn.Sequential(nn.Linear(4, 32), nn.BatchNorm1d(32), nn.Dropout(), nn.Linear(32, 1))
    else:
        model = UnusualLSTM()
    return model, torch.optim.Adam(model.parameters(), lr=0.01)


class UnusualLSTM(nn.Module):
    def __init__(self):
        super().__init__()
        self.lstm = nn.LSTM(2, 1, batch_first=True, bias=False)

    def forward(self, x):
        return self.lstm(x.view(-1, 2, 2))[0][:, -1]


def step(model, optimizer, x, y):
    optimizer.zero_grad()
    loss = nn.functional.mse_loss(model(torch.as_tensor(x)), torch.as_tensor(y))
    loss.backward()
    optimizer.step()
    return loss.detach()


def weights(model):
    return [tensor.numpy().copy() for tensor in model.state_dict().values()]


def layers(model):
    return [(type(layer), set(vars(layer))) for layer in model.modules()]


def stop_learning(optimizer):
    optimizer.param_groups[0]["lr"] = 0.0
