"""Finds the submissions in a folder. All are read before any runs, so none can alter another."""

import os
import re
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path

from tribench.errors import InputError, require_choice
from tribench.tasks import tasks
from tribench.user_code import Neighbour, read_implementation

MOST_BYTES = 2**20
LITTER = ("__pycache__", "__MACOSX")


@dataclass
class Submission:
    name: str  # its path within the folder
    task: str = ""
    framework: str = ""
    source: str = ""
    helpers: dict[Path, bytes] = field(default_factory=dict)  # by their paths from its own folder
    flaw: str | None = None  # for which it fails without being run


def files_under(folder: Path) -> list[Path]:
    """Without hidden files, virtual environments, and what Python and archivers leave behind."""

    def refuse(error: OSError) -> None:
        raise InputError(f"cannot read the folder {error.filename}: {error.strerror}")

    found = []
    for parent, folders, names in os.walk(folder, onerror=refuse):
        folders[:] = [name for name in folders if not _is_litter(Path(parent, name))]
        found += [Path(parent, name) for name in names if not name.startswith(".")]
        found += [path for name in folders if (path := Path(parent, name)).is_symlink()]
    return sorted(found)


def read_submissions(folder: Path, paths: list[Path]) -> list[Submission]:
    """Every file is one, except a module that a submission imports from beside it."""
    found = {path: _read(path, path.relative_to(folder).as_posix()) for path in paths}
    helpers = {path.parent / helper for path, each in found.items() for helper in each.helpers}
    return [each for path, each in found.items() if path not in helpers]


def _is_litter(folder: Path) -> bool:
    is_environment = os.path.exists(folder / "pyvenv.cfg")
    return folder.name.startswith(".") or folder.name in LITTER or is_environment


def _read(path: Path, name: str) -> Submission:
    submission = Submission(name)
    try:
        if not path.is_file() or path.stat().st_size > MOST_BYTES:
            raise InputError("it is not an ordinary file of up to 1 MiB")
        content = path.read_bytes()  # a file that does not parse still says what it was meant as
        submission.task = _declared("TASK", content)
        submission.framework = _declared("FRAMEWORK", content)
        user = read_implementation(path)
        require_choice("task", user.task, tasks())
        submission.task, submission.framework = user.task, user.framework
        submission.source = user.source
        helpers = [each for each in user.neighbours if _is_helper(each, user.path.parent)]
        submission.helpers = {h.path.relative_to(user.path.parent): h.content for h in helpers}
    except InputError as error:
        cause = error.__context__
        submission.flaw = str(error).replace(str(path), path.name)
        if isinstance(cause, SyntaxError) and cause.lineno:
            submission.flaw = f"{type(cause).__name__} (line {cause.lineno}): {cause.msg}"
    except (OSError, RecursionError, MemoryError, LookupError, ValueError) as error:
        submission.flaw = f"it cannot be read: {type(error).__name__}"
    return submission


def _is_helper(module: Neighbour, folder: Path) -> bool:
    """Not a classmate's submission, nor a file that only has the name of an installed package."""
    origin = getattr(find_spec(module.name.partition(".")[0]), "origin", None)
    is_installed = origin and folder not in Path(origin).parents[:2]
    return not is_installed and not _declared("TASK", module.content)


def _declared(name: str, content: bytes) -> str:
    found = re.search(rf"""(?m)^{name}\b.*?= *["']([\w-]+)""", content.decode(errors="replace"))
    return found[1] if found else ""
