"""Checks one submission, in processes and a folder of its own, within limits of time and memory."""

import json
import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event

import psutil

from tribench.frameworks import frameworks
from tribench.grading.submissions import Submission

TICK = 0.5  # seconds between looks at what it has used
IDLE = 0.05  # of a core; a process that uses less is waiting for something other than a core


def check_alone(
    submission: Submission, seconds: float, most_bytes: int, cache: str, stop: Event
) -> tuple[bool, str]:
    """Whether it passes, and why.

    Only the compiler's `cache` is shared, which keeps each program under a hash of it. Without
    that, JAX spends two thirds of a check on compiling the same small operations again.
    """
    variables = frameworks()[submission.framework].environment("cpu", 1, cache)
    variables |= {"OPENBLAS_NUM_THREADS": "1", "MPLBACKEND": "agg"}  # a plot opens no window
    with TemporaryDirectory(prefix="tribench-", ignore_cleanup_errors=True) as scratch:
        copy, verdict = _copy(submission, Path(scratch, "work")), Path(scratch, "verdict.json")
        process = psutil.Popen(
            [sys.executable, "-P", "-m", "tribench.grading.verdict", copy, verdict],
            cwd=copy.parent,
            env=os.environ | variables | {"TMPDIR": scratch},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        try:
            if excess := _watch(process, seconds, most_bytes, stop):
                return False, excess
        finally:
            for member in _family(process):
                with suppress(psutil.Error):
                    member.kill()
            process.wait()
        try:
            passed, reason = json.loads(verdict.read_bytes())
        except (OSError, ValueError):
            return False, f"the check ended early, with status {process.returncode}"
        return passed, reason.replace(f"{copy.parent}{os.sep}", "")


def _copy(submission: Submission, folder: Path) -> Path:
    """It is held to an exercise's rules even if the student took that line out."""
    own = Path(Path(submission.name).name)
    files = submission.helpers | {own: f"{submission.source}\nEXERCISE = True\n".encode()}
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return folder / own


def _watch(process: psutil.Popen, seconds: float, most_bytes: int, stop: Event) -> str | None:
    """Time spent waiting for a core is not counted, so a busy machine fails nobody."""
    counted = computed = 0.0
    while not stop.is_set():
        with suppress(psutil.TimeoutExpired):
            process.wait(TICK)
            return None
        before, computed, size = computed, 0.0, 0
        for member in _family(process):
            with suppress(psutil.Error):
                computed += sum(member.cpu_times()[:4])  # with the children that have ended
                size += member.memory_info().rss
        counted += computed - before if computed - before > IDLE * TICK else TICK
        if counted > seconds:
            return f"it did not finish in {seconds:g} s: an endless loop? (see --time-limit)"
        if size > most_bytes:
            return f"it took over {most_bytes / 2**30:g} GiB of memory: an endless loop?"
    return "interrupted"


def _family(process: psutil.Process) -> list[psutil.Process]:
    with suppress(psutil.Error):
        return [process, *process.children(recursive=True)]
    return []
