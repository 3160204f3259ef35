"""Reads a worker's own log, where PyTorch and TensorFlow say what they have compiled."""

import os

VARIABLE = "TRIBENCH_LOG"  # holds the log's path


class LogReader:
    def __init__(self) -> None:
        self.position = 0

    def new_text(self) -> str:
        """What has been written since the last call."""
        with open(os.environ[VARIABLE], "rb") as log:
            log.seek(self.position)
            text = log.read()
        self.position += len(text)
        return text.decode(errors="replace")
