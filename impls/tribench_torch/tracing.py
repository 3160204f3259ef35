"""Turns an ordinary training step, which works in place, into a pure function of its state.

torch.compile alone would break its graph at `backward()` and again at `optimizer.step()`.
"""

import copy
from collections.abc import Callable
from dataclasses import dataclass
from itertools import compress
from operator import not_
from typing import Any
from unittest import mock

import torch
from torch import Tensor
from torch.fx.experimental.proxy_tensor import make_fx

from tribench_torch.kernels import Kernels

Tensors = list[Tensor]


@dataclass
class PureStep:
    graph: Callable[[Tensors, Tensors], tuple[Tensors, Tensor]]  # to the next state, and the loss
    state: Tensors  # what the step changes
    data: Tensors  # what it only reads


def trace(step: Callable[..., Tensor], objects: Any, held: Tensors, kernels: Kernels) -> PureStep:
    """`held` are the tensors inside the objects that `step` takes."""
    changes: list[bool] = []

    def pure(tensors: Tensors) -> tuple[Tensors, Tensor]:
        twins = {
            id(old): new.view(old.shape).clone() for old, new in zip(held, tensors, strict=True)
        }
        for old in held:
            twins[id(old)].requires_grad_(old.requires_grad).grad = twins.get(id(old.grad))
        versions = [twin._version for twin in twins.values()]
        with kernels:
            loss = step(*copy.deepcopy(objects, dict(twins)))  # the copy takes the twins in
        changes.extend(t._version != v for t, v in zip(twins.values(), versions, strict=True))
        return [torch.atleast_1d(t.detach()) for t in compress(twins.values(), changes)], loss

    # torch.compile takes a float64 scalar, such as Adam's step, by value, and loses its update.
    tensors = [torch.atleast_1d(tensor.detach()) for tensor in held]
    # As under Dynamo, torch.optim then counts its steps in tensors.
    with mock.patch("torch.compiler.is_compiling", return_value=True):
        module = make_fx(pure, kernels.operations, "fake", _allow_non_fake_inputs=True)(tensors)
    for node in reversed(module.graph.nodes):
        if getattr(node.target, "namespace", None) == "profiler":  # torch.optim's annotations
            module.graph.erase_node(node)
    module.recompile()

    def graph(state: Tensors, data: Tensors) -> tuple[Tensors, Tensor]:
        changing, fixed = iter(state), iter(data)
        return module([next(changing if changed else fixed) for changed in changes])

    state, data = compress(tensors, changes), compress(tensors, map(not_, changes))
    return PureStep(graph, list(state), list(data))
