"""Compiles a pure step so that it updates its state in place, and repeats it."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from tribench_torch.tuned.compiling import compile_in_place
from tribench_torch.tuned.tracing import PureStep

Repeat = Callable[[int], Tensor]  # takes so many steps, and gives their losses

MOST_STEPS = 16_384  # in one call, which is the size of the buffer of losses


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
    if like_loss.is_cuda:
        call = _as_cuda_graph(call)

    def run(steps: int) -> Tensor:
        calls.zero_()
        wanted.fill_(steps)
        for _ in range(-(-steps // unroll)):
            call()
        torch.autograd.graph.increment_version(step.state)  # as any write in place would
        return losses.flatten()[:steps]

    return run


def _as_cuda_graph(call: Callable[[], object]) -> Callable[[], object]:
    """Records the kernels that the call launches, so that one launch replays them all."""
    stream = torch.cuda.Stream()  # compiling and tuning must be over before the recording
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        for _ in range(3):
            call()
    torch.cuda.current_stream().wait_stream(stream)
    recording: Any = torch.cuda.CUDAGraph()
    recording.keep_alive = call  # a recording has only the addresses of what it uses
    with torch.cuda.graph(recording):
        call()
    return recording.replay
