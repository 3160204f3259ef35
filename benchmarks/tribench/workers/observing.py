"""Counts what a piece of work runs. Unlike a clock, that gives the same answer every time."""

import itertools
import sys
from collections import Counter
from collections.abc import Callable
from functools import cache
from types import FrameType
from typing import Any


def lines_run(work: Callable[[], object]) -> Counter[tuple[str, str]]:
    """Outside the frameworks and the standard library, by each function's module and name."""
    lines: Counter[tuple[str, str]] = Counter()

    def count(frame: FrameType, event: str, argument: Any) -> Any:
        module = frame.f_globals.get("__name__", "")
        if _is_library(module, frame.f_code.co_filename):
            return None
        lines[module, frame.f_code.co_name] += 1
        return count

    earlier = sys.gettrace()
    sys.settrace(count)
    try:
        work()
    finally:
        sys.settrace(earlier)
    return lines


def calls_made(work: Callable[[], object]) -> int:
    """Of any function, a framework's too."""
    calls = itertools.count()
    earlier = sys.getprofile()
    sys.setprofile(lambda frame, event, argument: next(calls))
    try:
        work()
    finally:
        sys.setprofile(earlier)
    return next(calls)


@cache
def _is_library(module: str | None, file: str) -> bool:
    package = (module or "").partition(".")[0]
    installed = "-packages" in file or file.startswith("<") or package in sys.stdlib_module_names
    return installed and not package.startswith("tribench")
