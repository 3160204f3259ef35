"""Keeps one process computing at a time."""

import sys
import time

# Longer than a tick of the clock, at which other threads' time is counted.
PAUSE = 0.02 if sys.platform == "win32" else 0.005


def wait_until_quiet(most: float = 0.3) -> None:
    """Thread pools spin for a while after their work, which would slow whoever runs next."""
    deadline = time.monotonic() + most
    while time.monotonic() < deadline:
        before = time.process_time()
        time.sleep(PAUSE)
        if time.process_time() - before < 0.001:
            return
