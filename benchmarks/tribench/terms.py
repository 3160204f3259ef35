"""The fixed sets of words that the harness, the implementations and the results file share."""

from collections.abc import Mapping
from typing import Literal, get_args

Command = Literal["run", "check", "train"]
Kind = Literal["solved", "trained"]  # a task has a closed form, or takes steps
Mode = Literal["eager", "compiled", "fused"]
Verdict = Literal["agrees", "disagrees", "inconclusive", "skipped", "error"]
Place = Literal["forward pass", "loss", "gradient", "update", "solution"]  # where a fault begins
# Narrower than a place, where the numbers show more.
Symptom = Literal["step's loss", "batch", "extra", "names", "shape", "dtype", "loop", "remembered"]
Method = Literal["trajectory", "step by step", "solution", "final weights"]  # of a check
Standing = Literal["fastest", "tie", "slower"]
Hints = Mapping[Place | Symptom, tuple[str, ...]]  # the usual causes of each

COMMANDS: tuple[Command, ...] = get_args(Command)
MODES: tuple[Mode, ...] = get_args(Mode)
VERDICTS: tuple[Verdict, ...] = get_args(Verdict)
MODES_OF_KIND: dict[Kind, tuple[Mode, ...]] = {"solved": MODES[:2], "trained": MODES}

STOCK = "stock"  # the kernel of a cell that runs the task file's layers as they are
