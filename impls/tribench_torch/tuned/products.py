"""Matrix products for the CPU, which replace PyTorch's own throughout a traced step."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor

from tribench_shared.tuned import trial
from tribench_shared.tuned.shapes import NARROW

LARGE = 2**22  # multiplications, from which a product repays the cost of calling it from Python
BLOCK, TALL = 16, 1024  # rows; a block stays in the cache while its columns are summed

_chosen: dict[object, Callable[[Tensor, Tensor], Tensor]] = {}


def _onednn_product(a: Tensor, b: Tensor) -> Tensor:
    """PyTorch's own oneDNN kernel, which Inductor would take only for constant weights."""
    return torch.ops.mkldnn._linear_pointwise(a.contiguous(), b.T, None, "none", [], "")


def fastest_product(a: Tensor, b: Tensor) -> Tensor:
    """Which library is faster depends on the processor and the shapes, so both are tried once."""
    if not (a.is_cpu and a.dtype == torch.float32 and torch.backends.mkldnn.is_available()):
        return a @ b
    key = (a.shape, a.stride(), b.shape, b.stride(), torch.get_num_threads())
    if key not in _chosen:
        ways: list[Callable[[Tensor, Tensor], Tensor]] = [torch.mm, _onednn_product]
        _chosen[key] = ways[trial.fastest([partial(_repeat, way, a, b) for way in ways])]
    return _chosen[key](a, b)


def _repeat(way: Callable[[Tensor, Tensor], Tensor], a: Tensor, b: Tensor, count: int) -> None:
    for _ in range(count):
        way(a, b)


@torch.library.custom_op("tribench::large_product", mutates_args=())
def large_product(a: Tensor, b: Tensor) -> Tensor:
    return fastest_product(a, b)


@large_product.register_fake
def _(a: Tensor, b: Tensor) -> Tensor:
    return a.new_empty(len(a), b.shape[1])


def product(a: Tensor, b: Tensor) -> Any:
    (m, k), n = a.shape, b.shape[1]
    if min(m, k, n) == 1 or sorted([m, k, n])[1] <= NARROW:
        # As plain arithmetic, which Inductor fuses with its neighbours.
        if k <= NARROW:
            return sum(a[:, i, None] * b[i] for i in range(k))
        terms = a[:, None] * b.T
        runs_down_columns = (a.stride(0) == 1 and m > NARROW) or (b.stride(1) == 1 and n > NARROW)
        return _sum_in_blocks(terms) if runs_down_columns and k > TALL else terms.sum(2)
    if a.dtype == torch.float32 and m * k * n >= LARGE:
        return large_product(a, b)
    return NotImplemented


def _sum_in_blocks(terms: Tensor) -> Tensor:
    """Summed whole, a tall matrix would be read once for each vector's width of its columns."""
    whole = terms.shape[2] // BLOCK * BLOCK
    blocks = terms[..., :whole].unflatten(2, (-1, BLOCK)).permute(2, 0, 1, 3)
    return blocks.sum(3).sum(0) + terms[..., whole:].sum(2)


def product_and_sum(bias: Tensor, a: Tensor, b: Tensor, beta: float = 1, alpha: float = 1) -> Any:
    result = product(a, b)
    return result if result is NotImplemented else alpha * result + beta * bias


# Each gives NotImplemented where PyTorch's own operation is better.
PRODUCTS: dict[Any, Any] = {
    torch.ops.aten.mm.default: product,
    torch.ops.aten.addmm.default: product_and_sum,
}
