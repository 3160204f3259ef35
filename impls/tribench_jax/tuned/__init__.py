"""`fuse`, and all that only it uses. See docs/fuse.md."""

from typing import Any

from flax import nnx
from jax.numpy import matmul as product

from tribench.interface import Step
from tribench_jax.runtime import warm_compiler
from tribench_jax.tuned.loop import JaxLoop
from tribench_shared.tuned.process import keep_freed_memory, set_xla_flags
from tribench_shared.tuned.refusals import Refused

__all__ = ["Refused", "fuse", "product", "tune_process", "warm_compiler"]


def fuse(
    model: nnx.Module, optimizer: Any, step: Step, x: Any, y: Any, batches: Any = None
) -> JaxLoop:
    """A compiled loop that trains `model` with `step(model, optimizer, x, y)`.

    Each row of `batches` holds the row numbers of one mini-batch; without it, every step takes
    all the rows. `loop(n)` takes n more steps and gives their losses, or raises `Refused`.
    """
    tune_process()
    return JaxLoop(model, optimizer, step, x, y, batches)


def tune_process() -> dict[str, str]:
    return keep_freed_memory() | set_xla_flags()
