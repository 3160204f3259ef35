"""What the harness and a worker say to each other."""

from dataclasses import dataclass, field
from typing import Any

from tribench.interface import Array, Weights
from tribench.terms import Verdict

LIFELINE = "TRIBENCH_LIFELINE"  # the variable that holds a pipe's descriptor; see serve.py


class CellFailure(Exception):
    """Ends one cell. An exception's own text may hold folders and names, so it is kept apart."""

    def __init__(
        self, verdict: Verdict, reason: str, details: str = "", full_error: str = ""
    ) -> None:
        super().__init__(verdict, reason, details, full_error)
        self.verdict, self.reason = verdict, reason
        self.details, self.full_error = details, full_error


class Abandoned(Exception):
    """The run is being stopped. A thread that was waiting for a worker ends, and notes nothing."""


@dataclass
class Request:
    cell: int | None  # the number of a hosted cell, or None for the host itself
    method: str
    arguments: tuple[Any, ...]


@dataclass
class Reply:
    result: Any  # or a CellFailure
    printed: str  # by a user's file


@dataclass(frozen=True)
class UserFile:
    path: str
    source: str
    neighbours: tuple[str, ...]  # the names of the modules beside it that it imports


@dataclass
class Started:
    versions: dict[str, str]
    flags: dict[str, str]
    gpu: str | None
    import_seconds: float


@dataclass
class Description:
    """Of a cell that has taken its first steps."""

    kernel: str
    graph_breaks: int
    build_seconds: float
    first_call_seconds: float
    steps_per_call: int  # a sample takes a multiple of this
    changed: list[str] = field(default_factory=list)  # see TrainingRunner
    lent: list[str] = field(default_factory=list)


@dataclass
class Progress:
    """What one call of a cell's loop gave."""

    losses: Array  # empty where nothing trains
    weights: Weights  # after it


@dataclass
class Diagnosis:
    """The uncompiled model, at given weights, on one step's batch."""

    predictions: Array
    loss: Array
    gradients: Weights | None  # None where the model cannot be differentiated
