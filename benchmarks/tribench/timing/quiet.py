"""Keeps one process computing at a time."""

import time


def wait_until_quiet(most: float = 0.3) -> None:
    """Thread pools spin for a while after their work, which would slow whoever runs next."""
    deadline = time.monotonic() + most
    while time.monotonic() < deadline:
        before = time.process_time()
        time.sleep(0.005)  # longer than a scheduler tick, when other threads' time is counted
        if time.process_time() - before < 0.001:
            return
