"""The compiled ways to repeat a pure step."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from tribench_torch.tuned.compiling import compile_whole
from tribench_torch.tuned.tracing import PureStep, Tensors

Repeat = Callable[[int], Tensor]  # takes so many steps, and gives their losses

MOST_STEPS = 1024  # in one call: a while_loop copies its buffer of losses at every iteration


def while_loop(step: PureStep, like_loss: Tensor, unroll: int) -> Repeat:
    """With several steps to an iteration, those past the last are computed and thrown away."""

    def run(steps: Tensor, state: Tensors, data: Tensors) -> Tensor:
        def iteration(i: Tensor, losses: Tensor, *carried: Tensor) -> tuple[Tensor, ...]:
            state, loss = step.graph(list(carried), data)
            found = [loss]
            for k in range(1, unroll):
                following, loss = step.graph(state, data)
                wanted = i * unroll + k < steps
                state = [new.where(wanted, old) for new, old in zip(following, state, strict=True)]
                found.append(loss)
            return i + 1, losses.index_put((i.view(1),), torch.stack(found)[None]), *state

        losses = like_loss.new_zeros(MOST_STEPS // unroll, unroll)
        start = (torch.zeros_like(steps), losses, *state)
        _, losses, *final = torch.while_loop(lambda i, *_: i * unroll < steps, iteration, start)
        _overwrite(state, final)
        return losses.flatten()

    compiled = compile_whole(run, like_loss.device)
    return lambda steps: compiled(torch.tensor(steps), step.state, step.data)[:steps]


def cuda_graph(step: PureStep, like_loss: Tensor) -> Repeat:
    """Record the compiled step once, and replay it: a while_loop would wait for the host."""

    def one_step(state: Tensors, data: Tensors) -> Tensor:
        following, loss = step.graph(state, data)
        _overwrite(state, following)
        return loss

    compiled = compile_whole(one_step, like_loss.device)
    losses = like_loss.new_zeros(MOST_STEPS)
    position = losses.new_zeros(1, dtype=torch.int64)

    stream = torch.cuda.Stream()  # compiling and tuning must be over before the recording
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        for _ in range(3):
            compiled(step.state, step.data)
    torch.cuda.current_stream().wait_stream(stream)
    recording: Any = torch.cuda.CUDAGraph()
    recording.keep_alive = compiled, step  # a recording has only the addresses of what it uses
    with torch.cuda.graph(recording):
        losses.index_copy_(0, position, compiled(step.state, step.data).view(1))
        position += 1

    def run(steps: int) -> Tensor:
        position.zero_()
        for _ in range(steps):
            recording.replay()
        return losses[:steps]

    return run


def _overwrite(tensors: Tensors, values: Tensors) -> None:
    for tensor, value in zip(tensors, values, strict=True):
        tensor.copy_(value)
