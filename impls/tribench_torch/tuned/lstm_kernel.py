"""Stands in for nn.LSTM, which torch.compile refuses.

A short window is written out, for the compiler to fuse. A long one would compile for minutes, and
gains nothing over PyTorch's own kernel, so that becomes a single operation of the graph.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import linear

from tribench_shared.tuned.shapes import is_short

Tensors = list[Tensor]


def marked_zeros(*arguments: Any, **options: Any) -> Tensor:
    """Stands in for `torch.zeros`, from which nn.LSTM makes its first state."""
    zeros: Any = torch.zeros(*arguments, **options)
    zeros.version_when_zero = zeros._version
    return zeros


def implements(*arguments: Any) -> bool:
    """Whether a call of `torch.lstm` uses only the options that `lstm` has."""
    if not isinstance(arguments[1], tuple | list):  # a packed sequence
        return False
    _, _, parameters, has_biases, layers, dropout, _, bidirectional, _ = arguments
    has_projections = len(parameters) != 4 * layers
    return has_biases and not (dropout or bidirectional or has_projections)


def lstm(
    x: Tensor, first_state: tuple[Tensor, Tensor], parameters: Tensors, batch_first: bool
) -> tuple[Tensor, Tensor, Tensor]:
    sequence = x.transpose(0, 1) if batch_first else x
    if is_short(len(sequence)):
        sequence, h, c = unrolled(sequence, *first_state, parameters)
    else:
        sequence, h, c = stock_lstm([sequence.contiguous(), *first_state, *parameters])
    return sequence.transpose(0, 1) if batch_first else sequence, h, c


def unrolled(sequence: Tensor, first_h: Tensor, first_c: Tensor, parameters: Tensors) -> Tensors:
    from_zero = getattr(first_h, "version_when_zero", None) == first_h._version
    from_zero &= len(sequence) > 1  # or the recurrent weights would get no gradient, not a zero one
    last_h, last_c = [], []
    for layer, (h, c) in enumerate(zip(first_h, first_c, strict=True)):
        kernel, recurrent, bias, second_bias = parameters[4 * layer : 4 * layer + 4]
        hs: Tensors = []
        for z in linear(sequence, kernel, bias + second_bias):  # for all time steps at once
            if hs or not from_zero:  # a zero state needs no product
                z = z + linear(h, recurrent)
            i, f, g, o = z.chunk(4, dim=-1)
            c = f.sigmoid() * c + i.sigmoid() * g.tanh()
            hs.append(h := o.sigmoid() * c.tanh())
        sequence = torch.stack(hs)
        last_h.append(h)
        last_c.append(c)
    return [sequence, torch.stack(last_h), torch.stack(last_c)]


# The compiler cannot know the size of oneDNN's or cuDNN's workspace. So autograd's record of the
# forward call waits here for the backward call, under the address of its output.
_records: dict[int, tuple[Tensors, tuple[Tensor, ...]]] = {}


@torch.library.custom_op("tribench::lstm", mutates_args=())
def stock_lstm(tensors: list[Tensor]) -> list[Tensor]:
    """From the sequence, the first h and c, and the parameters."""
    with _autograd_on(), torch.enable_grad():
        x, h, c, *parameters = leaves = [copy.requires_grad_() for copy in _copies(tensors)]
        outputs = torch.lstm(x, (h, c), parameters, True, len(h), 0.0, True, False, False)
    results = _copies(outputs)
    _records[results[0].data_ptr()] = leaves, outputs
    return results


@torch.library.custom_op("tribench::lstm_backward", mutates_args=())
def stock_lstm_backward(
    output: Tensor, tensors: list[Tensor], upstream: list[Tensor]
) -> list[Tensor]:
    leaves, outputs = _records.pop(output.data_ptr())
    with _autograd_on():
        gradients = torch.autograd.grad(outputs, leaves, upstream)
    return _copies(gradients)


def _copies(tensors: Sequence[Tensor]) -> Tensors:
    """The compiler reuses any memory that it takes for dead, and it cannot see the record."""
    return [tensor.detach().clone(memory_format=torch.contiguous_format) for tensor in tensors]


def _autograd_on() -> Any:
    """A custom operation runs beneath autograd."""
    return torch._C._SetExcludeDispatchKeyGuard(torch._C.DispatchKey.AutogradFunctionality, False)


def _output_shapes(tensors: Tensors) -> Tensors:
    x, h, c = tensors[:3]
    return [x.new_empty(*x.shape[:2], h.shape[2]), h.new_empty(h.shape), c.new_empty(c.shape)]


stock_lstm.register_fake(_output_shapes)
stock_lstm_backward.register_fake(lambda _, tensors, __: [t.new_empty(t.shape) for t in tensors])
stock_lstm.register_autograd(
    lambda ctx, upstream: stock_lstm_backward(
        ctx.saved_tensors[0], ctx.saved_tensors[1:], upstream
    ),
    setup_context=lambda ctx, inputs, output: ctx.save_for_backward(output[0], *inputs[0]),
)
