"""Operations for the CPU that replace PyTorch's own throughout a traced step."""

from typing import Any

import torch
from torch import Tensor
from torch._inductor.inductor_prims import force_stride_order

from tribench_shared.tuned.shapes import NARROW

LARGE = 2**22  # multiplications, from which oneDNN repays the cost of calling it


def fastest_product(a: Tensor, b: Tensor) -> Tensor:
    if a.is_cpu and a.dtype == torch.float32 and torch.backends.mkldnn.is_available():
        return torch.ops.mkldnn._linear_pointwise(a, b.T, None, "none", [], "")  # oneDNN's
    return a @ b


@torch.library.custom_op("tribench::onednn_product", mutates_args=())
def onednn_product(a: Tensor, b: Tensor) -> Tensor:
    """PyTorch's own oneDNN kernel, which Inductor would take only for constant weights."""
    return fastest_product(a, b)


@onednn_product.register_fake
def _(a: Tensor, b: Tensor) -> Tensor:
    return a.new_empty(len(a), b.shape[1])


def product(a: Tensor, b: Tensor) -> Any:
    (m, k), n = a.shape, b.shape[1]
    if min(m, k, n) == 1 or sorted([m, k, n])[1] <= NARROW:
        # As plain arithmetic, which Inductor fuses with its neighbours.
        if k <= NARROW:
            return sum(a[:, i, None] * b[i] for i in range(k))
        return (a[:, None] * b.T).sum(2)
    if a.dtype == torch.float32 and m * k * n >= LARGE:
        return onednn_product(a.contiguous(), b)
    return NotImplemented


def product_and_sum(bias: Tensor, a: Tensor, b: Tensor, beta: float = 1, alpha: float = 1) -> Any:
    result = product(a, b)
    return result if result is NotImplemented else alpha * result + beta * bias


def power(base: float, exponent: Tensor) -> Any:
    """Stored once; Inductor would work Adam's bias correction out again for every weight."""
    if not exponent.is_floating_point():
        return NotImplemented
    result = torch.full_like(exponent, base).pow(exponent)
    return force_stride_order(result, result.stride())


aten = torch.ops.aten
# Each gives NotImplemented where PyTorch's own operation is better.
PRODUCTS: dict[Any, Any] = {aten.mm.default: product, aten.addmm.default: product_and_sum}
REPLACEMENTS = PRODUCTS | {aten.pow.Scalar: power}
