"""Finds the framework packages. Imports none of them."""

import runpy
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from tribench.interface import Peer
from tribench.terms import Mode

REFERENCE = "numpy"
SHARED = "tribench_shared"


@dataclass(frozen=True)
class Framework:
    name: str
    folder: Path
    requires: tuple[str, ...]
    modes: tuple[Mode, ...]
    taught_mode: Mode  # the one that its own documentation teaches
    environment: Callable[[str, int, str | None], dict[str, str]]

    def task_file(self, task: str) -> Path:
        return self.folder / f"{task.replace('-', '_')}.py"


def package_folder(name: str) -> Path:
    spec = find_spec(name)
    assert spec and spec.origin, f"{name} is part of tribench, but is not installed"
    return Path(spec.origin).parent


@cache
def frameworks() -> dict[str, Framework]:
    """Every package beside the reference that has a runtime."""
    found = {}
    for runtime in sorted(package_folder("tribench_numpy").parent.glob("tribench_*/runtime.py")):
        declared = runpy.run_path(str(runtime.with_name("__init__.py")))
        name = runtime.parent.name.removeprefix("tribench_")
        facts = (declared[key] for key in ("REQUIRES", "MODES", "TAUGHT_MODE", "environment"))
        found[name] = Framework(name, runtime.parent, *facts)
    order = sorted(found, key=lambda name: (name == REFERENCE, name != "torch", name == "jax"))
    return {name: found[name] for name in order}


def peers() -> list[Peer]:
    return runpy.run_path(str(package_folder("tribench_peers") / "__init__.py"))["PEERS"]
