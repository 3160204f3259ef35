"""Counts the lines that a piece of work runs, outside the frameworks and the standard library."""

import sys
from collections import Counter
from collections.abc import Callable
from functools import cache
from types import FrameType
from typing import Any


def lines_run(work: Callable[[], object]) -> Counter[tuple[str, str]]:
    """By the module and the name of each function."""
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


@cache
def _is_library(module: str | None, file: str) -> bool:
    package = (module or "").partition(".")[0]
    installed = "-packages" in file or file.startswith("<") or package in sys.stdlib_module_names
    return installed and not package.startswith("tribench")
