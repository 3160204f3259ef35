"""All the state that a step can reach: the tensors, and the Python objects around them.

A compiled loop follows the tensors. It cannot follow a change to anything else.
"""

import dis
import random
import sys
from collections import deque
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import compress
from operator import is_
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from tribench_shared.tuned import holders
from tribench_shared.tuned.holders import Contents, Holder

PLAIN = (bool, int, float, complex, str, bytes, type(None), np.generic)
UNCOPYABLE = (Iterator, random.Random, np.random.Generator, np.random.RandomState)


@dataclass(frozen=True)
class Library:
    """What a snapshot must know of a framework."""

    packages: tuple[str, ...]  # whose code is not searched, nor their objects
    searched: Callable[[Any], bool]  # except these objects: layers, optimisers, schedulers
    is_tensor: Callable[[Any], bool]
    describe: Callable[[Any], Hashable] = lambda tensor: None  # what a compiler would assume of it
    scratch: frozenset[str] = frozenset()  # attributes that every step sets before it reads them


class Snapshot:
    def __init__(self, roots: dict[str, Any], library: Library) -> None:
        self.library = library
        self.saved: list[tuple[Holder, Contents]] = []
        self.tensors: list[Any] = []
        self.names: list[str] = []  # of the tensors
        self.uncopyable: list[str] = []
        self._search(roots)
        self.descriptions = list(map(library.describe, self.tensors))

    def changes(self) -> list[str]:
        """The names of all that has changed, other than the values in tensors."""
        now = map(self.library.describe, self.tensors)
        found = list(compress(self.names, map(lambda a, b: a != b, now, self.descriptions)))
        for holder, saved, contents in self._touched():
            for key in saved | contents:
                kept = key in saved and key in contents and _same(saved[key], contents[key])
                if not kept and key not in self.library.scratch:
                    found.append(holder.name_entry(key))
        return found

    def restore(self) -> None:
        """Put back all but the values in tensors."""
        for holder, saved, _ in list(self._touched()):
            holder.write(saved)

    def substitute(self, swap: Callable[[Any], Any]) -> None:
        """Replace each value and key by what `swap` gives for it, until `restore`."""
        for holder, saved in self.saved:
            swapped = {swap(key): swap(value) for key, value in saved.items()}
            if not _identical(swapped, saved):
                holder.write(swapped)

    def _touched(self) -> Iterator[tuple[Holder, Contents, Contents]]:
        for holder, saved in self.saved:
            if not _identical(contents := holder.read(), saved):
                yield holder, saved, contents

    def _search(self, roots: dict[str, Any]) -> None:
        """Breadth first, so that each thing gets the shortest of its names."""
        waiting, seen = deque(roots.items()), {}
        while waiting:
            path, value = waiting.popleft()
            if isinstance(value, PLAIN) or id(value) in seen:
                continue
            seen[id(value)] = value  # kept, so that its id is not used again
            if self.library.is_tensor(value):
                self.tensors.append(value)
                self.names.append(path)
            elif isinstance(value, UNCOPYABLE) and not hasattr(value, "fileno"):
                self.uncopyable.append(path)
            else:
                waiting += ((path, part) for part in self._fixed_parts(value))
                for holder in self._holders(value, path):
                    self.saved.append((holder, contents := holder.read()))
                    kept = (key for key in contents if key not in self.library.scratch)
                    waiting += ((holder.name_entry(key), contents[key]) for key in kept)

    def _fixed_parts(self, value: Any) -> list[Any]:
        if isinstance(value, tuple):
            return list(value)
        if isinstance(value, partial):
            return [value.func, value.args, value.keywords]
        if isinstance(value, MethodType):
            return [value.__func__, value.__self__]
        if isinstance(value, FunctionType):
            return [value.__defaults__, value.__kwdefaults__]
        bases = value.__bases__ if isinstance(value, type) else [type(value)]
        return [base for base in bases if self._is_users(base.__module__)]

    def _holders(self, value: Any, path: str) -> Iterator[Holder]:
        if container := holders.of_container(value, path):
            yield container
        if isinstance(value, type):
            if self._is_users(value.__module__):
                names = [n for n in vars(value) if n == "__call__" or not n.startswith("__")]
                yield holders.of_attributes(value, names, value.__name__)
        elif isinstance(value, FunctionType):
            yield holders.of_instance(value, path)  # which has the function that a decorator wraps
            if self._is_users(value.__globals__.get("__name__")):
                yield from self._variables_of(value)
        elif self._is_users(type(value).__module__) or self.library.searched(value):
            if hasattr(value, "__dict__"):
                yield holders.of_instance(value, path)
            yield holders.of_attributes(value, list(getattr(value, "__slots__", ())), path)
        elif type(value).__name__.endswith("Namespace"):
            yield holders.of_instance(value, path)

    def _variables_of(self, function: FunctionType) -> Iterator[Holder]:
        """Its closure, the globals that it names, and the attributes that it names of modules."""
        code, variables = function.__code__, function.__globals__
        yield from map(holders.of_closure, function.__closure__ or (), code.co_freevars)
        names = sorted(_names_in(code))
        used = [name for name in sorted(_names_in(code, "_GLOBAL")) if name in variables]
        yield holders.of_globals(variables, used)
        for module in (variables[name] for name in used):
            if isinstance(module, ModuleType) and self._is_users(module.__name__):
                named = [name for name in names if name in vars(module)]
                yield holders.of_attributes(module, named, module.__name__)

    def _is_users(self, module: str | None) -> bool:
        package = (module or "").partition(".")[0]
        others = ("numpy", "tribench", *self.library.packages)
        return package == "__main__" or not (
            package in sys.stdlib_module_names or package in others
        )


def _names_in(code: CodeType, operation: str = "") -> set[str]:
    """Those that are used by an operation whose name ends so."""
    inner = (_names_in(each, operation) for each in code.co_consts if isinstance(each, CodeType))
    using = (each for each in dis.get_instructions(code) if each.opcode in dis.hasname)
    return {each.argval for each in using if each.opname.endswith(operation)}.union(*inner)


def _identical(a: Contents, b: Contents) -> bool:
    return len(a) == len(b) and all(map(is_, a.values(), b.values())) and a.keys() == b.keys()


def _same(a: Any, b: Any) -> bool:
    if a is b or type(a) is not type(b):
        return a is b
    if isinstance(a, tuple | list):
        return len(a) == len(b) and all(map(_same, a, b))
    if isinstance(a, MethodType):
        return a == b
    return isinstance(a, PLAIN) and (a == b or (a != a and b != b))  # NaN stays NaN
