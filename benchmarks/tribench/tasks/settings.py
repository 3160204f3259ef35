"""The kinds of setting, and those that several tasks have."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from tribench.errors import InputError


@dataclass(frozen=True)
class Setting:
    default: Any
    valid: str  # in words
    convert: Callable[[str], Any]
    accepts: Callable[[Any], bool] = lambda value: True
    keeps_case: bool = False

    def parse(self, key: str, text: str) -> Any:
        try:
            if self.accepts(
                value := self.convert((text if self.keeps_case else text.lower()).strip())
            ):
                return value
        except (ValueError, KeyError):
            pass
        raise InputError(f"{key} must be {self.valid}, not {text!r}")


def whole(default: int | None, least: int = 1, most: int = 10**9) -> Setting:
    valid = f"a whole number from {least} to {most:,}"
    return Setting(default, valid, int, lambda n: least <= n <= most)


def choice(default: str, *others: str) -> Setting:
    choices = (default, *others)
    return Setting(default, f"one of {', '.join(choices)}", str, choices.__contains__)


def switch(default: bool) -> Setting:
    return Setting(default, "true or false", {"true": True, "false": False}.__getitem__)


SEED = {"seed": whole(0, least=0)}
SHAPE = {"rows": whole(None), "features": whole(None, most=100_000)}  # where data is generated
TRAINING = {
    **SEED,
    "epochs": whole(100),
    "learning_rate": Setting(0.1, "a number above 0", float, lambda rate: 0 < rate < math.inf),
    "batch_size": Setting(
        "full",
        "full, or a whole number from 1",
        lambda text: text if text == "full" else int(text),
        lambda size: size == "full" or size >= 1,
    ),
}
