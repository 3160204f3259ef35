"""Loads a user's file in its worker."""

import linecache
import os
import sys
from difflib import get_close_matches
from importlib import import_module
from importlib.util import find_spec
from types import FunctionType, ModuleType

from tribench.workers.messages import CellFailure, UserFile

MODULE = "tribench_user"
DEFINITIONS = (
    *("METHODS", "Model", "predict", "gradients", "loss", "optimizer", "train_step"),
    *("compiled", "batches", "fit", "weights"),
)
OF_OWN_MODEL = ("Model", "loss", "optimizer", "train_step", "weights")
LOOP = {"compiled", "batches", "fit"}


def load(user: UserFile, shipped: str | None) -> ModuleType:
    """Afresh, with its neighbours, so that no state is left from an earlier cell.

    `shipped` is the module that it stands in for; a user's own model has none.
    """
    if (folder := os.path.dirname(user.path)) not in sys.path:
        sys.path.append(folder)
    for name in user.neighbours:
        if str(getattr(sys.modules.get(name), "__file__", None)).startswith(folder):
            del sys.modules[name]
    lines = user.source.splitlines(keepends=True)
    linecache.cache[user.path] = (len(user.source), None, lines, user.path)
    module = sys.modules[MODULE] = ModuleType(MODULE)
    module.__file__ = user.path
    exec(compile(user.source, user.path, "exec"), vars(module))
    if shipped is None:
        _require(module, list(OF_OWN_MODEL), optional={"train_step", "weights"})
    elif find_spec(shipped):
        expected = [name for name in DEFINITIONS if hasattr(import_module(shipped), name)]
        _require(module, expected, _optional(module))
    return module


def _optional(file: ModuleType) -> set[str]:
    defined = vars(file).keys()
    is_whole_program = len(LOOP & defined) > 1 or {"main", "script"} <= defined
    optional = set() if is_whole_program else set(LOOP)
    if optional and "optimizer" in defined:
        optional.add("train_step")
    if "train_step" in defined:
        optional.add("optimizer")
    return optional


def _require(file: ModuleType, expected: list[str], optional: set[str]) -> None:
    """A misspelt name would otherwise leave the shipped code to be checked in its place."""
    others = [
        name
        for name, value in vars(file).items()
        if isinstance(value, FunctionType | type) and value.__module__ == MODULE
        if name not in DEFINITIONS
    ]
    for name in (name for name in expected if name not in vars(file)):
        close = get_close_matches(name, others, 1, cutoff=0.8)
        if close or name not in optional:
            guess = f" (is `{close[0]}` meant to be it?)" if close else ""
            listed = ", ".join(expected)
            raise CellFailure("error", f"the file defines no `{name}`{guess}; expected: {listed}")
