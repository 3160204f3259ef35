"""Writes the files that users edit, as working copies or exercises, and reads them back."""

import ast
import re
import traceback
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.util import decode_source
from pathlib import Path

from tribench.errors import InputError, require_choice
from tribench.frameworks import REFERENCE, frameworks
from tribench.tasks import tasks

FUNCTIONS = {"forward": ("forward", "call", "__call__"), "update": ("train_step",)}
BLANK = re.compile(r"^ *raise NotImplementedError\(.(Blank \d+ of \d+): (.*).\)", re.MULTILINE)


@dataclass(frozen=True)
class UserImplementation:
    name: str
    task: str
    framework: str
    path: Path
    source: str  # read once, so that what runs is what is recorded
    is_exercise: bool = False

    @property
    def open_blank(self) -> str | None:
        if not (found := BLANK.search(self.source)):
            return None
        line = self.source.count("\n", 0, found.start()) + 1
        return f"{found[1]} is still open ({self.path.name}, line {line}): {found[2]}"


def write_implementation(task: str, framework: str, path: Path, exercise: bool = False) -> None:
    """A copy of the shipped file that says what it implements."""
    require_choice("task", task, tasks())
    choices = [name for name in frameworks() if not (exercise and name == REFERENCE)]
    require_choice("framework", framework, choices)
    source = frameworks()[framework].task_file(task).read_text("utf-8")
    for answer, blank in blanks(task, source) if exercise else ():
        source = source.replace(answer, blank)
    head, _, body = source.partition("\n\n\n")
    declaration = f'TASK = "{task}"\nFRAMEWORK = "{framework}"' + "\nEXERCISE = True" * exercise
    try:
        with path.open("x", encoding="utf-8") as file:
            file.write(f"{head}\n\n{declaration}\n\n\n{body}")
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None


def blanks(task: str, source: str) -> Iterator[tuple[str, str]]:
    """Each part of a shipped file that an exercise leaves open, and the line that replaces it."""
    lines, prompts = source.splitlines(keepends=True), tasks()[task].blanks
    functions = [node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.FunctionDef)]
    for number, (part, prompt) in enumerate(prompts.items(), 1):
        function = next(node for node in functions if node.name in FUNCTIONS.get(part, (part,)))
        first, last = function.body[0], function.body[-1]
        start = first.lineno - 1
        if part == "update":  # the statement before the return
            last = function.body[-2]
            start = last.lineno - 1
        while lines[start - 1].lstrip().startswith("#"):
            start -= 1
        blank = f'raise NotImplementedError("Blank {number} of {len(prompts)}: {prompt}")'
        yield "".join(lines[start : last.end_lineno]), f"{' ' * first.col_offset}{blank}\n"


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
            case ast.Assign([ast.Name(name)], ast.Constant(value)):
                declared[name] = str(value)
    if not {"TASK", "FRAMEWORK"} <= declared.keys():
        raise InputError(f'{path} must set TASK = "..." and FRAMEWORK = "...": see `tribench new`')
    require_choice(f"FRAMEWORK in {path}:", declared["FRAMEWORK"], frameworks())
    return UserImplementation(
        path.stem,
        declared["TASK"],
        declared["FRAMEWORK"],
        path.resolve(),
        source,
        declared.get("EXERCISE") == "True",
    )
