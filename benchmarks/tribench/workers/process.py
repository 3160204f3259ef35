"""The harness's handle on one worker process."""

import contextlib
import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
from pathlib import Path
from time import monotonic
from typing import IO, Any

import psutil

from tribench.frameworks import package_folder
from tribench.workers.messages import CellFailure

_ENDED = object()


class Worker:
    def __init__(
        self, python: str, variables: dict[str, str], log: IO[bytes], timeout: float
    ) -> None:
        roots = [str(package_folder(name).parent) for name in ("tribench", "tribench_numpy")]
        # This one would overrule every framework's TF32 switch, and the label with it.
        inherited = {k: v for k, v in os.environ.items() if k != "NVIDIA_TF32_OVERRIDE"}
        self.process = subprocess.Popen(
            [python, "-P", "-u", str(Path(__file__).with_name("boot.py")), *roots],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
            env=inherited | variables,
            start_new_session=True,  # Ctrl-C reaches the harness alone, which then ends the group
        )
        self.timeout, self.alive = timeout, True
        self.watch_memory, self.peak_bytes = False, 0
        self.stats = psutil.Process(self.process.pid)
        self.answers: queue.SimpleQueue[Any] = queue.SimpleQueue()
        threading.Thread(target=self._listen, daemon=True).start()

    def call(self, method: str, *arguments: Any) -> Any:
        """Run a method of the worker's `Bench`, and wait for it: one worker computes at a time."""
        assert self.process.stdin
        with contextlib.suppress(OSError):  # a dead worker is explained below
            pickle.dump((method, arguments), self.process.stdin, protocol=5)
            self.process.stdin.flush()
        answer = self._wait()
        if isinstance(answer, CellFailure):
            raise answer
        return answer

    def cpu_seconds(self) -> float:
        with contextlib.suppress(psutil.Error):
            return sum(self.stats.cpu_times()[:2])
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
        with contextlib.suppress(OSError):
            assert self.process.stdin
            self.process.stdin.close()

    def _wait(self) -> Any:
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

    def _death(self) -> CellFailure:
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
                # On Windows a virtual environment's python.exe only launches the real one.
                own = [self.stats, *(self.stats.children() if sys.platform == "win32" else [])]
                self.peak_bytes = max(self.peak_bytes, *(p.memory_info().rss for p in own))

    def _listen(self) -> None:
        assert self.process.stdout
        with self.process.stdout as pipe, contextlib.suppress(EOFError, pickle.UnpicklingError):
            while True:
                self.answers.put(pickle.load(pipe))
        self.answers.put(_ENDED)
