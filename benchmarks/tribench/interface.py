"""All that an implementation and the harness know of each other. Needs only NumPy."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from numpy.typing import NDArray

Array = NDArray[Any]
Weights = dict[str, Array]  # in the reference's layout: a kernel is (inputs, outputs)
Settings = Mapping[str, Any]


@dataclass(frozen=True)
class Workload:
    """Everything that decides a result, drawn once in NumPy and given to every framework."""

    task: str
    settings: Settings
    x: Array
    y: Array  # (rows, outputs), like the predictions
    weights: Weights = field(default_factory=dict)  # the first ones; none for a closed form
    batches: Array | None = None  # (steps, batch size) row numbers; None for full batches
    steps: int = 1  # in the whole recipe

    @property
    def module(self) -> str:
        """The name of the task's file in every framework's package."""
        return self.task.replace("-", "_")

    @property
    def dtype(self) -> str:
        return self.x.dtype.name

    @property
    def features(self) -> int:
        return self.x.shape[-1]

    @property
    def outputs(self) -> int:
        return self.y.shape[-1]

    @property
    def batch_size(self) -> int:
        return len(self.x) if self.batches is None else self.batches.shape[1]

    @property
    def closed_form(self) -> bool:
        return not self.weights

    def batch(self, step: int) -> tuple[Array, Array]:
        """The rows that this step must train on. The schedule wraps round."""
        if self.batches is None:
            return self.x, self.y
        rows = self.batches[step % len(self.batches)]
        return self.x[rows], self.y[rows]


class Runner(Protocol):
    """One workload in one mode: what a framework's `solving.Solver` is."""

    kernel: str  # "stock", or what ran in place of the task file's own layers

    def reset(self) -> None:
        """Go back to the first weights and a new optimiser, with no recompiling."""

    def advance(self, steps: int) -> None:
        """Take so many steps, or solve so many times. The only call that is timed."""

    def tensors(self) -> Sequence[Any]:
        """The framework's own results, for the harness to wait for and to locate."""

    def weights(self) -> Weights: ...

    def predictions(self, x: Array) -> Array: ...


class TrainingRunner(Runner, Protocol):
    """What a framework's `training.Trainer` is."""

    def losses(self) -> Array:
        """The loss before each update since the last reset, from the code that is timed."""

    def gradients(self, x: Array, y: Array) -> tuple[Array, Weights]:
        """The loss and its gradients at the present weights, uncompiled."""


@dataclass(frozen=True)
class Process:
    """The choices that a framework takes once for a whole process."""

    device: str
    dtype: str
    threads: int
    tf32: bool


class Runtime(Protocol):
    """What a framework's `runtime` module provides."""

    def gpu_name(self) -> str | None: ...

    def start(self, process: Process) -> dict[str, str]:
        """Apply the choices, and return the flags now in force."""

    def warm_compiler(self) -> None:
        """Pay the compiler's one-off start, so that it is not charged to the first cell."""

    def compilations(self) -> int: ...

    def wait(self, tensors: Sequence[Any]) -> None: ...

    def device_of(self, tensor: Any) -> str: ...

    def to_device(self, array: Array) -> Any: ...

    def product(self, a: Any, b: Any) -> Any:
        """The framework's fastest matrix product, for measuring the machine's peak."""

    def peak_gpu_bytes(self) -> int: ...


@dataclass(frozen=True)
class Peer:
    """A usual way to run the same model, timed for comparison."""

    label: str
    module: str  # in tribench_peers, with a `Runner(framework, workload)`
    framework: str
    mode: str
    closed_form: bool = False
    also_requires: tuple[str, ...] = ()
    variables: tuple[tuple[str, str], ...] = ()
    stock_allocator: bool = False


class Unavailable(Exception):
    """This machine cannot run the cell, which is skipped with this reason."""


def chunks(steps: int, most: int) -> list[int]:
    """Cut a run into calls of at most so many steps, for loops with a fixed buffer of losses."""
    return [min(most, steps - done) for done in range(0, steps, most)]
