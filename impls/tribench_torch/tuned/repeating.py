"""Compiles a pure step so that it updates its state in place, and repeats it."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor

from tribench_torch.tuned.compiling import compile_in_place
from tribench_torch.tuned.tracing import PureStep

Repeat = Callable[[int], Tensor]  # takes so many steps, and gives their losses

MOST_STEPS = 16_384  # in one call, which is the size of the buffer of losses
CALLS_PER_GRAPH = 16  # so that many small steps share the cost of one launch


def repeater(step: PureStep, like_loss: Tensor, unroll: int) -> Repeat:
    """With several steps to a compiled call, those past the last are computed and thrown away."""
    losses = like_loss.new_zeros(MOST_STEPS // unroll, unroll)
    calls, wanted = (like_loss.new_zeros(1, dtype=torch.int64) for _ in range(2))

    def advance(losses: Tensor, calls: Tensor, wanted: Tensor, *tensors: Tensor) -> None:
        own, data = list(tensors[: len(step.state)]), list(tensors[len(step.state) :])
        state, loss = step.graph(own, data)
        found = [loss]
        for k in range(1, unroll):
            following, loss = step.graph(state, data)
            is_wanted = calls * unroll + k < wanted
            state = [new.where(is_wanted, old) for new, old in zip(following, state, strict=True)]
            found.append(loss)
        for tensor, value in zip(own, state, strict=True):
            tensor.copy_(value)
        losses.index_put_((calls,), torch.stack(found)[None])
        calls += 1

    call = compile_in_place(advance, [losses, calls, wanted, *step.state, *step.data])
    call_times = _in_cuda_graphs(call) if like_loss.is_cuda else partial(_call_times, call)

    def run(steps: int) -> Tensor:
        calls.zero_()
        wanted.fill_(steps)
        call_times(-(-steps // unroll))
        torch.autograd.graph.increment_version(step.state)  # as any write in place would
        return losses.flatten()[:steps]

    return run


def _call_times(call: Callable[[], object], count: int) -> None:
    for _ in range(count):
        call()


def _in_cuda_graphs(call: Callable[[], object]) -> Callable[[int], None]:
    """Records the kernels that the call launches, so that one launch replays them all."""
    stream = torch.cuda.Stream()  # compiling and tuning must be over before the recording
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        _call_times(call, 3)
    torch.cuda.current_stream().wait_stream(stream)

    pool = torch.cuda.graph_pool_handle()  # no scratch memory outlives a call, so they can share it
    one: Any = torch.cuda.CUDAGraph()
    many: Any = torch.cuda.CUDAGraph()
    for graph, count in ((one, 1), (many, CALLS_PER_GRAPH)):
        graph.keep_alive = call  # a recording has only the addresses of what it uses
        with torch.cuda.graph(graph, pool):
            _call_times(call, count)

    def replay(count: int) -> None:
        _call_times(many.replay, count // CALLS_PER_GRAPH)
        _call_times(one.replay, count % CALLS_PER_GRAPH)

    return replay
