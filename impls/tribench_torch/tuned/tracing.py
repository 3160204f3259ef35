"""Turns an ordinary training step, which works in place, into a pure function of its state.

torch.compile alone would break its graph at `backward()` and again at `optimizer.step()`.
"""

import weakref
from collections.abc import Callable
from dataclasses import dataclass
from itertools import compress
from operator import not_
from typing import Any
from unittest import mock

import torch
from torch import Tensor
from torch.fx.experimental.proxy_tensor import make_fx

from tribench_shared.tuned.snapshot import Snapshot

Tensors = list[Tensor]


@dataclass
class PureStep:
    graph: Callable[[Tensors, Tensors], tuple[Tensors, Tensor]]  # to the next state, and the loss
    state: Tensors  # what the step changes
    data: Tensors  # what it only reads


def trace(
    step: Callable[..., Tensor], arguments: Tensors, snapshot: Snapshot, moved: Tensors
) -> PureStep:
    """`snapshot` has the tensors that `step` reaches other than through its arguments.

    `moved` are some that it is known to change. Batch normalisation does not mark its changes.
    """
    real = [*arguments, *snapshot.tensors]
    changes: list[bool] = []

    def pure(inputs: Tensors) -> tuple[Tensors, Tensor]:
        traced = {
            id(old): new.view(old.shape).clone().requires_grad_(old.requires_grad)
            for old, new in zip(real, inputs, strict=True)
        }

        def swap(value: Any) -> Any:
            if isinstance(value, weakref.ref) and id(value()) in traced:  # nn.LSTM keeps these
                return weakref.ref(traced[id(value())])
            return traced.get(id(value), value)

        versions = {key: tensor._version for key, tensor in traced.items()}
        versions |= dict.fromkeys(map(id, moved), -1)
        snapshot.substitute(swap)  # the step now finds the traced tensors in place of the real ones
        try:
            loss = step(*map(swap, arguments))
        finally:
            snapshot.restore()
        changes.extend(tensor._version != versions[key] for key, tensor in traced.items())
        changed = compress(traced.values(), changes)
        return [torch.atleast_1d(tensor.detach()) for tensor in changed], loss.detach()

    # Inductor takes a float64 scalar, such as Adam's step, by value, and loses its update.
    inputs = [torch.atleast_1d(tensor.detach()) for tensor in real]
    # As under Dynamo, torch.optim then counts its steps in tensors.
    with mock.patch("torch.compiler.is_compiling", return_value=True):
        module = make_fx(pure, tracing_mode="fake", _allow_non_fake_inputs=True)(inputs)
    for node in reversed(module.graph.nodes):
        if getattr(node.target, "namespace", None) == "profiler":  # torch.optim's annotations
            module.graph.erase_node(node)
    module.recompile()

    def graph(state: Tensors, data: Tensors) -> tuple[Tensors, Tensor]:
        changing, fixed = iter(state), iter(data)
        return module([next(changing if changed else fixed) for changed in changes])

    state, data = compress(inputs, changes), compress(inputs, map(not_, changes))
    return PureStep(graph, list(state), list(data))
