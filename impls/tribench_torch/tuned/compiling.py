"""torch.compile with tuned options."""

from collections.abc import Callable
from functools import cache
from types import FunctionType
from typing import Any

import torch

from tribench_torch import runtime

OPTIONS: dict[str, Any] = {
    "pattern_matcher": False,  # in 2.13, folding a sum into a product drops SGD's learning rate
    "fallback_random": True,  # dropout then draws the same numbers as the plain step
}
if torch.__version__ < "2.13":  # its planner loses its place inside a while_loop
    OPTIONS["allow_buffer_reuse"] = False
PARALLEL_FROM = 32_768  # values in a loop; waking other threads for less costs more than it saves


def options_for(device: torch.device) -> dict[str, Any]:
    if device.type != "cpu":
        return OPTIONS
    return OPTIONS | {
        "cpp_wrapper": True,  # no Python in the compiled code, loops included
        "cpp.min_chunk_size": PARALLEL_FROM // max(torch.get_num_threads(), 2),  # for each thread
    }


def compile_whole(function: Any, device: torch.device) -> Callable[..., Any]:
    """With a graph break as an error."""
    # Dynamo keeps at most 8 variants for each code object, so every loop gets a copy of its own.
    code = function.__code__.replace()
    copy = FunctionType(code, function.__globals__, closure=function.__closure__)
    return torch.compile(copy, fullgraph=True, dynamic=False, options=options_for(device))


@cache
def warm_compiler() -> None:
    runtime.require_compiler()
    compile_whole(lambda x: x.sin() + 1, runtime.device)(torch.ones(64, device=runtime.device))
