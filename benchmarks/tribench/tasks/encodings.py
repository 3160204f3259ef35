"""How new data becomes a model's inputs. Each holds plain numbers, so that it can be saved."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tribench.errors import InputError
from tribench.interface import Array

Encoded = tuple[Array, Callable[[Array], Array]]  # and what takes predictions to the data's units


@dataclass(frozen=True)
class Powers:
    degree: int
    intercept: bool

    def __call__(self, x: Array) -> Encoded:
        x = x ** np.arange(1, self.degree + 1) if self.degree > 1 else x
        return np.column_stack([np.ones(len(x)), x]) if self.intercept else x, np.positive


@dataclass(frozen=True)
class Scaling:
    x_offset: list[float]
    x_spread: list[float]
    y_offset: list[float]
    y_spread: list[float]

    def __call__(self, x: Array) -> Encoded:
        return (x - self.x_offset) / self.x_spread, lambda y: y * self.y_spread + self.y_offset


@dataclass(frozen=True)
class Windows:
    """Continues a series: one forecast follows its end, and one follows each later value."""

    log: bool
    trend: list[float]  # a polynomial's coefficients, with `domain` mapped to [-1, 1]
    domain: list[float]
    spread: float
    last_times: list[float]  # of one window
    last_values: list[float]
    length: int  # of the series

    def __call__(self, later: Array) -> Encoded:
        window, end = len(self.last_values), self.last_times[-1]
        if end - self.last_times[0] != window - 1:
            raise InputError("the series has a gap in its last window, so it cannot be continued")
        if self.log and (later <= 0).any():
            raise InputError("this model takes logarithms, so it needs values above 0")
        forward, back = (np.log, np.exp) if self.log else (np.positive, np.positive)
        times = np.append(self.last_times, end + 1 + np.arange(later.size + 1))
        trend = np.polynomial.Polynomial(self.trend, self.domain)(times)
        scaled = (forward(np.append(self.last_values, later)) - trend[:-1]) / self.spread
        inputs = sliding_window_view(scaled, window)[..., None]
        return inputs, lambda predictions: back(predictions * self.spread + trend[window:, None])


Encoding = Powers | Scaling | Windows
