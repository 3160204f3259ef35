"""The places where Python keeps state, each of which can be read and written as a dictionary."""

import zlib
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from types import CellType
from typing import Any

import numpy as np

Contents = dict[Any, Any]
SMALL_ARRAY = 1000  # values; a change in a larger NumPy array is noticed, but cannot be undone


@dataclass(frozen=True)
class Holder:
    read: Callable[[], Contents]
    write: Callable[[Contents], object]
    name_entry: Callable[[Any], str]  # from a key


def of_container(container: Any, path: str) -> Holder | None:
    def name_entry(key: Any) -> str:
        return f"{path}[{key!r}]" if isinstance(key, int | str) else f"{path}[…]"

    if isinstance(container, dict):
        return Holder(lambda: dict(container), _refiller(container, container.update), name_entry)
    if isinstance(container, list | deque | set):
        add = container.update if isinstance(container, set) else container.extend
        refill = _refiller(container, lambda contents: add(contents.values()))
        return Holder(lambda: dict(enumerate(container)), refill, name_entry)
    if (
        isinstance(container, np.ndarray)
        and container.flags.writeable
        and container.size <= SMALL_ARRAY
    ):
        return Holder(
            lambda: dict(enumerate(container.ravel().tolist())),
            lambda contents: np.put(container, list(contents), list(contents.values())),
            name_entry,
        )
    if isinstance(container, np.ndarray) and not container.dtype.hasobject:
        return Holder(
            lambda: {
                None: zlib.crc32(np.ascontiguousarray(container).reshape(-1).view(np.uint8).data)
            },
            lambda contents: None,
            name_entry,
        )
    return None


def of_instance(instance: Any, path: str) -> Holder:
    variables = vars(instance)
    refill = _refiller(variables, variables.update)
    return Holder(variables.copy, refill, lambda name: f"{path}.{name}")


def of_attributes(owner: Any, names: list[str], path: str) -> Holder:
    """Only these attributes: of a class or a module, or an object's slots."""

    def write(contents: Contents) -> None:
        for name, value in contents.items():
            if read()[name] is not value:
                setattr(owner, name, value)

    def read() -> Contents:
        if isinstance(owner, type):  # a descriptor would give a new object every time
            return {name: vars(owner).get(name) for name in names}
        return {name: getattr(owner, name, None) for name in names}

    return Holder(read, write, lambda name: f"{path}.{name}")


def of_globals(variables: Contents, names: list[str]) -> Holder:
    return Holder(lambda: {name: variables.get(name) for name in names}, variables.update, str)


def of_closure(cell: CellType, name: str) -> Holder:
    def read() -> Contents:
        return {} if cell == CellType() else {name: cell.cell_contents}  # it may be empty

    return Holder(read, lambda contents: setattr(cell, "cell_contents", contents.get(name)), str)


def _refiller(container: Any, fill: Callable[[Contents], object]) -> Callable[[Contents], None]:
    def refill(contents: Contents) -> None:
        container.clear()
        fill(contents)

    return refill
