"""All that an implementation and the harness know of each other. Needs only NumPy."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count
from types import ModuleType
from typing import Any, Protocol

from numpy.typing import NDArray

from tribench.terms import Kind, Mode

Array = NDArray[Any]
Weights = dict[str, Array]  # in the reference's layout: a weight matrix is (inputs, outputs)
Settings = Mapping[str, Any]

# In a task file, where the tensors are the framework's own.
Step = Callable[..., Any]  # trains on one batch, and gives the loss before the update
Batches = Iterator[tuple[Any, Any]]  # x and y for each step, without end
Loop = Callable[[int], Any]  # takes so many more steps, and gives their losses
Solve = Callable[[Any, Any], Any]  # from x and y to the coefficients


@dataclass(frozen=True)
class Workload:
    """Everything that decides a result, drawn once in NumPy and given to every framework."""

    task: str
    settings: Settings
    x: Array
    y: Array  # (rows, outputs), like the predictions
    weights: Weights = field(default_factory=dict)  # the first ones, where the task trains
    batches: Array | None = None  # (steps, batch size) row numbers; None for full batches
    steps: int = 1  # in the whole recipe
    widened: bool = False  # to float64, only for a check: a file's float32 defaults are widened too
    dropout: bool = True  # off only for a check, since two frameworks never draw the same masks
    float_type: str | None = None  # where x may hold integers

    @property
    def module(self) -> str:
        """The name of the task's file in every framework's package."""
        return self.task.replace("-", "_")

    @property
    def dtype(self) -> str:
        return self.float_type or self.x.dtype.name

    @property
    def features(self) -> int:
        return self.x.shape[-1]

    @property
    def outputs(self) -> int:
        return self.y.shape[-1]

    @property
    def batch_size(self) -> int:
        return len(self.x) if self.batches is None else self.batches.shape[1]

    def schedule(self) -> Iterator[Array]:
        """The row numbers of each mini-batch in turn. After the last, they begin again."""
        assert self.batches is not None, "this workload trains on full batches"
        for step in count():
            yield self.batches[step % len(self.batches)]

    def batch(self, step: int) -> tuple[Array, Array]:
        """The rows that this step must train on."""
        if self.batches is None:
            return self.x, self.y
        rows = self.batches[step % len(self.batches)]
        return self.x[rows], self.y[rows]


class Runner(Protocol):
    """One workload in one mode."""

    @property
    def kernel(self) -> str:
        """`STOCK`, or what ran in place of the task file's own layers."""

    def advance(self, steps: int) -> None:
        """Take so many more steps, or solve so many times. The only call that is timed."""

    def tensors(self) -> Sequence[Any]:
        """The framework's own results, for the harness to wait for and to locate."""

    def weights(self) -> Weights: ...


class SolvingRunner(Runner, Protocol):
    """What a framework's `solving.Solver` is."""

    def load(self, x: Array, y: Array) -> None:
        """Solve for this data from now on."""

    def predictions(self, x: Array) -> Array: ...


class TrainingRunner(Runner, Protocol):
    """What a framework's `training.Trainer` is. It begins at the workload's first weights."""

    changed: list[str]  # of `compiled` and `fit`: those that differ from the shipped ones
    lent: list[str]  # definitions that the file lacks, so that the shipped ones run
    may_always_compile: str | None  # a stock layer that does so by design, as part of its time

    def load(self, weights: Weights) -> None:
        """Set the weights in place. The optimiser and the batches go on as they were."""

    def feed(self, workload: Workload) -> None:
        """Take the batches from this workload from now on, beginning at its first. Not in fused."""

    def losses(self) -> Array:
        """The loss before each update of the last `advance`."""

    def predictions(self, x: Array) -> Array: ...

    def gradients(self, x: Array, y: Array) -> tuple[Array, Weights | None]:
        """The loss, and its gradients if it has any: uncompiled, with the timed kernels."""


MakeSolver = Callable[[ModuleType, Workload, Mode], SolvingRunner]  # the module is the task file
MakeTrainer = Callable[[ModuleType, Workload, Mode], TrainingRunner]


@dataclass(frozen=True)
class Process:
    """The choices that hold for a whole process. Only the dtype may change, between cells."""

    device: str
    dtype: str
    threads: int
    tf32: bool
    tuned: bool = False  # for `fused`, which changes the allocator and the compiler's flags


class Runtime(Protocol):
    """What a framework's `runtime` module provides."""

    def gpu_name(self) -> str | None: ...

    def start(self, process: Process) -> dict[str, str]:
        """Apply the choices, and return the flags now in force."""

    def warm_compiler(self) -> None:
        """Pay the compiler's one-off start, so that it is not charged to the first cell."""

    def forget_compiled(self) -> None:
        """So that each workload is compiled as it would be in a process of its own."""

    def compilations(self) -> int:
        """How often something has been traced or compiled so far."""

    def graph_breaks(self) -> int:
        """In how many places the compiler has gone back to Python since this was last asked."""

    def wait(self, tensors: Sequence[Any]) -> None: ...

    def device_of(self, tensor: Any) -> str: ...

    def to_device(self, array: Array) -> Any: ...

    def to_numpy(self, tensor: Any) -> Array: ...

    def peak_gpu_bytes(self) -> int: ...


class Tuned(Protocol):
    """What a framework's `tuned` package provides, if it has a `fused` mode."""

    def fuse(
        self, model: Any, optimizer: Any, step: Step, x: Any, y: Any, batches: Any = None
    ) -> Loop: ...

    def tune_process(self) -> dict[str, str]:
        """Apply the settings that hold for the whole process, and return every tuned flag."""

    def warm_compiler(self) -> None:
        """As the runtime's, with the tuned flags."""

    def product(self, a: Any, b: Any) -> Any:
        """The framework's fastest matrix product, for measuring the machine's peak."""


@dataclass(frozen=True)
class Peer:
    """A usual way to run the same model, timed for comparison."""

    label: str
    module: str  # in tribench_peers, with a `Runner(framework, workload)`
    framework: str
    mode: Mode
    kind: Kind  # of the tasks that it can run
    also_requires: tuple[str, ...] = ()
    variables: tuple[tuple[str, str], ...] = ()
    tuned: bool = False


class PeerRunner(Runner, Protocol):
    """A peer records no losses, so only its weights are checked."""

    steps_per_call: int  # it is checked and timed in multiples of this


class Unavailable(Exception):
    """The cell cannot run here, and is skipped with this reason."""


class Unusable(Exception):
    """A user's file breaks a rule, and its cell is an error with this reason."""
