"""The fixed sets of words that the harness, the implementations and the results file share."""

from collections.abc import Mapping
from typing import Literal, get_args

Command = Literal["run", "check", "train"]
Kind = Literal["solved", "trained", "own"]  # by a closed form; by steps; a user's own model
Mode = Literal["eager", "compiled", "fused"]
Verdict = Literal["agrees", "disagrees", "inconclusive", "skipped", "error"]
Place = Literal[  # where a fault begins
    "forward pass",
    "loss",
    "gradient",
    "update",
    "solution",
    # Only in a port, which is compared layer by layer.
    "structure",
    "layer",
    "between layers",
    "dropout",
    "running statistic",
    "evaluation",
]
# Narrower than a place, where the numbers show more.
Symptom = Literal["step's loss", "batch", "extra", "names", "shape", "dtype", "loop", "remembered"]
Method = Literal[  # of a check
    "trajectory", "step by step", "solution", "final weights", "layer by layer", "own steps"
]
Change = Literal["slower", "too noisy to tell", "faster", "unchanged"]  # in a time
Standing = Literal["fastest", "tie", "slower"]
Hints = Mapping[Place | Symptom, tuple[str, ...]]  # the usual causes of each

COMMANDS: tuple[Command, ...] = get_args(Command)
MODES: tuple[Mode, ...] = get_args(Mode)
VERDICTS: tuple[Verdict, ...] = get_args(Verdict)
MODES_OF_KIND: dict[Kind, tuple[Mode, ...]] = {"solved": MODES[:2], "trained": MODES, "own": MODES}

STOCK = "stock"  # the kernel of a cell that runs the task file's layers as they are
