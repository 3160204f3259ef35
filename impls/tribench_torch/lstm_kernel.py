"""The LSTM written out, since torch.compile refuses nn.LSTM."""

from typing import Any

import torch
from torch import Tensor
from torch.fx.experimental.proxy_tensor import make_fx
from torch.nn.functional import linear
from torch.utils._python_dispatch import _disable_current_modes

UNROLL = 4  # longer windows are scanned, or compiling would take longer with every time step


def lstm(
    x: Tensor,
    first_state: tuple[Tensor, Tensor],
    parameters: list[Tensor],
    has_biases: bool,
    layers: int,
    dropout: float,
    training: bool,
    bidirectional: bool,
    batch_first: bool,
) -> tuple[Tensor, Tensor, Tensor]:
    """Stands in for `torch.lstm`, which nn.LSTM calls."""
    if dropout or bidirectional or not has_biases or len(parameters) != 4 * layers:
        raise NotImplementedError("only a plain nn.LSTM with biases can be compiled")
    sequence = x.transpose(0, 1) if batch_first else x
    recur = unrolled if len(sequence) <= UNROLL else Scanned.apply
    last_h, last_c = [], []
    for layer, (h, c) in enumerate(zip(*first_state, strict=True)):
        kernel, recurrent, bias, second_bias = parameters[4 * layer : 4 * layer + 4]
        inputs = linear(sequence, kernel, bias + second_bias)  # for all time steps at once
        sequence, c = recur(inputs, recurrent, h, c)
        last_h.append(sequence[-1])
        last_c.append(c)
    output = sequence.transpose(0, 1) if batch_first else sequence
    return output, torch.stack(last_h), torch.stack(last_c)


def gates(z: Tensor, c: Tensor) -> tuple[Tensor, Tensor]:
    i, f, g, o = z.chunk(4, dim=-1)
    c = f.sigmoid() * c + i.sigmoid() * g.tanh()
    return o.sigmoid() * c.tanh(), c


def unrolled(inputs: Tensor, recurrent: Tensor, h: Tensor, c: Tensor) -> tuple[Tensor, Tensor]:
    hs = []
    for z in inputs:
        h, c = gates(z + linear(h, recurrent), c)
        hs.append(h)
    return torch.stack(hs), c


class Scanned(torch.autograd.Function):
    """The recurrence as one scan each way; scan's own backward pass cannot be traced.

    The gates are differentiated by autograd. The recurrent weights' gradient is one product.
    """

    @staticmethod
    def forward(ctx: Any, inputs: Tensor, recurrent: Tensor, h: Tensor, c: Tensor) -> Any:
        def step(h: Tensor, c: Tensor, z: Tensor, recurrent: Tensor) -> list[Tensor]:
            z = z + linear(h, recurrent)
            next_h, next_c = gates(z, c)
            return [next_h, next_c, next_h.clone(), z, c.clone()]

        _, last_c, hs, zs, cs = _scan(step, [h, c], [inputs], recurrent)
        ctx.save_for_backward(recurrent, h, hs, zs, cs)
        return hs, last_c

    @staticmethod
    def backward(ctx: Any, d_hs: Tensor, d_c: Tensor) -> Any:  # type: ignore[override]
        recurrent, h, hs, zs, cs = ctx.saved_tensors
        with _disable_current_modes():  # autograd does not run inside a scan, so trace it here
            pull_back = make_fx(_gates_backward)(*(t[0].clone() for t in (zs, cs, hs, cs)))

        def step(d_h: Tensor, d_c: Tensor, t: Tensor, *whole: Tensor) -> list[Tensor]:
            z, c, from_above = (each.index_select(0, t)[0] for each in whole[:3])
            d_z, d_c = pull_back(z, c, d_h + from_above, d_c)
            return [d_z @ whole[3], d_c, d_z]

        times = torch.arange(len(zs) - 1, -1, -1, device=zs.device)[:, None]
        d_h, d_c, d_zs = _scan(step, [torch.zeros_like(h), d_c], [times], zs, cs, d_hs, recurrent)
        d_zs = d_zs.flip(0)
        earlier_hs = torch.cat([h[None], hs[:-1]])
        return d_zs, d_zs.flatten(0, 1).T @ earlier_hs.flatten(0, 1), d_h, d_c


def _gates_backward(z: Tensor, c: Tensor, d_h: Tensor, d_c: Tensor) -> Any:
    return torch.func.vjp(gates, z, c)[1]((d_h, d_c))


def _scan(step: Any, carried: list[Tensor], sequences: list[Tensor], *fixed: Tensor) -> Any:
    carried = [tensor.detach().clone() for tensor in carried]
    sequences = [tensor.detach() for tensor in sequences]
    return torch.ops.higher_order.scan(step, carried, sequences, tuple(t.detach() for t in fixed))
