"""The harness's handle on one worker process."""

import contextlib
import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from pathlib import Path
from time import monotonic
from typing import IO, Any, cast

import psutil

from tribench.frameworks import package_folder
from tribench.workers.host import Host
from tribench.workers.hosted import Hosted
from tribench.workers.messages import LIFELINE, Abandoned, CellFailure, Reply, Request

_ENDED = object()


class _Remote:
    """Stands for an object in a worker, whose methods it calls there."""

    def __init__(self, worker: "Worker", cell: int | None) -> None:
        self._worker, self._cell = worker, cell

    def __getattr__(self, method: str) -> Callable[..., Any]:
        return lambda *arguments: self._worker.request(Request(self._cell, method, arguments))


def launch(
    python: str, variables: dict[str, str], log: IO[bytes], lifeline: int
) -> subprocess.Popen[bytes]:
    roots = [str(package_folder(name).parent) for name in ("tribench", "tribench_numpy")]
    # This one would overrule every framework's TF32 switch, and the label with it.
    inherited = {k: v for k, v in os.environ.items() if k != "NVIDIA_TF32_OVERRIDE"}
    return subprocess.Popen(
        [python, "-P", "-u", str(Path(__file__).with_name("boot.py")), *roots],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=log,
        env=inherited | variables | {LIFELINE: str(lifeline)},
        pass_fds=[lifeline] if sys.platform == "linux" else [],
        start_new_session=True,  # Ctrl-C reaches the harness alone, which then ends the group
    )


class Worker:
    def __init__(
        self, python: str, variables: dict[str, str], log: IO[bytes], timeout: float
    ) -> None:
        lifeline, self.lifeline = os.pipe()  # never written to; it closes when the harness ends
        self.process = launch(python, variables, log, lifeline)
        os.close(lifeline)
        self.timeout, self.alive, self.is_abandoned = timeout, True, False
        self.watch_memory, self.peak_bytes = False, 0
        self.on_print: Callable[[str], None] | None = None
        self.stats = psutil.Process(self.process.pid)
        self.answers: queue.SimpleQueue[Any] = queue.SimpleQueue()
        threading.Thread(target=self._listen, daemon=True).start()

    @property
    def host(self) -> Host:
        return cast(Host, _Remote(self, None))

    def cell[H: Hosted[Any]](self, number: int, kind: type[H]) -> H:
        """The cell that `host.build` or `host.build_peer` gave this number."""
        return cast(H, _Remote(self, number))

    def request(self, request: Request) -> Any:
        """Waits for the reply."""
        assert self.process.stdin
        with contextlib.suppress(OSError, ValueError):  # a dead worker is explained below
            pickle.dump(request, self.process.stdin, protocol=5)
            self.process.stdin.flush()
        reply = self._wait()
        if reply.printed and self.on_print:
            self.on_print(reply.printed)
        if isinstance(reply.result, CellFailure):
            raise reply.result
        return reply.result

    def cpu_seconds(self) -> float:
        with contextlib.suppress(psutil.Error):
            return sum(sum(each.cpu_times()[:2]) for each in self._pythons())
        return 0.0

    def close(self) -> None:
        """End the worker and all that it started. It holds nothing worth a gentler way."""
        if not self.alive:
            return
        self.alive, family = False, [self.stats]
        with contextlib.suppress(psutil.Error):
            family += self.stats.children(recursive=True)
        if sys.platform != "win32":
            with contextlib.suppress(OSError):
                os.killpg(self.process.pid, signal.SIGKILL)  # reaches orphans too
        for member in family:
            with contextlib.suppress(psutil.Error):
                member.kill()
        self.process.wait()
        os.close(self.lifeline)
        with contextlib.suppress(OSError):
            assert self.process.stdin
            self.process.stdin.close()

    def _wait(self) -> Reply:
        deadline = monotonic() + self.timeout
        while monotonic() < deadline:
            try:
                answer = self.answers.get(timeout=0.01 if self.watch_memory else 0.5)
            except queue.Empty:
                if self.process.poll() is None:
                    continue
                answer = _ENDED  # a child of its own may be keeping the pipe open
            finally:
                self._note_memory()
            if answer is _ENDED:
                raise self._death()
            return answer
        self.close()
        reason = f"the worker hung: no answer in {self.timeout:g} s (see --worker-timeout)"
        raise CellFailure("error", reason)

    def _death(self) -> CellFailure | Abandoned:
        if self.is_abandoned:
            return Abandoned()
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.process.wait(5)
        self.close()
        status = self.process.returncode
        if status >= 0:
            return CellFailure("error", f"the worker exited with status {status}")
        name = signal.Signals(-status).name
        hint = ", which usually means out of memory" if name == "SIGKILL" else ""
        return CellFailure("error", f"the worker crashed with {name}{hint}")

    def _note_memory(self) -> None:
        if self.watch_memory:
            with contextlib.suppress(psutil.Error):
                sizes = (each.memory_info().rss for each in self._pythons())
                self.peak_bytes = max(self.peak_bytes, *sizes)

    def _pythons(self) -> list[psutil.Process]:
        """On Windows a virtual environment's python.exe only launches the real one."""
        return [self.stats, *(self.stats.children() if sys.platform == "win32" else [])]

    def _listen(self) -> None:
        assert self.process.stdout
        with self.process.stdout as pipe, contextlib.suppress(EOFError, pickle.UnpicklingError):
            while True:
                self.answers.put(pickle.load(pipe))
        self.answers.put(_ENDED)
