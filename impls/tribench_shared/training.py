"""Runs a trained task's file as its own `main` does, for the harness."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import partial
from importlib import import_module
from itertools import count, islice
from types import ModuleType
from typing import Any

import numpy as np

from tribench.interface import Array, Batches, Loop, Runtime, Step, Unusable, Weights, Workload
from tribench.terms import STOCK, Mode
from tribench_shared.definitions import Definitions


class FileTrainer(ABC):
    package: str
    runtime: Runtime
    may_always_compile: str | None = None

    def __init__(self, file: ModuleType, workload: Workload, mode: Mode) -> None:
        self.file, self.workload, self.mode = file, workload, mode
        self.model = self.make_model()
        try:
            own = self.weights()
        except Exception:  # layers may make their weights at their first call
            self.predictions(workload.batch(0)[0])
            own = self.weights()
        # The harness explains any weight that is missing or has another shape.
        shapes = {name: weight.shape for name, weight in own.items()}
        self.load({name: w for name, w in workload.weights.items() if shapes.get(name) == w.shape})

        definitions = Definitions(file, self.package, self.shipped_files())
        self.optimizer = optimizer = definitions.optimizer(self.model, workload.settings)
        self.changed = [name for name in ("compiled", "fit") if definitions.is_changed(name)]
        self.lent, self.definitions = definitions.lent(), definitions
        if workload.widened:
            self.widen_optimizer()
        step = definitions.train_step()
        self.train: Loop
        self.last_losses: Any = []
        if mode == "fused":
            data = (workload.x, workload.y, workload.batches)
            self.fused = import_module(f"{self.package}.tuned").fuse(
                self.model, optimizer, step, *data
            )
            self.train = self.fused
            return
        if mode == "compiled":
            step = definitions.function("compiled")(step, self.model, optimizer)
        else:
            step = partial(step, self.model, optimizer)
        self.step = step
        self.feed(workload)

    def shipped_files(self) -> list[str]:
        return [self.workload.module, "linear_regression"]

    @abstractmethod
    def make_model(self) -> Any: ...

    @abstractmethod
    def parameters(self) -> list[Any]:
        """The framework's own tensors, as they are now."""

    @abstractmethod
    def weights(self) -> Weights:
        """Those that the file names, and any others that train."""

    @abstractmethod
    def load(self, weights: Weights) -> None: ...

    @abstractmethod
    def predictions(self, x: Array) -> Array: ...

    @property
    def kernel(self) -> str:
        return self.fused.kernel if self.mode == "fused" else STOCK

    def timed_kernels(self, model: Any) -> AbstractContextManager[object]:
        """While this is entered, the model computes with the kernels that are timed."""
        return self.fused.timed_kernels(model) if self.mode == "fused" else nullcontext()

    def feed(self, workload: Workload) -> None:
        fit = self.definitions.function("fit")
        if workload.widened and getattr(self.file, "EXERCISE", False):  # so it is never timed
            fit = partial(_fit_that_must_stop, fit)
        self.train = partial(fit, self.step, self._batches(workload))

    def advance(self, steps: int) -> None:
        with self.advising():
            self.last_losses = self.train(steps)

    @contextmanager
    def advising(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            vars(error)["advice"] = self.advice()
            raise

    def advice(self) -> str | None:
        """The likely cause, if the step raises."""
        if self.optimizer is None:
            return "`optimizer` must return the optimiser"
        return None

    def widen_optimizer(self) -> None:  # noqa: B027
        """Have its constants kept in float64."""

    def tensors(self) -> list[Any]:
        return self.parameters()

    def losses(self) -> Array:
        if isinstance(self.last_losses, np.ndarray):
            return self.last_losses
        return np.array([self._as_numpy(loss) for loss in self.last_losses])

    def _as_numpy(self, loss: Any) -> Any:
        if isinstance(loss, float | np.floating):  # a step may give a plain number
            return np.array(loss, self.workload.dtype)
        if loss is None:
            raise TypeError("train_step must return the loss")
        return self.runtime.to_numpy(loss)

    def _batches(self, workload: Workload) -> Batches:
        to_device = self.runtime.to_device
        if workload.batches is None or not hasattr(self.file, "take_batch"):
            return iter(self.definitions.function("batches")(workload))
        data = [to_device(array) for array in (workload.x, workload.y, workload.batches)]
        return (self.file.take_batch(*data, to_device(np.array(step))) for step in count())


def _fit_that_must_stop(fit: Callable[..., Any], step: Step, batches: Batches, steps: int) -> Any:
    """A student's `for x, y in batches` would otherwise run until the worker counts as hung."""

    def limited() -> Batches:
        yield from islice(batches, 2 * steps + 20)
        raise Unusable("`fit` does not stop: the batches never end, so take only `steps` of them")

    return fit(step, limited(), steps)
