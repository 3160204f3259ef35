"""`fuse`, and all that only it uses. See docs/fuse.md."""

from typing import Any

import keras
from tensorflow import matmul as product

from tribench.interface import Step
from tribench_shared.tuned.process import keep_freed_memory, set_xla_flags
from tribench_shared.tuned.refusals import Refused
from tribench_tensorflow.runtime import warm_compiler
from tribench_tensorflow.tuned.loop import TensorFlowLoop

__all__ = ["Refused", "fuse", "product", "tune_process", "warm_compiler"]


def fuse(
    model: keras.Layer, optimizer: Any, step: Step, x: Any, y: Any, batches: Any = None
) -> TensorFlowLoop:
    """A compiled loop that trains `model` with `step(model, optimizer, x, y)`.

    Each row of `batches` holds the row numbers of one mini-batch; without it, every step takes
    all the rows. `loop(n)` takes n more steps and gives their losses, or raises `Refused`.
    """
    tune_process()
    return TensorFlowLoop(model, optimizer, step, x, y, batches)


def tune_process() -> dict[str, str]:
    return keep_freed_memory() | set_xla_flags()
