"""A worker's main loop: answers requests until the harness lets go of its pipe."""

import contextlib
import faulthandler
import os
import pickle
import queue
import signal
import sys
import threading
import traceback
from typing import Any, BinaryIO

from tribench.interface import Unavailable
from tribench.timing.quiet import wait_until_quiet
from tribench.workers.bench import Bench
from tribench.workers.messages import CellFailure


def serve() -> None:
    # The pipes move to descriptors of their own, so that whatever is printed goes to the log.
    requests, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    faulthandler.enable()
    inbox: queue.SimpleQueue[tuple[str, tuple[Any, ...]]] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(requests, inbox), daemon=True).start()

    bench = Bench()
    while True:
        method, arguments = inbox.get()
        try:
            answer = getattr(bench, method)(*arguments)
        except CellFailure as failure:
            answer = failure
        except Unavailable as reason:
            answer = CellFailure("skipped", str(reason))
        except Exception as error:
            traceback.print_exc()
            answer = _explain(error, bench.user_file)
        wait_until_quiet()
        pickle.dump(answer, answers, protocol=5)
        answers.flush()


def _listen(requests: BinaryIO, inbox: queue.SimpleQueue[Any]) -> None:
    """On a thread of its own, so that even a busy worker ends when the harness is killed."""
    with contextlib.suppress(EOFError, pickle.UnpicklingError):
        while True:
            inbox.put(pickle.load(requests))
    if sys.platform != "win32":
        os.killpg(0, signal.SIGKILL)  # with any compiler that it has started
    os._exit(1)


def _explain(error: Exception, user_file: str | None) -> CellFailure:
    """A user is shown the lines of their own file; the whole traceback is in the log."""
    frames = [f for f in traceback.extract_tb(error.__traceback__) if f.filename == user_file]
    message = "".join(traceback.format_exception_only(error)).strip()
    reason = "out of memory" if isinstance(error, MemoryError) else _headline(error)
    if frames:
        reason += f" ({os.path.basename(frames[-1].filename)}, line {frames[-1].lineno})"
        lines = "".join(traceback.format_list(frames))
        message = f"Traceback (most recent call last):\n{lines}{message}"
    return CellFailure("error", reason, message if "\n" in message else "")


def _headline(error: Exception) -> str:
    first_line = next(iter(str(error).strip().splitlines()), "")
    return f"{type(error).__name__}: {first_line[:300]}"
