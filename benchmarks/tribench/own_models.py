"""What a worker and the harness say to each other about a user's own model. Needs only NumPy.

All of a model's variables are laid end to end in one vector. A tensor is described by its
*positions*: an array of the tensor's shape that says where in that vector each element is. So
any layout of any framework can be turned into any other by indexing.
"""

from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from tribench.interface import Array

ALL = "all"  # the one name in the `Weights` of such a model, for the whole vector

LayerKind = Literal[
    "dense",
    "convolution",
    "embedding",
    "layer norm",
    "RMS norm",
    "group norm",
    "batch norm",
    "LSTM",
    "GRU",
    "attention",
]
# What a layer computes with, in effect, where it lacks one of these tensors.
WHEN_ABSENT = {"scale": 1.0, "bias": 0.0, "second bias": 0.0} | {
    f"{part} bias": 0.0 for part in ("query", "key", "value", "output")
}
STATISTICS = ("running mean", "running variance")


@dataclass(eq=False)
class Layer:
    """In one layout for every framework: a kernel has its inputs first and its outputs last."""

    name: str
    kind: LayerKind
    tensors: dict[str, Array]  # their positions, by role: "kernel", "bias" and so on
    options: dict[str, Any] = field(default_factory=dict)
    calls: int = 0  # in one pass; 0 where that depends on the framework, as for a recurrent cell

    @property
    def shapes(self) -> tuple[tuple[int, ...], ...]:
        """Those that two layers must share in order to be paired."""
        needed = [each.shape for role, each in self.tensors.items() if role not in WHEN_ABSENT]
        return tuple(dict.fromkeys(needed or [each.shape for each in self.tensors.values()]))


@dataclass
class Outline:
    layers: list[Layer]  # in the order in which they are first called
    bare: dict[str, Array]  # the positions of the tensors outside those layers
    named: dict[str, Array]  # of those that the file's `weights` gives
    variables: dict[str, Array]  # of each variable, in the framework's own layout
    first: Array  # the vector, as the model's own initialisers made it
    trains: Array  # for each position
    optimizer: dict[str, Any]  # those of its settings that can be read


class Point(NamedTuple):
    """In the forward pass."""

    layer: str
    call: int  # of that layer, from 0
    side: Literal["input", "output"]


@dataclass
class Dropout:
    rate: float
    after: str | None  # the layer that was called last
    kind: str
    is_within: bool = False  # that layer, as attention's own is
    shape: tuple[int, ...] = ()  # of its input
    fingerprint: float | None = None  # of its input: the same in any layout, or past a ReLU


@dataclass
class Pass:
    """One batch through the model. Values have their rows first and their channels last."""

    calls: list[tuple[str, int]]  # each layer and its call, in order
    values: dict[Point, Array]  # as the model computed them, before any were replaced
    dropouts: list[Dropout]  # that would have acted
    predictions: Array
    loss: float
    gradients: Array  # a vector like the weights; empty in evaluation mode
    statistics: dict[tuple[str, str], Array]  # how far each moved, by its layer and role


@dataclass
class RealSteps:
    """A file's first two steps, each from the same weights."""

    losses: list[float]
    moves: Array  # in the first, at the positions that were asked for
    dropouts: list[Dropout]  # that would have acted in the second


@dataclass
class Trial:
    """Steps in which the optimiser gets these gradients, whatever the model's own would be."""

    positions: Array  # all other weights and gradients are zero
    weights: Array  # they are set to these again at the start of each window
    gradients: Array  # two rows, which the steps take in turn
    scales: list[float]  # of the gradients, in the first steps
    ends: list[int]  # each window of steps ends before one of these
    seconds: float  # after which no further window is begun


@dataclass
class Moves:
    """What a trial did."""

    by_window: Array  # a row for each window that there was time for, a column for each position
    loss: float  # that the step gave, with all weights zero and so without any penalty
    has_penalty: bool  # the step's loss depends on the weights themselves
