"""A cell inside its worker. Every call of its loop goes through `_clock`."""

from collections.abc import Callable
from dataclasses import replace
from time import perf_counter
from types import ModuleType

import numpy as np

from tribench.interface import (
    Array,
    PeerRunner,
    Process,
    Runtime,
    SolvingRunner,
    TrainingRunner,
    Weights,
    Workload,
)
from tribench.terms import Mode
from tribench.timing.sampling import with_lead_in
from tribench.workers.messages import CellFailure, Description, Diagnosis, Progress
from tribench.workers.observing import calls_made, lines_run

SHORT_CALL = 20  # steps
START_UP_CALLS = 3  # an optimiser's first steps differ from the rest, and are compiled apart


class Hosted[R: SolvingRunner | TrainingRunner | PeerRunner]:
    def __init__(
        self,
        load_file: Callable[[], ModuleType],
        make_runner: Callable[[ModuleType], R],
        workload: Workload,
        runtime: Runtime,
        process: Process,
        mode: Mode,
    ) -> None:
        self.load_file, self.make_runner = load_file, make_runner
        self.workload, self.runtime, self.process, self.mode = workload, runtime, process, mode
        self.first_call_seconds, self.graph_breaks = 0.0, 0
        self.build_seconds, self.is_first = self._build(), True

    def restart(self) -> None:
        """Begin again with a new model, from a fresh copy of a user's file."""
        self.is_first = False
        self._build()

    def _build(self) -> float:
        file = self.load_file()
        began = perf_counter()
        self.runner = self.make_runner(file)
        self.runtime.wait(self.runner.tensors())
        self.steps_done = 0
        self.compiled_in: list[bool] = []  # each call so far
        return perf_counter() - began

    def first_call(self) -> None:
        self.runtime.graph_breaks()  # those until now are not this cell's
        self.first_call_seconds = self._clock(self._steps_per_call())
        self.graph_breaks = self.runtime.graph_breaks()
        if self.mode != "eager" and not self.compiled_in[0]:
            raise CellFailure("error", "nothing was compiled: the framework fell back to eager")
        if found := {*map(self.runtime.device_of, self.runner.tensors())} - {self.process.device}:
            raise CellFailure("error", f"results lie on {min(found)}, not {self.process.device}")

    def describe(self) -> Description:
        kernel = self.runner.kernel
        if (layer := self._may_always_compile()) and self.always_compiles():
            kernel = f"{layer}, compiled at every call"
        times = (self.build_seconds, self.first_call_seconds)
        return Description(kernel, self.graph_breaks, *times, self._steps_per_call())

    def latest(self) -> Progress:
        return Progress(np.empty(0), self.runner.weights())

    def advance(self, steps: int) -> Progress:
        """Take the steps in one call, as they are taken when timed."""
        seconds = self._clock(steps)
        if not self._may_always_compile():
            if self.always_compiles():
                reason = "the step is traced or compiled anew at every call, so inside the clock"
                raise CellFailure("error", f"{reason}; compile it once, outside the step")
            if self.compiled_in[-1] and len(self.compiled_in) <= START_UP_CALLS and self.is_first:
                self.first_call_seconds += seconds
        return self.latest()

    def advance_singly(self, steps: int) -> list[Progress]:
        return [self.advance(1) for _ in range(steps)]

    def sample(self, steps: int, lead_in: int = 0, may_be_uneven: bool = False) -> float:
        """Seconds for so many steps, which directly follow `lead_in` others."""
        self._rewind()
        lead_in_seconds = self._clock(lead_in) if lead_in else 0.0
        seconds = self._clock(steps)
        if lead_in and may_be_uneven:
            seconds = with_lead_in(seconds, steps, lead_in_seconds, lead_in)
        if self.compiled_in[-1] and not self._may_always_compile():
            raise CellFailure("error", "something was traced or compiled inside the clock")
        return seconds

    def functions_run(self) -> set[tuple[str, str]]:
        """By module and name: those outside libraries that building and one step call."""
        return {*lines_run(self.restart), *lines_run(lambda: self.runner.advance(1))}

    def _clock(self, steps: int) -> float:
        runner, runtime = self.runner, self.runtime
        runtime.wait(runner.tensors())
        before = runtime.compilations()
        began = perf_counter()
        runner.advance(steps)
        runtime.wait(runner.tensors())
        seconds = perf_counter() - began
        self.compiled_in.append(runtime.compilations() > before)
        self.steps_done += steps
        return seconds

    def always_compiles(self) -> bool:
        return self.compiled_in[START_UP_CALLS - 1 :][-3:] == [True] * 3

    def _rewind(self) -> None:
        """Before a sample."""

    def _may_always_compile(self) -> str | None:
        return None

    def _steps_per_call(self) -> int:
        return 1


