"""The tasks, free of any framework. Every module here that defines `TASK` is one."""

import pkgutil
from functools import cache
from importlib import import_module

from tribench.tasks.definition import Task


@cache
def tasks() -> dict[str, Task]:
    modules = (import_module(f"{__name__}.{m.name}") for m in pkgutil.iter_modules(__path__))
    found = [module.TASK for module in modules if hasattr(module, "TASK")]
    return {task.name: task for task in sorted(found, key=lambda task: task.position)}
