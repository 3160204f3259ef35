"""Reads users' implementations, without running them."""

import ast
import re
import traceback
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.util import decode_source
from pathlib import Path

from tribench.errors import InputError, require_choice
from tribench.frameworks import frameworks

BLANK = re.compile(r"^ *raise NotImplementedError\(.(Blank \d+ of \d+): (.*).\)", re.MULTILINE)


@dataclass(frozen=True)
class Neighbour:
    """A module beside a user's file, which that file imports, directly or not."""

    name: str
    path: Path
    content: bytes


@dataclass(frozen=True)
class UserImplementation:
    name: str
    task: str
    framework: str
    path: Path
    source: str  # read once, so that what runs is what is recorded
    is_exercise: bool
    imports: tuple[str, ...]  # its neighbours' too
    neighbours: tuple[Neighbour, ...]

    @property
    def open_blank(self) -> str | None:
        if not (found := BLANK.search(self.source)):
            return None
        line = self.source.count("\n", 0, found.start()) + 1
        return f"{found[1]} is still open ({self.path.name}, line {line}): {found[2]}"


def read_implementation(path: Path, task: str | None = None) -> UserImplementation:
    """A file in a user's own folder need not say what its `task` is."""
    try:
        source = decode_source(path.read_bytes())
        tree = ast.parse(source, str(path))
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except (SyntaxError, ValueError) as error:
        explanation = "".join(traceback.format_exception_only(error)).rstrip()
        raise InputError(f"{path} is not Python source in UTF-8:\n{explanation}") from None

    declared = dict(_constants(tree)) | ({"TASK": task} if task else {})
    if not {"TASK", "FRAMEWORK"} <= declared.keys():
        names = 'FRAMEWORK = "..."' if task else 'TASK = "..." and FRAMEWORK = "..."'
        raise InputError(f"{path} must set {names}: see `tribench new`")
    require_choice(f"FRAMEWORK in {path}:", declared["FRAMEWORK"], frameworks())
    imports, neighbours = _follow_imports(tree, path.resolve().parent)
    what = (declared["TASK"], declared["FRAMEWORK"], path.resolve(), source)
    is_exercise = declared.get("EXERCISE") == "True" and not task
    return UserImplementation(path.stem, *what, is_exercise, tuple(imports), tuple(neighbours))


def _constants(tree: ast.Module) -> Iterator[tuple[str, str]]:
    for statement in tree.body:
        match statement:
            case ast.Assign([ast.Name(name)], ast.Constant(value)):
                yield name, str(value)
            case ast.AnnAssign(ast.Name(name), _, ast.Constant(value)):
                yield name, str(value)
            case ast.Assign([ast.Tuple(names)], ast.Tuple(values)):
                for pair in zip(names, values, strict=False):
                    match pair:
                        case ast.Name(name), ast.Constant(value):
                            yield name, str(value)


def _follow_imports(tree: ast.Module, folder: Path) -> tuple[list[str], list[Neighbour]]:
    imports, neighbours = list(dict.fromkeys(_imported(tree, package=""))), []
    for name in imports:  # which grows as neighbours are found
        stem = folder.joinpath(*name.split("."))
        for path in filter(Path.is_file, (stem / "__init__.py", stem.with_suffix(".py"))):
            try:
                neighbours.append(Neighbour(name, path, path.read_bytes()))
                package = ".".join(path.parent.relative_to(folder).parts)
                found = dict.fromkeys(_imported(ast.parse(neighbours[-1].content), package))
            except (OSError, SyntaxError, ValueError):  # the worker reports it, with its line
                continue
            imports += [each for each in found if each not in imports]
    return imports, neighbours


def _imported(tree: ast.Module, package: str) -> Iterator[str]:
    """Every name that could be a module, with the packages above it."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import | ast.ImportFrom):
            base = []
            if isinstance(node, ast.ImportFrom):
                above = package.split(".")
                base = above[: len(above) + 1 - node.level] if node.level else []
                base += (node.module or "").split(".")
            for alias in node.names:
                parts = [part for part in (*base, *alias.name.split(".")) if part]
                yield from (".".join(parts[: i + 1]) for i in range(len(parts)))
