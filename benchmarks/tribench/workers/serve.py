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
from typing import Any, BinaryIO, TextIO

from tribench.interface import Unavailable, Unusable
from tribench.timing.quiet import wait_until_quiet
from tribench.workers.host import Host
from tribench.workers.messages import LIFELINE, CellFailure, Reply, Request
from tribench.workers.user_file import MODULE

MOST_PRINTED = 10_000  # characters that one reply takes to the screen; the log has them all


def serve() -> None:
    # The pipes move to descriptors of their own, so that whatever is printed goes to the log.
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    faulthandler.enable()
    _die_with_harness()
    inbox: queue.SimpleQueue[Request] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(requests, inbox), daemon=True).start()

    host = Host()
    printed: list[str] = []
    sys.stdout, sys.stderr = _Copied(sys.stdout, printed), _Copied(sys.stderr, printed, MODULE)
    while True:
        result = _answer(host, inbox.get())
        wait_until_quiet()
        reply = Reply(result, "".join(printed)[:MOST_PRINTED] if host.user_path else "")
        printed.clear()
        pickle.dump(reply, replies, protocol=5)
        replies.flush()


def _answer(host: Host, request: Request) -> Any:
    try:
        target = host if request.cell is None else host.cells[request.cell]
        return getattr(target, request.method)(*request.arguments)
    except CellFailure as failure:
        return failure
    except Unavailable as reason:
        if reason.__cause__:
            _log_traceback()
        return CellFailure("skipped", str(reason), full_error=_text_of(reason.__cause__))
    except Unusable as reason:
        return CellFailure("error", str(reason))
    except Exception as error:
        _log_traceback()
        return _explain(error, host.user_path)


class _Copied:
    """A stream that keeps a copy of what is written: by anyone, or by one module alone."""

    def __init__(self, stream: TextIO, copy: list[str], module: str | None = None) -> None:
        self.stream, self.copy, self.module = stream, copy, module

    def write(self, text: str) -> int:
        if self.module in (None, sys._getframe(1).f_globals.get("__name__")):
            self.copy.append(text)
        return self.stream.write(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.stream, name)


def _listen(requests: BinaryIO, inbox: queue.SimpleQueue[Request]) -> None:
    """On a thread of its own, so that even a busy worker ends when the harness is killed."""
    with contextlib.suppress(EOFError, pickle.UnpicklingError):
        while True:
            inbox.put(pickle.load(requests))
    if sys.platform != "win32":
        os.killpg(0, signal.SIGKILL)  # with any compiler that it has started
    os._exit(1)


def _die_with_harness() -> None:
    """Linux kills this process group when the pipe closes, even in the middle of a long C call."""
    if sys.platform == "linux":
        import fcntl

        lifeline = int(os.environ[LIFELINE])
        fcntl.fcntl(lifeline, fcntl.F_SETOWN, -os.getpgrp())
        fcntl.fcntl(lifeline, fcntl.F_SETSIG, signal.SIGKILL)
        fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)


def _explain(error: Exception, user_path: str | None) -> CellFailure:
    """A user is shown the lines of their own file; the whole traceback is in the log."""
    frames = [f for f in traceback.extract_tb(error.__traceback__) if f.filename == user_path]
    reason = "out of memory" if isinstance(error, MemoryError) else type(error).__name__
    name = os.path.basename(user_path or "")
    if frames:
        reason += f" ({name}, line {frames[-1].lineno})"
    if advice := getattr(error, "advice", None):
        reason = f"{advice}: {reason}"
    lines = [f"{name}, line {f.lineno}, in {f.name}\n  {f.line}" for f in frames[-10:]]
    return CellFailure("error", reason, "\n".join(lines), _text_of(error))


def _log_traceback() -> None:
    with contextlib.suppress(OSError):  # on a full disk, the harness will say so
        traceback.print_exc()


def _text_of(error: BaseException | None) -> str:
    return "".join(traceback.format_exception_only(error)).strip()[:MOST_PRINTED] if error else ""
