"""What a worker can be asked to do. The only place where a framework is imported."""

import gc
import linecache
import os
import platform
import sys
from dataclasses import dataclass
from functools import cached_property
from importlib import import_module, metadata
from importlib.util import find_spec
from time import perf_counter
from types import ModuleType
from typing import Any

import numpy as np

from tribench.interface import Array, Peer, Process, Runtime, Unavailable, Weights, Workload
from tribench.workers.messages import CellFailure, Diagnosis, Started, Trace


@dataclass
class Loaded:
    runner: Any  # a Runner, or a TrainingRunner
    workload: Workload
    must_compile: bool


class Bench:
    def __init__(self) -> None:
        self.cells: dict[str, Loaded] = {}
        self.user_file: str | None = None

    def start(self, framework: str, requires: tuple[str, ...], process: Process) -> Started:
        if not all(map(find_spec, requires)):
            raise Unavailable(f"{framework} is not installed: pip install {' '.join(requires)}")
        self.package, self.process = f"tribench_{framework}", process
        began = perf_counter()
        self.runtime: Runtime = import_module(f"{self.package}.runtime")
        import_module(f"{self.package}.training")
        flags = self.runtime.start(process)
        seconds = perf_counter() - began
        gpu = self.runtime.gpu_name() if process.device == "gpu" else None
        if process.device == "gpu" and gpu is None:
            raise Unavailable(f"{framework} sees no GPU")
        versions = {name: sys.modules[name].__version__ for name in requires if import_module(name)}
        versions |= {"numpy": metadata.version("numpy"), "python": platform.python_version()}
        return Started({name: str(v) for name, v in versions.items()}, flags, gpu, seconds)

    def warm_compiler(self) -> None:
        self.runtime.warm_compiler()

    def build(
        self, cell: str, workload: Workload, mode: str, user: tuple[str, str] | None
    ) -> tuple[str, float]:
        """Make the model, and give its kernel and the time that this took."""
        if user:
            task = self._user_module(*user)
        else:
            task = import_module(f"{self.package}.{workload.module}")
        began = perf_counter()
        if workload.closed_form:
            runner = import_module(f"{self.package}.solving").Solver(task, workload, mode)
        else:
            runner = import_module(f"{self.package}.training").Trainer(task, workload, mode)
        self.runtime.wait(runner.tensors())
        self.cells[cell] = Loaded(runner, workload, must_compile=mode != "eager")
        return runner.kernel, perf_counter() - began

    def build_peer(self, cell: str, workload: Workload, peer: Peer) -> tuple[str, float]:
        module, began = import_module(f"tribench_peers.{peer.module}"), perf_counter()
        runner = module.Runner(peer.framework, workload)
        self.cells[cell] = Loaded(runner, workload, must_compile=False)
        return runner.kernel, perf_counter() - began

    def first_weights(self, cell: str) -> Weights:
        """As the model made them: their names, shapes and dtypes can be judged before loading."""
        return self.cells[cell].runner.weights()

    def first_call(self, cell: str, steps: int) -> float:
        loaded = self.cells[cell]
        seconds, compiled = self._clock(loaded, steps)
        if loaded.must_compile and not compiled:
            raise CellFailure("error", "nothing was compiled: the framework fell back to eager")
        if found := {*map(self.runtime.device_of, loaded.runner.tensors())} - {self.process.device}:
            raise CellFailure("error", f"results lie on {min(found)}, not {self.process.device}")
        return seconds

    def trace(self, cell: str, steps: int, diagnose_all: bool) -> Trace:
        loaded = self.cells[cell]
        runner = loaded.runner
        runner.reset()
        if loaded.workload.closed_form:
            trace = Trace([])
            for solves in (1, 2):
                runner.advance(solves)
                trace.weights.append(runner.weights())
            return trace

        trace = Trace([runner.weights()])
        for step in range(steps):
            if step == 0 or diagnose_all:
                trace.diagnoses.append(self._diagnose(loaded, step))
            runner.advance(1)
            trace.weights.append(runner.weights())
        trace.losses = list(runner.losses())
        runner.reset()
        runner.advance(steps)
        trace.losses_at_once, trace.weights_at_once = runner.losses(), runner.weights()
        return trace

    def sample(self, cell: str, steps: int) -> float:
        """Seconds for so many steps from the start."""
        gc.disable()  # as timeit does: a collection would charge this cell for others' objects
        try:
            seconds, compiled = self._clock(self.cells[cell], steps)
        finally:
            gc.enable()
        if compiled:
            raise CellFailure("error", "something was compiled inside the clock")
        return seconds

    def reset(self, cell: str) -> None:
        self.cells[cell].runner.reset()

    def advance(self, cell: str, steps: int) -> None:
        runner = self.cells[cell].runner
        runner.advance(steps)
        self.runtime.wait(runner.tensors())

    def weights_after(self, cell: str, steps: int) -> Weights:
        self.reset(cell)
        self.advance(cell, steps)
        return self.cells[cell].runner.weights()

    def peak_flops(self) -> float:
        return self._peak_flops

    @cached_property
    def _peak_flops(self) -> float:
        """In the fastest of several products of square matrices."""
        side = 1024 if self.process.device == "cpu" else 4096
        matrix = np.random.default_rng(0).random((side, side)).astype(self.process.dtype)
        matrix, fastest = self.runtime.to_device(matrix), np.inf
        for _ in range(12):
            began = perf_counter()
            self.runtime.wait([self.runtime.product(matrix, matrix)])
            fastest = min(fastest, perf_counter() - began)
        return 2 * side**3 / fastest

    def outcome(self, cell: str) -> tuple[Array, Weights]:
        loaded = self.cells[cell]
        losses = np.empty(0) if loaded.workload.closed_form else loaded.runner.losses()
        return losses, loaded.runner.weights()

    def predictions(self, cell: str, x: Array) -> Array:
        loaded = self.cells[cell]
        size = max(loaded.workload.batch_size, 1024)  # all rows at once might not fit
        parts = (x[start : start + size] for start in range(0, len(x), size))
        return np.concatenate([loaded.runner.predictions(part) for part in parts])

    def peak_gpu_bytes(self) -> int | None:
        return self.runtime.peak_gpu_bytes() if self.process.device == "gpu" else None

    def release(self) -> None:
        self.cells.clear()
        gc.collect()

    def _clock(self, loaded: Loaded, steps: int) -> tuple[float, int]:
        runner, runtime = loaded.runner, self.runtime
        runner.reset()
        runtime.wait(runner.tensors())
        before = runtime.compilations()
        began = perf_counter()
        runner.advance(steps)
        runtime.wait(runner.tensors())
        return perf_counter() - began, runtime.compilations() - before

    def _diagnose(self, loaded: Loaded, step: int) -> Diagnosis:
        x, y = loaded.workload.batch(step)
        return Diagnosis(loaded.runner.predictions(x), *loaded.runner.gradients(x, y))

    def _user_module(self, path: str, source: str) -> ModuleType:
        self.user_file = path
        sys.path.append(os.path.dirname(path))  # it may import its neighbours
        linecache.cache[path] = (len(source), None, source.splitlines(keepends=True), path)
        module = sys.modules["tribench_user"] = ModuleType("tribench_user")
        module.__file__ = path
        exec(compile(source, path, "exec"), vars(module))
        return module
