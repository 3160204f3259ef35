"""The one error that users are meant to see without a traceback."""

from collections.abc import Collection


class InputError(ValueError):
    """Something that the user asked for cannot be done; the message says what would work."""


def require_choice(what: str, value: object, choices: Collection[str]) -> None:
    if value not in choices:
        raise InputError(f"unknown {what} {value!r}; choose from {', '.join(choices)}")
