"""The types that every source of data returns."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Table:
    """Features and targets in their own units. In a series, the one feature is time."""

    x: NDArray[Any]  # (rows, features)
    y: NDArray[Any]  # (rows, outputs)
    features: tuple[str, ...]
    target: str
    needs_scaling: bool = True
    season: int | None = None  # rows in one cycle of a series
    levels: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # of one-hot columns
    certified: NDArray[Any] | None = None  # published least-squares coefficients

    def window_targets(self, window: int) -> NDArray[Any]:
        """The rows of a series that follow `window` others with no gap."""
        time = self.x[:, 0]
        return window + np.flatnonzero(time[window:] - time[:-window] == window)


@dataclass(frozen=True)
class Dataset:
    """A table by name. Its shape is known before it is loaded, so a huge one can be refused."""

    name: str
    summary: str
    load: Callable[..., Table]  # takes the settings named in `takes`
    rows: int
    features: int
    takes: tuple[str, ...] = ()
    is_series: bool = False
    is_users: bool = False  # then the summary says what was read, used and left out
    model: Mapping[str, Any] = field(default_factory=dict)  # settings that belong with this data
