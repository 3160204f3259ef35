"""Draws a stack from the seed. A row is a picture or tokens at first, and then (time, width)."""

import random
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

SYMBOLS = 11
KINDS = [
    *("dense", "conv1d", "layer norm", "RMS norm", "group norm", "batch norm"),
    *("LSTM", "GRU", "attention", "gain", "dropout"),
]


@dataclass
class Drawn:
    kind: str
    inputs: int
    outputs: int
    activation: str
    groups: int  # or heads
    stride: int
    bias: bool
    is_residual: bool


@dataclass
class Stack:
    row_shape: tuple[int, ...]
    layers: list[Drawn]
    classifies: bool
    optimizer: str


def draw(settings: Mapping[str, Any]) -> Stack:
    rng = random.Random(settings["seed"])
    first = rng.choice(["embedding", "conv2d", "dense"])
    shapes = {"embedding": (7,), "conv2d": (5, 4, 4), "dense": (7, 4)}
    layers: list[Drawn] = []
    width = 4
    for kind in [first, *rng.sample(KINDS, settings["depth"])]:
        is_free = kind in ("embedding", "dense", "conv1d", "conv2d", "LSTM", "GRU")
        outputs = rng.choice([4, 8, 12]) if is_free else width
        stride = rng.choice([1, 2]) if kind.startswith("conv") else 1
        is_residual = bool(layers) and (outputs, stride) == (width, 1) and rng.random() < 0.5
        options = rng.choice(["none", "relu", "tanh", "gelu"]), rng.choice([1, 2, 4]), stride
        layers.append(Drawn(kind, width, outputs, *options, rng.random() < 0.7, is_residual))
        width = outputs
    return Stack(shapes[first], layers, rng.random() < 0.5, rng.choice(["SGD", "Adam", "AdamW"]))
