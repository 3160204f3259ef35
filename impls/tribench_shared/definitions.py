"""The definitions of a task file. Those that a user's file leaves out come from a shipped file."""

import inspect
from collections.abc import Callable
from importlib import import_module
from importlib.util import find_spec
from types import FunctionType, ModuleType
from typing import Any, Protocol

from tribench.interface import Batches, Settings, Solve, Step, Workload


class TrainingFile(Protocol):
    """For mypy. Where the step is written out by hand, there is no `optimizer`."""

    @property
    def Model(self) -> Callable[[Workload], Any]: ...
    def loss(self, predictions: Any, targets: Any, /) -> Any: ...
    def train_step(self, model: Any, optimizer: Any, x: Any, y: Any, /) -> Any: ...
    def compiled(self, step: Step, model: Any, optimizer: Any, /) -> Step: ...
    def batches(self, workload: Workload, /) -> Batches: ...
    def fit(self, step: Step, batches: Batches, steps: int, /) -> list[Any]: ...
    def weights(self, model: Any, /) -> dict[str, Any]: ...


class SolvingFile(Protocol):
    METHODS: dict[str, Solve]

    def compiled(self, solve: Solve, /) -> Solve: ...


class Definitions:
    def __init__(self, file: ModuleType, package: str, shipped: list[str]) -> None:
        """A definition comes from the first of the `shipped` modules that has it."""
        self.file = file
        names = [f"{package}.{module}" for module in shipped]
        self.shipped = [import_module(name) for name in names if find_spec(name)]

    def function(self, name: str) -> Callable[..., Any]:
        own: Any = getattr(self.file, name, None)
        shipped = self._shipped(name)
        # A file that holds only a model may use such a name for something else.
        has_whole_loop = all(hasattr(self.file, each) for each in ("compiled", "batches", "fit"))
        return own if has_whole_loop or _can_stand_for(own, shipped) else shipped

    def is_changed(self, name: str) -> bool:
        """Whether its code differs from the shipped file's."""
        own, shipped = getattr(self.function(name), "__code__", None), self._shipped(name).__code__
        parts = ("co_code", "co_consts", "co_names")
        return any(getattr(own, part, None) != getattr(shipped, part) for part in parts)

    def lent(self) -> list[str]:
        """The names under which shipped code runs, since the file has none."""
        loop = ("compiled", "batches", "fit")
        lacking = [n for n in loop if self.function(n) is not getattr(self.file, n, None)]
        return lacking if hasattr(self.file, "train_step") else ["train_step", *lacking]

    def train_step(self) -> Step:
        if hasattr(self.file, "train_step"):
            return self.file.train_step
        usual = self.shipped[-1].train_step  # which must call this file's loss, not its own
        code = usual.__code__.replace()  # a copy, since torch.compile ties code to its globals
        return FunctionType(code, usual.__globals__ | {"loss": self.file.loss})

    def optimizer(self, model: Any, settings: Settings) -> Any:
        if hasattr(self.file, "optimizer"):
            return self.file.optimizer(model, settings)
        return settings["learning_rate"]

    def _shipped(self, name: str) -> Callable[..., Any]:
        return next(getattr(module, name) for module in self.shipped if hasattr(module, name))


def _can_stand_for(own: Any, shipped: Callable[..., Any]) -> bool:
    try:
        inspect.signature(own).bind(*inspect.signature(shipped).parameters)
    except TypeError:
        return False
    return True
