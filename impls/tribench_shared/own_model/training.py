"""Trains a user's own model with the shipped loop. Its weights travel as one vector."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cached_property
from types import ModuleType
from typing import Any

import numpy as np

from tribench.interface import Array, Unusable, Weights, Workload
from tribench.own_models import ALL
from tribench.terms import Mode
from tribench_shared.own_model.access import (
    Access,
    OnDropout,
    Part,
    Positions,
    Replacement,
    replaced,
)
from tribench_shared.training import FileTrainer

DEFINITIONS = ("Model", "loss", "optimizer", "train_step", "compiled", "weights")


class OwnModelTrainer(FileTrainer):
    access: Access
    find_parts: Callable[[Any, Positions], Iterator[Part]]
    optimizer_settings: Callable[[Any, Any], dict[str, Any]]  # from the model and its optimiser

    def __init__(self, file: ModuleType, workload: Workload, mode: Mode) -> None:
        own = ModuleType(file.__name__)  # a user's `fit` or `batches` is meant for something else
        vars(own).update({name: getattr(file, name) for name in DEFINITIONS if hasattr(file, name)})
        self.on_dropout: OnDropout | None = None
        super().__init__(own, workload, mode)
        self.lent = []
        if isinstance(self.optimizer, tuple | list | dict) and not hasattr(file, "train_step"):
            raise Unusable(
                f"`optimizer` gives a {type(self.optimizer).__name__}, so the file needs a "
                "`train_step(model, optimizer, x, y)` that uses its parts"
            )

    def shipped_files(self) -> list[str]:
        return ["linear_regression"]

    def make_model(self) -> Any:
        model = self.access.build(self.file.Model, self.workload)
        self.variables = self.access.variables(model)
        sizes = [int(np.prod(variable.shape)) for variable in self.variables.values()]
        self.ends = np.cumsum(sizes, dtype=int)
        return model

    def parameters(self) -> list[Any]:
        return list(map(self.access.value, self.variables.values()))

    def weights(self) -> Weights:
        return {ALL: self.joined(self.parameters())}

    def named_weights(self) -> Weights:
        return self.split(self.weights()[ALL])

    def load(self, weights: Weights) -> None:
        for name, values in self.split(weights[ALL]).items() if weights else ():
            self.access.assign(self.variables[name], values)

    def joined(self, tensors: list[Any]) -> Array:
        return np.concatenate(
            [np.empty(0, "f4"), *(self.runtime.to_numpy(t).ravel() for t in tensors)]
        )

    def split(self, vector: Array) -> Weights:
        pieces = zip(self.variables.items(), np.split(vector, self.ends[:-1]), strict=True)
        return {name: piece.reshape(tuple(variable.shape)) for (name, variable), piece in pieces}

    def predictions(self, x: Array) -> Array:
        return self.runtime.to_numpy(self.access.call(self.model, self.runtime.to_device(x), False))

    def advance(self, steps: int) -> None:
        with self.dropout_as_asked():
            super().advance(steps)

    def dropout_as_asked(self) -> AbstractContextManager[None]:
        return nullcontext() if self.workload.dropout else replaced(self._no_dropout)

    @contextmanager
    def noting_dropout(self, on_dropout: OnDropout) -> Iterator[None]:
        self.on_dropout = on_dropout
        try:
            with self.dropout_as_asked():
                yield
        finally:
            self.on_dropout = None

    @cached_property
    def _no_dropout(self) -> list[Replacement]:
        """Made once: torch.compile would compile again for every new function."""

        def on_dropout(
            rate: float, tensor: Any, kind: str = "plain", shared: tuple[int, ...] = ()
        ) -> float:
            return 1.0 if self.on_dropout is None else self.on_dropout(rate, tensor, kind, shared)

        return self.access.no_dropout(self.model, on_dropout)
