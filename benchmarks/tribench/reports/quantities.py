"""Times, ratios and errors as text, the same in every kind of report."""

from tribench.results.records import CellResult
from tribench.timing.statistics import Estimate

NARROW = 0.15  # an interval up to this is nearly the same on both sides
UNITS = {"s": 1.0, "ms": 1e-3, "µs": 1e-6}


def number(value: float) -> str:
    """Three digits, which is all that a time here can have."""
    return f"{value:,.0f}" if value >= 99.95 else f"{value:#.3g}"


def seconds(value: float) -> str:
    for unit, size in UNITS.items():
        if value >= 0.9995 * size:
            return f"{number(value / size)} {unit}"
    return f"{number(value * 1e9)} ns"


def timed(time: Estimate) -> str:
    """A narrow interval by its wider side; a wide one is lopsided, and is given as a range."""
    if time.low is None or time.high is None:
        return seconds(time.median)
    if time.width <= NARROW:
        return f"{seconds(time.median)} ±{max(time.width, 0.01):.0%}"
    size = next((size for size in UNITS.values() if time.median >= 0.9995 * size), 1e-9)
    return f"{seconds(time.median)} ({number(time.low / size)}–{number(time.high / size)})"


def to_trained(cell: CellResult) -> str:
    assert cell.recipe_seconds
    return from_cold(cell, cell.recipe_seconds).removesuffix(", once")  # the table's notes say so


def from_cold(cell: CellResult, time: Estimate) -> str:
    """A time that includes compiling, which only a round with an empty cache shows."""
    return timed(time) if sum(r.cold for r in cell.rounds) > 1 else f"{seconds(time.median)}, once"


def times(ratio: Estimate) -> str:
    if ratio.low is None or ratio.high is None:
        return f"{number(ratio.median)}×"
    return f"{number(ratio.median)}× ({number(ratio.low)}–{number(ratio.high)})"


def span(ratios: list[float]) -> str:
    ends = dict.fromkeys(
        f"{r:,.0f}" if r >= 9.95 else f"{r:.1f}" for r in (min(ratios), max(ratios))
    )
    return " to ".join(f"{end}×" for end in ends)


def error(value: float | None) -> str:
    return "–" if value is None else f"{value:.0e}" if value else "0"
