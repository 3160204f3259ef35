"""What a worker can be asked to do. The only place where a framework is imported."""

import gc
import platform
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from importlib import import_module, metadata
from importlib.util import find_spec
from operator import matmul
from time import perf_counter
from types import ModuleType
from typing import Any, cast

import numpy as np

from tribench.interface import Peer, Process, Runtime, Tuned, Unavailable, Workload
from tribench.terms import Kind, Mode
from tribench.workers import user_file
from tribench.workers.hosted import Hosted, HostedPeer, HostedSolver, HostedTrainer
from tribench.workers.hosted_model import HostedOwnModel
from tribench.workers.messages import Started, UserFile

# For each kind of task: the module and class in a framework's package, and what hosts that.
RUNNERS: dict[Kind, tuple[str, str, type[Hosted[Any]]]] = {
    "solved": ("solving", "Solver", HostedSolver),
    "trained": ("training", "Trainer", HostedTrainer),
    "own": ("own_model", "Trainer", HostedOwnModel),
}


class Host:
    def __init__(self) -> None:
        self.cells: list[Hosted[Any]] = []
        self.user_path: str | None = None
        self.tuned: Tuned | None = None
        self.compiler_start_seconds: float | None = None

    def start(
        self, framework: str, requires: tuple[str, ...], process: Process, is_timed: bool = False
    ) -> Started:
        """Called again to change the dtype. A timed import keeps the garbage collector on."""
        self.release()
        with nullcontext() if is_timed else _without_collecting():
            return self._start(framework, requires, process)

    def _start(self, framework: str, requires: tuple[str, ...], process: Process) -> Started:
        names = _require_installed(framework, requires)
        self.package, self.process = f"tribench_{framework}", process
        began = perf_counter()
        self.runtime: Runtime = import_module(f"{self.package}.runtime")
        import_module(f"{self.package}.training")
        flags = self.runtime.start(process)
        versions = {name: sys.modules[name].__version__ for name in names if import_module(name)}
        if process.tuned:
            self.version = f"{framework} {versions.get(framework, '')}"
            with self._skipping_if_tuned_code_breaks():
                self.tuned = cast(Tuned, import_module(f"{self.package}.tuned"))
                flags |= self.tuned.tune_process()
        seconds = perf_counter() - began
        gpu = self.runtime.gpu_name() if process.device == "gpu" else None
        if process.device == "gpu" and gpu is None:
            raise Unavailable(f"{framework} sees no GPU")
        versions |= {"numpy": metadata.version("numpy"), "python": platform.python_version()}
        return Started({name: str(v) for name, v in versions.items()}, flags, gpu, seconds)

    def warm_compiler(self) -> float:
        """Gives the seconds that the compiler took to start, whenever that was."""
        if self.compiler_start_seconds is None:
            # Opening the device is no part of the compiler's start.
            self.runtime.to_device(np.zeros(1, self.process.dtype))
            began = perf_counter()
            with self._skipping_if_tuned_code_breaks() if self.tuned else nullcontext():
                (self.tuned or self.runtime).warm_compiler()
            self.compiler_start_seconds = perf_counter() - began
        return self.compiler_start_seconds

    def build(self, kind: Kind, workload: Workload, mode: Mode, user: UserFile | None) -> int:
        """Make a cell from the shipped file or the user's, and give its number."""
        module, name, host = RUNNERS[kind]
        make_runner = getattr(import_module(f"{self.package}.{module}"), name)
        shipped = f"{self.package}.{workload.module}"
        self.user_path = user.path if user else None

        def load_file() -> ModuleType:
            if user is None:
                return import_module(shipped)
            return user_file.load(user, None if kind == "own" else shipped)

        def make(file: ModuleType) -> Any:
            return make_runner(file, workload, mode)

        return self._add(host(load_file, make, workload, self.runtime, self.process, mode))

    def build_peer(self, workload: Workload, peer: Peer) -> int:
        def load_file() -> ModuleType:
            return import_module(f"tribench_peers.{peer.module}")

        def make(file: ModuleType) -> Any:
            return file.Runner(peer.framework, workload)

        return self._add(HostedPeer(load_file, make, workload, self.runtime, self.process, "eager"))

    def peak_flops(self) -> float:
        """In the fastest of several products of square matrices."""
        side, peak = 1024 if self.process.device == "cpu" else 4096, 0.0
        matrix = np.random.default_rng(0).random((side, side)).astype(self.process.dtype)
        matrix = self.runtime.to_device(matrix)
        product = self.tuned.product if self.tuned else matmul
        for _ in range(8):
            began = perf_counter()
            self.runtime.wait([product(matrix, matrix)])
            peak = max(peak, 2 * side**3 / (perf_counter() - began))
        return peak

    def peak_gpu_bytes(self) -> int | None:
        return self.runtime.peak_gpu_bytes() if self.process.device == "gpu" else None

    def release(self) -> None:
        """Let go of every cell."""
        if not self.cells:
            return
        if any(cell.mode != "eager" or cell.always_compiles() for cell in self.cells):
            self.runtime.forget_compiled()
        self.cells.clear()
        gc.collect()
        gc.freeze()  # what is left is the framework's, and need not be searched again

    def _add(self, cell: Hosted[Any]) -> int:
        self.cells.append(cell)
        return len(self.cells) - 1

    @contextmanager
    def _skipping_if_tuned_code_breaks(self) -> Iterator[None]:
        """It uses private names, which any release of the framework may change."""
        try:
            yield
        except Unavailable:
            raise
        except Exception as error:
            reason = f"the tuned code does not work with {self.version} ({type(error).__name__})"
            raise Unavailable(reason) from error


@contextmanager
def _without_collecting() -> Iterator[None]:
    """The collector takes a fifth of an import's time, and finds nothing to free."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def _require_installed(framework: str, requires: tuple[str, ...]) -> list[str]:
    """Each requirement is a name, perhaps with `>=` and a version. Gives the names."""
    oldest = {name: version for name, _, version in (each.partition(">=") for each in requires)}
    if not all(map(find_spec, oldest)):
        raise Unavailable(f"{framework} is not installed: pip install {' '.join(oldest)}")
    for name, version in oldest.items():
        with suppress(metadata.PackageNotFoundError):  # installed as tensorflow-cpu, say
            if _numbers(found := metadata.version(name)) < _numbers(version):
                command = " ".join(["pip install --upgrade", *(f'"{each}"' for each in requires)])
                raise Unavailable(f"{name} {found} is too old: {command}")
    return list(oldest)


def _numbers(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version)]
