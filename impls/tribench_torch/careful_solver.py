"""Least squares that is right by default: `method=auto`. See docs/least-squares.md."""

import torch
from torch import Tensor

WELL_CONDITIONED = 1e4  # for XᵀX; up to here Cholesky alone keeps 12 digits
REFINEMENTS = 3


def auto(x: Tensor, y: Tensor) -> Tensor:
    dtype, x, y = x.dtype, x.double(), y.double()
    gram = x.T @ x
    scale = gram.diagonal().rsqrt()[:, None]
    gram = gram * scale * scale.T
    lower, failed = torch.linalg.cholesky_ex(gram)
    inverse = _inverse_of_gram(lower.T)
    condition = gram.abs().sum(0).max() * inverse.abs().sum(0).max()
    quick = scale * (inverse @ (scale * (x.T @ y)))
    trusted = (failed == 0) & (condition < WELL_CONDITIONED)
    return (quick if trusted else refined_qr(x, y)).to(dtype)


def refined_qr(x: Tensor, y: Tensor) -> Tensor:
    """QR, then corrections from residuals that carry more digits than float64 has."""
    both = torch.cat([x, y], dim=1)
    scale = _power_above(both)
    both = both / scale
    n, bits = x.shape[1], (53 - max(both.shape).bit_length()) // 2
    r = torch.linalg.qr(both, mode="r").R
    r, w = r[:n, :n], torch.linalg.solve_triangular(r[:n, :n], r[:n, n:], upper=True)

    high = _leading(both, bits)
    low = both - high
    for _ in range(REFINEMENTS):
        v = torch.cat([-w, w.new_ones(1, 1)])
        v_high = _leading(v, bits)
        exact, rest = high @ v_high, high @ (v - v_high) + low @ v
        residual = _leading(exact + rest, bits)
        rest = (exact - residual) + rest
        # Written with +, torch.compile would fold the small part into the exact product.
        slope = torch.stack([high.T @ residual, high.T @ rest + low.T @ (residual + rest)]).sum(0)
        half = torch.linalg.solve_triangular(r.T, slope[:n], upper=False)
        w = w + torch.linalg.solve_triangular(r, half, upper=True)
    return w * scale[n] / scale[:n, None]


def _inverse_of_gram(r: Tensor) -> Tensor:
    identity = torch.eye(len(r), dtype=r.dtype, device=r.device)
    r_inverse = torch.linalg.solve_triangular(r, identity, upper=True)
    return r_inverse @ r_inverse.T


def _power_above(a: Tensor) -> Tensor:
    """For each column, a power of two above its values: dividing by it rounds nothing."""
    exponent = a.abs().amax(0).clamp(min=1e-200).log2().floor().long() + 1
    return ((exponent + 1023) << 52).view(torch.float64)


def _leading(a: Tensor, bits: int) -> Tensor:
    """Each column cut to its leading bits, so that sums of products of such parts are exact."""
    unit = _power_above(a) / 2**bits
    return torch.round(a / unit) * unit
