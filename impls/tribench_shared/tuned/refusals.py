"""Why `fuse` cannot run a step."""

from collections.abc import Iterator
from contextlib import contextmanager

from tribench.interface import Unavailable

ONLY_TENSORS = (
    "A compiled loop follows only tensors, so a scheduler or a counter in Python would stop moving."
)


class Refused(Unavailable):
    """`fuse` cannot run this step. The model and the optimiser are as they were."""


def because(reason: str) -> Refused:
    return Refused(f"fuse refuses this step: {reason}")


def changes_python_state(changes: list[str]) -> Refused:
    return because(f"it changes {', '.join(list(dict.fromkeys(changes))[:3])}. {ONLY_TENSORS}")


def keeps_an_iterator(name: str) -> Refused:
    return because(f"it keeps state in {name}, an iterator or a generator. {ONLY_TENSORS}")


@contextmanager
def on_failure(version: str) -> Iterator[None]:
    """Around tracing and compiling."""
    try:
        yield
    except Unavailable:
        raise
    except Exception as error:
        raise Refused(
            f"fuse cannot compile this step with {version}. Either the step reads a tensor's "
            "value in Python (as .item() or an if does), or the tuned code does not work with "
            f"this version ({type(error).__name__})"
        ) from error
