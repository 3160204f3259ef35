"""Five learning tasks in PyTorch, TensorFlow and JAX: checked against a reference, then timed."""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"
__all__ = [
    "InputError",
    "Results",
    "check",
    "compare",
    "grade",
    "load",
    "new",
    "predict",
    "run",
    "show",
    "train",
    "workload",
]


def __getattr__(name: str) -> Any:
    # On demand: workers import this package too, perhaps where only NumPy is installed.
    if name in __all__:
        return getattr(import_module("tribench.api"), name)
    raise AttributeError(f"module 'tribench' has no attribute {name!r}")
