"""Inductor, the compiler behind torch.compile, with tuned options."""

from collections.abc import Callable
from functools import cache
from typing import Any

import torch
from torch import Tensor
from torch._functorch import config as functorch_config
from torch._inductor import config
from torch._inductor.compile_fx import compile_fx, compile_fx_inner
from torch.fx.experimental.proxy_tensor import make_fx

from tribench_torch import runtime

OPTIONS: dict[str, Any] = {
    "pattern_matcher": False,  # in 2.13, folding a sum into a product drops SGD's learning rate
    "size_asserts": False,  # every call has the same tensors
    "fallback_random": True,  # dropout then draws the same numbers as the plain step
}
if hasattr(config.aot_inductor, "enable_line_tables"):  # debugging aids, which slow the compiler
    OPTIONS["aot_inductor.enable_line_tables"] = False
PARALLEL_FROM = 32_768  # values in a loop; waking other threads for less costs more than it saves


def options_for(device: torch.device) -> dict[str, Any]:
    if device.type != "cpu":
        return OPTIONS
    return OPTIONS | {
        "cpp_wrapper": True,  # no Python in the compiled code
        "cpp.vec_isa_ok": True,  # or it compiles a test program for each vector instruction set
        "cpp.min_chunk_size": PARALLEL_FROM // max(torch.get_num_threads(), 2),  # for each thread
    }


def compile_in_place(
    function: Callable[..., object], tensors: list[Tensor]
) -> Callable[[], object]:
    """Gives `function(*tensors)`, compiled, for a function that only writes into its arguments.

    torch.compile would trace it once more, and check its arguments again at every call.
    """
    compiled: list[Any] = []

    def compile_and_keep(*arguments: Any, **options: Any) -> Any:
        compiled.append(compile_fx_inner(*arguments, **options))
        return compiled[-1]

    def without_result(*arguments: Tensor) -> tuple[()]:
        function(*arguments)
        return ()

    graph = make_fx(without_result, tracing_mode="fake", _allow_non_fake_inputs=True)
    # Inductor's own cache stays on. A hit in this one would skip `compile_and_keep`.
    with torch.no_grad(), functorch_config.patch(enable_autograd_cache=False):
        options = options_for(tensors[0].device)
        wrapped: Any = compile_fx(graph(*tensors), tensors, compile_and_keep, options)
    runtime.note_compilation()
    if len({tensor.untyped_storage().data_ptr() for tensor in tensors}) < len(tensors):
        return lambda: wrapped(*tensors)  # the wrapper deals with tensors that share memory
    bare = compiled[0].current_callable
    return lambda: bare(tensors.copy())  # it empties the list


@cache
def warm_compiler() -> None:
    runtime.require_compiler()
    compile_in_place(lambda x: x.sin_(), [torch.ones(64, device=runtime.device)])()
