"""The compiled ways to repeat a pure step."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from tribench.interface import chunks
from tribench_torch.runtime import compile_whole
from tribench_torch.tracing import PureStep, Tensors

Loop = Callable[[int], Tensors]  # takes so many steps, and gives their losses

CHUNK = 1024  # steps in one call: a while_loop copies its buffer of losses at every turn


def python_loop(step: PureStep) -> Loop:
    @compile_whole
    def run(state: Tensors, data: Tensors) -> Tensor:
        following, loss = step.graph(state, data)
        _overwrite(state, following)
        return loss

    return lambda steps: [run(step.state, step.data) for _ in range(steps)]


def fused_loop(step: PureStep, unroll: int) -> Loop:
    """With several steps to a turn, those past the last are computed and thrown away."""

    @compile_whole
    def run(steps: Tensor, state: Tensors, data: Tensors) -> Tensor:
        def turn(i: Tensor, losses: Tensor, *carried: Tensor) -> tuple[Tensor, ...]:
            state, loss = step.graph(list(carried), data)
            found = [loss]
            for k in range(1, unroll):
                following, loss = step.graph(state, data)
                wanted = i * unroll + k < steps
                state = [new.where(wanted, old) for new, old in zip(following, state, strict=True)]
                found.append(loss)
            return i + 1, losses.index_put((i.view(1),), torch.stack(found)[None]), *state

        start = (torch.zeros_like(steps), data[0].new_zeros(CHUNK // unroll, unroll), *state)
        _, losses, *final = torch.while_loop(lambda i, *_: i * unroll < steps, turn, start)
        _overwrite(state, final)
        return losses.flatten()

    return lambda steps: [
        run(torch.tensor(n), step.state, step.data)[:n] for n in chunks(steps, CHUNK)
    ]


def cuda_graph_loop(step: PureStep) -> Loop:
    """Record the compiled step once, and replay it: a while_loop would wait for the host."""
    compiled = python_loop(step)
    losses = step.data[0].new_zeros(CHUNK)
    position = losses.new_zeros(1, dtype=torch.int64)
    saved = [tensor.clone() for tensor in step.state]

    stream = torch.cuda.Stream()  # compiling and tuning must be over before the recording
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        compiled(3)
    torch.cuda.current_stream().wait_stream(stream)
    recording: Any = torch.cuda.CUDAGraph()
    recording.keep_alive = compiled  # a recording has only the addresses of tensors and kernels
    with torch.cuda.graph(recording):
        losses.index_copy_(0, position, compiled(1)[0].view(1))
        position += 1
    _overwrite(step.state, saved)

    def run(steps: int) -> Tensor:
        position.zero_()
        for _ in range(steps):
            recording.replay()
        return losses[:steps].clone()

    return lambda steps: [run(n) for n in chunks(steps, CHUNK)]


def _overwrite(tensors: Tensors, values: Tensors) -> None:
    for tensor, value in zip(tensors, values, strict=True):
        tensor.copy_(value)
