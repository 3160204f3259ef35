"""One way in which a port differs from its original, and how a list of them reads."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from difflib import get_close_matches

from tribench.terms import Place

MOST_NAMED = 4  # of the places that share a cause
LAST_ACTIVATION = "last activation"  # the predictions differ, but each file's loss allows for that
BUILT_IN = (
    *("optimiser epsilon", "repeated tokens", "momentum schedule"),
    *("running variance", "second bias"),
)


@dataclass
class Difference:
    place: Place
    where: str  # in the port's own names
    name: str  # by which task.py can accept it
    cause: str
    size: float | None = None  # relative; None where nothing could be compared
    remedy: str = ""
    is_built_in: bool = False  # to a framework, so that no argument removes it
    accepted_up_to: float | None = None

    @property
    def is_accepted(self) -> bool:
        return self.size is not None and self.size <= (self.accepted_up_to or -1)

    @property
    def is_offered(self) -> bool:
        """Whether the message says how to accept it."""
        return self.is_built_in or self.name == LAST_ACTIVATION


def in_words(differences: list[Difference]) -> list[str]:
    """A line for each cause."""
    causes: dict[tuple[Place, str], list[Difference]] = {}
    for each in differences:
        causes.setdefault((each.place, each.cause), []).append(each)
    lines = []
    for (_, cause), same in causes.items():
        sizes = [each.size for each in same if each.size is not None]
        size = f"off by {brief(max(sizes), 2)}" if sizes else ""
        if size and same[0].accepted_up_to:
            size += f", and accepted only up to {brief(same[0].accepted_up_to)}"
        what = f"{cause} ({size})" if cause and size else cause or size
        lines.append(f"{some([each.where for each in same])}: {what}")
    return lines


def on_idle_names(accepted: Iterable[str], found: list[Difference]) -> Iterator[str]:
    """A layer's name can be a difference's too, so a slip shows only after the comparison."""
    known = [*BUILT_IN, LAST_ACTIVATION, *(each.name for each in found)]
    for name in (name for name in accepted if name not in known):
        hint = "".join(f' (did you mean "{x}"?)' for x in get_close_matches(str(name), known, 1))
        yield f'"{name}" in ACCEPTED is the name of no difference that was found{hint}'


def some(names: list[str]) -> str:
    names = list(dict.fromkeys(names))
    more = f" and {len(names) - MOST_NAMED} more" if names[MOST_NAMED:] else ""
    return ", ".join(names[:MOST_NAMED]) + more


def here_and_there(setting: str, here: object, there: object) -> str:
    return f"{setting} is {brief(here)} here and {brief(there)} in the original"


def times(count: int) -> str:
    return {1: "once", 2: "twice"}.get(count, f"{count} times")


def brief(value: object, digits: int = 6) -> str:
    """A number as people type it, so 1e-5 and not 1e-05."""
    return re.sub(r"e-0", "e-", f"{value:.{digits}g}") if isinstance(value, float) else str(value)