class HostedPeer(Hosted[PeerRunner]):
    def _steps_per_call(self) -> int:
        return self.runner.steps_per_call


class HostedSolver(Hosted[SolvingRunner]):
    def predictions(self, x: Array) -> Array:
        return self.runner.predictions(x)

    def solve_variant(self, shift: int, factor: float) -> Weights:
        """With the rows rotated and the targets multiplied, which multiplies the solution."""
        self._load(shift, factor)
        weights = self.advance(1).weights
        self._load(0, 1)
        return weights

    def remembers(self) -> bool:
        """Whether solving the same problem again runs less code."""
        found = _repeats_run_less(lambda k: self._load(10 + k, 2.0**k), lambda: None, self.runner)
        self._load(0, 1)
        self.runner.advance(1)
        return found

    def _load(self, shift: int, factor: float) -> None:
        x, y = (np.roll(each, shift, axis=0) for each in (self.workload.x, self.workload.y))
        self.runner.load(x, y * factor)


class HostedTrainer(Hosted[TrainingRunner]):
    def latest(self) -> Progress:
        losses = self.runner.losses() if self.steps_done else np.empty(0)
        return Progress(losses, self.runner.weights())

    def _rewind(self) -> None:
        """To the first weights, so that what is timed is training and not standing still."""
        self.runner.load(self.workload.weights)

    def steps_taken(self) -> int:
        return self.steps_done

    def describe(self) -> Description:
        return replace(super().describe(), changed=self.runner.changed, lent=self.runner.lent)

    def feed(self, workload: Workload) -> None:
        self.workload = workload
        self.runner.feed(workload)

    def slackens(self, steps: int) -> bool:
        """Whether a long call does less for each step than a short one, as by stopping early."""

        def calls_per_step(count: int) -> float:
            self.runner.load(self.workload.weights)
            self.steps_done += count
            return calls_made(lambda: self.runner.advance(count)) / count

        if self.mode == "fused" or steps < 2 * SHORT_CALL:
            return False
        short = min(calls_per_step(SHORT_CALL) for _ in range(2))
        return all(calls_per_step(steps) < 0.8 * short for _ in range(3))  # it may vary by chance

    def predictions(self, x: Array) -> Array:
        size = max(self.workload.batch_size, 1024)  # all rows at once might not fit
        parts = (x[start : start + size] for start in range(0, len(x), size))
        return np.concatenate([self.runner.predictions(part) for part in parts])

    def predictions_at_start(self, x: Array) -> Array:
        return self._at(self.workload.weights, lambda: self.predictions(x))

    def diagnose(self, weights: Weights, step: int) -> Diagnosis:
        runner, (x, y) = self.runner, self.workload.batch(step)
        return self._at(weights, lambda: Diagnosis(runner.predictions(x), *runner.gradients(x, y)))

    def remembers(self) -> bool:
        """Whether a second step from the same weights runs less code."""
        start = dict(self.workload.weights)

        def change_start(k: int) -> None:
            start.update({name: 0.99 * weight for name, weight in start.items()})

        return _repeats_run_less(change_start, lambda: self.runner.load(start), self.runner)

    def _at[T](self, weights: Weights, compute: Callable[[], T]) -> T:
        present = self.runner.weights()
        self.runner.load({name: weights[name] for name in self.workload.weights})
        try:
            return compute()
        finally:
            self.runner.load({name: present[name] for name in self.workload.weights})

    def _may_always_compile(self) -> str | None:
        return self.runner.may_always_compile


def _repeats_run_less(
    change: Callable[[int], None],
    rewind: Callable[[], None],
    runner: SolvingRunner | TrainingRunner,
) -> bool:
    """On each of three new problems, so that code which runs only now and then does not count."""

    def lines() -> int:
        rewind()
        return lines_run(lambda: runner.advance(1)).total()

    repeats = set()
    for k in range(3):
        change(k)
        first, again = lines(), lines()
        if again >= first:
            return False
        repeats.add(again)
    return len(repeats) == 1  # otherwise the amount of code depends on the clock, or on chance
