"""`fuse`, and all that only it uses. See docs/fuse.md."""

from typing import Any

from torch import nn

from tribench.interface import Step
from tribench_shared.tuned.process import keep_freed_memory
from tribench_shared.tuned.refusals import Refused
from tribench_torch import runtime
from tribench_torch.tuned.compiling import options_for, warm_compiler
from tribench_torch.tuned.loop import TorchLoop
from tribench_torch.tuned.products import fastest_product as product

__all__ = ["Refused", "fuse", "product", "tune_process", "warm_compiler"]


def fuse(
    model: nn.Module, optimizer: Any, step: Step, x: Any, y: Any, batches: Any = None
) -> TorchLoop:
    """A compiled loop that trains `model` with `step(model, optimizer, x, y)`.

    Each row of `batches` holds the row numbers of one mini-batch; without it, every step takes
    all the rows. `loop(n)` takes n more steps and gives their losses, or raises `Refused`.
    """
    tune_process()
    return TorchLoop(model, optimizer, step, x, y, batches)


def tune_process() -> dict[str, str]:
    options = {"inductor": str(options_for(runtime.device)), "flush_denormal": "True"}
    return keep_freed_memory() | options
