"""A transformer of one block in PyTorch: the original."""

import torch
from torch import Tensor, nn

from tribench.interface import Settings, Workload

FRAMEWORK = "torch"


class Block(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.norm1 = nn.LayerNorm(width)
        self.attention = nn.MultiheadAttention(width, heads, batch_first=True)
        self.norm2 = nn.LayerNorm(width)
        self.expand = nn.Linear(width, 2 * width)
        self.shrink = nn.Linear(2 * width, width)

    def forward(self, x: Tensor) -> Tensor:
        h = self.norm1(x)
        x = x + self.attention(h, h, h, need_weights=False)[0]
        return x + self.shrink(nn.functional.gelu(self.expand(self.norm2(x))))


class Model(nn.Module):
    def __init__(self, workload: Workload) -> None:
        super().__init__()
        symbols, length, width = (workload.settings[k] for k in ("symbols", "length", "width"))
        self.embed = nn.Embedding(symbols, width)
        self.positions = nn.Parameter(torch.randn(length, width))
        self.block = Block(width, workload.settings["heads"])
        self.head = nn.Linear(width, symbols)

    def forward(self, x: Tensor) -> Tensor:
        return self.head(self.block(self.embed(x) + self.positions))


def loss(predictions: Tensor, targets: Tensor) -> Tensor:
    return nn.functional.cross_entropy(predictions.flatten(0, 1), targets.flatten())


def optimizer(model: Model, settings: Settings) -> torch.optim.Optimizer:
    rate, decay = settings["learning_rate"], settings["weight_decay"]
    return torch.optim.AdamW(model.parameters(), lr=rate, weight_decay=decay)
