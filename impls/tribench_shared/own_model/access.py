"""What each framework must provide for that."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass, field
from typing import Any, Protocol
from unittest import mock

from tribench.differences import brief
from tribench.interface import Array, Step, Workload
from tribench.own_models import Layer

Positions = Callable[[Any], Array | None]  # of a variable; None for None
Replacement = tuple[Any, str, Any]  # an object, one of its attributes, and a value for it


class OnDropout(Protocol):
    def __call__(
        self, rate: float, tensor: Any, kind: str = "plain", shared: tuple[int, ...] = ()
    ) -> float:
        """Gets the input, if that is known, and the axes along which one draw is shared.

        Gives the factor that stands in for the dropout.
        """


@dataclass
class Part:
    """One of the framework's stock layers. PyTorch's LSTM may hold several of our layers."""

    instance: Any
    stock_class: type
    layers: list[Layer]
    is_compared: bool = True  # its input and output mean what they do in the other frameworks
    channels_first: bool = False
    time_first: bool = False
    dropout_between: float = 0.0  # its layers
    output: int = 0  # which of its results, where it also gives a state
    dropouts: dict[str, float] = field(default_factory=dict)  # the rate of each kind within it


class Access(Protocol):
    """What a framework's `own_model.access` module provides."""

    FORWARD: str  # the name of the method in which a layer computes

    def build(self, make: Callable[[Workload], Any], workload: Workload) -> Any:
        """A model with all its weights made, ready to train."""

    def variables(self, model: Any) -> dict[str, Any]:
        """By name: the weights, and the running statistics."""

    def trains(self, variable: Any) -> bool: ...

    def value(self, variable: Any) -> Any:
        """As a tensor. What is no variable is given back as it is."""

    def assign(self, variable: Any, values: Array) -> None: ...

    def call(self, model: Any, x: Any, training: bool) -> Any: ...

    def constant(self, tensor: Any) -> Any:
        """A copy through which no gradient flows."""

    def total(self, tensor: Any) -> Any: ...

    def differentiate(
        self, model: Any, work: Callable[[Any], tuple[Any, Any]]
    ) -> tuple[Any, Any, list[Any]]:
        """`work` takes the model and gives a loss and anything else. This adds the gradients."""

    def slope(self, function: Callable[[Any], Any], tensor: Any) -> Any:
        """The gradient of a function of one tensor."""

    def tracing_state(self) -> object:
        """It changes inside a scan or the like, whose values cannot be taken out."""

    def opened(self, layer: Any) -> AbstractContextManager[Callable[[Any], Any]]:
        """The layer leaves out what other frameworks do after it. Gives a function for that."""

    def is_training(self, layer: Any, options: dict[str, Any]) -> bool:
        """Whether the dropout within a layer acts, in a call with these keyword arguments."""

    def no_dropout(self, model: Any, on_dropout: OnDropout) -> list[Replacement]: ...

    def quickened(self, step: Step, model: Any, optimizer: Any) -> Step:
        """The step with its first two arguments, in whatever way takes many steps soonest."""


@contextmanager
def replaced(replacements: list[Replacement]) -> Iterator[None]:
    with ExitStack() as patches:
        for replacement in replacements:
            patches.enter_context(mock.patch.object(*replacement))
        yield


def present(tensors: dict[str, Array | None]) -> dict[str, Array]:
    return {role: positions for role, positions in tensors.items() if positions is not None}


def for_each_axis(option: Any, axes: int) -> tuple[Any, ...]:
    return tuple(option) if isinstance(option, tuple | list) else (option or 1,) * axes


def name_of(function: Any) -> str:
    return getattr(function, "__name__", type(function).__name__)


def decay_in_words(decay: float | None, is_decoupled: bool) -> str:
    return f"{brief(float(decay))} ({'decoupled' if is_decoupled else 'as L2'})" if decay else "0"
