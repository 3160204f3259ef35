"""Finds the framework packages, and the implementations that users write. Imports none of them."""

import ast
import runpy
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from importlib.util import decode_source, find_spec
from pathlib import Path

from tribench.errors import InputError, require_choice
from tribench.interface import Peer

REFERENCE = "numpy"


@dataclass(frozen=True)
class Framework:
    name: str
    folder: Path
    requires: tuple[str, ...]
    modes: tuple[str, ...]
    taught_mode: str  # the one that its own documentation teaches
    environment: Callable[[str, int, str | None], dict[str, str]]

    def task_file(self, task: str) -> Path:
        return self.folder / f"{task.replace('-', '_')}.py"


@dataclass(frozen=True)
class UserImplementation:
    name: str
    task: str
    framework: str
    path: Path
    source: str  # read once, so that what runs is what is recorded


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


def write_implementation(task: str, framework: str, path: Path) -> None:
    """A copy of the shipped file that says what it implements."""
    require_choice("framework", framework, frameworks())
    head, _, body = frameworks()[framework].task_file(task).read_text("utf-8").partition("\n\n\n")
    declaration = f'TASK = "{task}"\nFRAMEWORK = "{framework}"'
    try:
        with path.open("x", encoding="utf-8") as file:
            file.write(f"{head}\n\n{declaration}\n\n\n{body}")
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None


def read_implementation(path: Path) -> UserImplementation:
    try:
        source = decode_source(path.read_bytes())
        statements = ast.parse(source, str(path)).body
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except (SyntaxError, ValueError) as error:
        explanation = "".join(traceback.format_exception_only(error)).rstrip()
        raise InputError(f"{path} is not Python source in UTF-8:\n{explanation}") from None

    declared = {}
    for statement in statements:
        match statement:
            case ast.Assign([ast.Name(name)], ast.Constant(str(value))):
                declared[name] = value
    if not {"TASK", "FRAMEWORK"} <= declared.keys():
        raise InputError(f'{path} must set TASK = "..." and FRAMEWORK = "...": see `tribench new`')
    require_choice(f"FRAMEWORK in {path}:", declared["FRAMEWORK"], frameworks())
    return UserImplementation(
        path.stem, declared["TASK"], declared["FRAMEWORK"], path.resolve(), source
    )
