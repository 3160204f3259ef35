"""Turns an ordinary training step into one compiled graph, and that into a loop.

torch.compile alone breaks the graph at `backward()` and at `optimizer.step()`. So the step is
first traced, through autograd and torch.optim, into a pure function of its state.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any
from unittest import mock

import torch
from torch import Tensor
from torch.fx import GraphModule
from torch.fx.experimental.proxy_tensor import make_fx

from tribench.interface import chunks
from tribench_torch.runtime import compile_whole

Loop = Callable[[int], list[Tensor]]  # takes so many steps, and gives their losses
Tensors = list[Tensor]

CHUNK = 1024  # steps in one call: a while_loop copies its buffer of losses at every step


@contextmanager
def traceable(optimizer: Any) -> Iterator[None]:
    """Make torch.optim count its steps in tensors, as it does under Dynamo."""
    for group in getattr(optimizer, "param_groups", []):
        group.update(capturable=True, foreach=False)
    with mock.patch("torch.compiler.is_compiling", return_value=True):
        yield


def trace(step: Callable[[], Tensor], held: Tensors) -> tuple[GraphModule, Tensors, Tensors]:
    """A graph from (state, data) to (next state, loss), for a step that works in place.

    Of the tensors that the step holds, those that it changes are the state; the rest are data.
    """
    versions = [tensor._version for tensor in held]
    step()
    state = [t for t, version in zip(held, versions, strict=True) if t._version != version]
    data = [t for t, version in zip(held, versions, strict=True) if t._version == version]

    # Tracing follows tensors by identity, so those that the step holds become the graph's inputs.
    in_place = make_fx(lambda state, data: step())(state, data)
    for node in reversed(in_place.graph.nodes):
        if getattr(node.target, "namespace", None) == "profiler":  # torch.optim's annotations
            in_place.graph.erase_node(node)
    in_place.recompile()

    def pure(state: Tensors, data: Tensors) -> tuple[Tensors, Tensor]:
        state = [tensor.clone() for tensor in state]
        return state, in_place(state, data)

    state, data = [t.detach() for t in state], [t.detach() for t in data]
    graph = make_fx(torch.func.functionalize(pure))(state, data)
    graph.graph.eliminate_dead_code()
    graph.recompile()
    return graph, state, data


def python_loop(graph: GraphModule, state: Tensors, data: Tensors) -> Loop:
    @compile_whole
    def step(state: Tensors, data: Tensors) -> Tensor:
        following, loss = graph(state, data)
        for tensor, value in zip(state, following, strict=True):
            tensor.copy_(value)
        return loss

    return lambda steps: [step(state, data) for _ in range(steps)]


def compiled_loop(graph: GraphModule, state: Tensors, data: Tensors) -> Loop:
    @compile_whole
    def run(steps: Tensor, state: Tensors, data: Tensors) -> Tensor:
        def body(i: Tensor, losses: Tensor, *carried: Tensor) -> tuple[Tensor, ...]:
            following, loss = graph(list(carried), data)
            return i + 1, losses.index_put((i.view(1),), loss.view(1)), *following

        start = (torch.zeros_like(steps), data[0].new_zeros(CHUNK), *state)
        _, losses, *final = torch.while_loop(lambda i, *_: i < steps, body, start)
        for tensor, value in zip(state, final, strict=True):
            tensor.copy_(value)
        return losses

    return lambda steps: [run(torch.tensor(n), state, data)[:n] for n in chunks(steps, CHUNK)]


def cuda_graph_loop(graph: GraphModule, state: Tensors, data: Tensors) -> Loop:
    """Record the compiled step once, and replay it: a while_loop would wait for the host."""
    step = python_loop(graph, state, data)
    losses = data[0].new_zeros(CHUNK)
    position = losses.new_zeros(1, dtype=torch.int64)
    saved = [tensor.clone() for tensor in state]

    stream = torch.cuda.Stream()  # compiling and tuning must be over before the recording
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        step(3)
    torch.cuda.current_stream().wait_stream(stream)
    recording = torch.cuda.CUDAGraph()
    with torch.cuda.graph(recording):
        losses.index_copy_(0, position, step(1)[0].view(1))
        position += 1
    for tensor, value in zip(state, saved, strict=True):
        tensor.copy_(value)

    def run(steps: int) -> Tensor:
        position.zero_()
        for _ in range(steps):
            recording.replay()
        return losses[:steps].clone()

    return lambda steps: [run(n) for n in chunks(steps, CHUNK)]
