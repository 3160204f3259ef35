"""The loop that `fuse` gives: it compiles the step, checks the result, and keeps both current."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import partial
from typing import Any

import numpy as np

from tribench.interface import Array, Step
from tribench.terms import STOCK
from tribench_shared.tuned import refusals, trial
from tribench_shared.tuned.comparing import Run, first_difference, nudged
from tribench_shared.tuned.snapshot import Library, Snapshot

CHECKED_STEPS = 3
PlainStep = Callable[[int], Array]  # from a batch's number to its loss
Compiled = Callable[[int, int], Array]  # from the first batch's number and a count, to the losses


class FusedLoop(ABC):
    """Call it with a number of steps. It goes on from where it stopped, and gives their losses."""

    library: Library
    version: str  # of the framework
    most_steps: int  # in one call of the compiled code, whose buffer of losses has a fixed size
    # What calling a compiled step from Python costs at least. A shorter step needs no trial.
    call_seconds: float | None = None

    def __init__(self, model: Any, optimizer: Any, step: Step, x: Any, y: Any, batches: Any):
        if len(x) != len(y):
            raise ValueError(f"x has {len(x)} rows, but y has {len(y)}")
        if batches is not None:
            batches = np.asarray(batches)
            whole = batches.ndim == 2 and batches.size and batches.dtype.kind in "iu"
            if not (whole and batches.min() >= 0 and batches.max() < len(x)):
                raise ValueError(f"batches must be (steps, batch size) row numbers below {len(x)}")
        self.model, self.optimizer, self.step = model, optimizer, step
        self.batch_rows = len(x) if batches is None else batches.shape[1]
        self.data = [self.to_device(each) for each in (x, y, batches) if each is not None]
        self.steps_done = 0
        self.kernels_used: dict[str, None] = {}
        self.uses_kernels = True
        self.compiled: Compiled | None = None
        self.first_loss: Array  # which shows the dtype of the others
        self.moved: list[Any]  # the tensors that a plain step was seen to change
        self.snapshot: Snapshot  # of what the compiled code assumes

    @abstractmethod
    def to_device(self, data: Any) -> Any: ...

    @abstractmethod
    def read(self, tensor: Any) -> Array:
        """A copy of its values."""

    @abstractmethod
    def write(self, tensor: Any, values: Array) -> None: ...

    @abstractmethod
    def plain_step(self, number: int) -> Array:
        """The caller's step, with its own layers, on the batch of this number."""

    @abstractmethod
    def compile(self) -> Compiled: ...

    @abstractmethod
    def kernels_in(self, model: Any) -> AbstractContextManager[object]:
        """While this is entered, tuned kernels stand in for the model's layers."""

    def compiled_singly(self, first: int, steps: int) -> Array:
        """The step compiled as usual, with its own layers, and called from Python."""
        raise NotImplementedError

    def timed_kernels(self, model: Any) -> AbstractContextManager[object]:
        return self.kernels_in(model) if self.uses_kernels else nullcontext()

    @property
    def kernel(self) -> str:
        """The names of the tuned kernels that the compiled loop uses."""
        return ", ".join(self.kernels_used) or STOCK

    @property
    def next_batch(self) -> int:
        return self.steps_done % len(self.data[2]) if len(self.data) == 3 else 0

    def __call__(self, steps: int) -> Array:
        if not isinstance(steps, int | np.integer) or steps < 0:
            raise ValueError(f"the number of steps must be a whole number from 0, not {steps!r}")
        losses, end = [], self.steps_done + int(steps)
        if steps and (self.compiled is None or self.snapshot.changes() or self.has_leftovers()):
            losses.append(self._step_and_compile())
        while self.steps_done < end:
            assert self.compiled
            count = min(end - self.steps_done, self.most_steps)
            losses.append(self.compiled(self.next_batch, count))
            self.steps_done += count
        return np.concatenate(losses) if losses else np.empty(0)

    def has_leftovers(self) -> bool:
        """Whether the caller has left something that only a plain step would use."""
        return False

    def prepare_state(self) -> None:  # noqa: B027
        """Anything that a framework must do after the first step and before compiling."""

    def first_step(self) -> Array:
        """A plain one, since optimisers and lazy layers make their state in it."""
        return self.plain_step(self.next_batch)

    def snapshot_of(self, model: Any, optimizer: Any) -> Snapshot:
        return Snapshot({"model": model, "optimizer": optimizer, "step": self.step}, self.library)

    @contextmanager
    def undoing(self, snapshot: Snapshot) -> Iterator[list[Array]]:
        """Whatever is trained in here is undone. Gives the values of the tensors on entry."""
        restore = self._saver(snapshot)
        try:
            yield [self.read(tensor) for tensor in snapshot.tensors]
        finally:
            restore()

    def _saver(self, snapshot: Snapshot) -> Callable[[], None]:
        values = [self.read(tensor) for tensor in snapshot.tensors]

        def restore() -> None:
            snapshot.restore()
            for tensor, value in zip(snapshot.tensors, values, strict=True):
                if self.read(tensor).tobytes() != value.tobytes():
                    self.write(tensor, value)

        return restore

    def _step_and_compile(self) -> Array:
        before = self.snapshot_of(self.model, self.optimizer)
        if before.uncopyable:
            raise refusals.keeps_an_iterator(before.uncopyable[0])
        restore = self._saver(before)
        try:
            self.first_loss = loss = self.first_step()
            if loss.shape != () or loss.dtype.kind != "f":
                raise refusals.because("it must return its loss as a tensor of one number")
            if self.compiled is None or self.snapshot.changes():
                self.compiled, self.kernels_used = None, {}
                self.prepare_state()
                self.snapshot = self.snapshot_of(self.model, self.optimizer)
                self.compiled = self._checked(self.next_batch + 1)
        except BaseException:
            restore()
            raise
        self.steps_done += 1
        return loss[None]

    def plain_ways(self) -> list[PlainStep]:
        """The ways of taking a plain step. The compiled loop must match one of them."""
        return [self.plain_step]

    def _checked(self, first: int) -> Compiled:
        def take_steps(step: PlainStep) -> Array:
            return np.array([step(first + i) for i in range(CHECKED_STEPS)])

        one = self._try(partial(self.plain_step, first))  # which may refuse, before any compiling
        values = zip(self.snapshot.tensors, one.before, one.after, strict=True)
        self.moved = [tensor for tensor, old, new in values if not np.array_equal(old, new)]
        with refusals.on_failure(self.version):
            with self.undoing(self.snapshot):
                compiled = self._fastest(self.compile(), first)
            fused = self._try(partial(compiled, first, CHECKED_STEPS))
        for step in self.plain_ways():
            plain = self._try(steps := partial(take_steps, step))
            names = self.snapshot.names
            if not (difference := first_difference(fused, plain, names)):
                return compiled
            # Rounding may explain it, but only if the plain step at least repeats itself.
            if first_difference(self._try(steps), plain, names):
                raise refusals.because(
                    "two plain runs from the same start differ. It draws random numbers outside "
                    "the framework, or keeps state that fuse cannot see"
                )
            disturbed = [self._try(steps, nudged(plain, sign)) for sign in (1, -1)]
            if not (difference := first_difference(fused, plain, names, disturbed)):
                return compiled
        raise refusals.because(
            f"after {CHECKED_STEPS} steps, the compiled loop and the plain step differ in "
            f"{difference}. Does the step use gradients left from the step before?"
        )

    def _fastest(self, loop: Compiled, first: int) -> Compiled:
        """Some operations are slower inside a compiled loop, as XLA's convolutions are."""
        self.uses_kernels = True
        if self.call_seconds is None:
            return loop
        loop(first, 1)
        if trial.seconds_each(partial(loop, first), CHECKED_STEPS) < self.call_seconds:
            return loop
        if trial.fastest([partial(loop, first), partial(self.compiled_singly, first)]) == 0:
            return loop
        self.uses_kernels, self.kernels_used = False, {"one call for each step": None}
        return self.compiled_singly

    def _try(self, take_steps: Callable[[], Array], start: list[Array] | None = None) -> Run:
        tensors = self.snapshot.tensors
        with self.undoing(self.snapshot) as before:
            for tensor, old, new in zip(tensors, before, start or before, strict=True):
                if new.tobytes() != old.tobytes():
                    self.write(tensor, new)
            losses = take_steps()
            if changes := self.snapshot.changes():
                raise refusals.changes_python_state(changes)
            return Run(before, [self.read(tensor) for tensor in tensors], losses)
