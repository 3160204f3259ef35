"""Which cells the options describe: each workload by implementation, mode and device."""

import os
import shutil
import subprocess
import sys
from collections import Counter
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path

from tribench.errors import InputError, require_choice
from tribench.frameworks import (
    REFERENCE,
    Framework,
    frameworks,
    peers,
)
from tribench.interface import Peer, Process
from tribench.options import DEFAULT_THRESHOLD, Options, pair
from tribench.planning.gpu import has_gpu_driver, lacks_tf32
from tribench.planning.limits import usable_cores
from tribench.planning.specs import Spec, exercise_specs, specs
from tribench.results.records import PEER, SHIPPED
from tribench.tasks import tasks
from tribench.terms import MODES, MODES_OF_KIND, Mode
from tribench.user_code import UserImplementation, read_implementation


@dataclass(frozen=True)
class Implementation:
    """A framework, in one environment, with the shipped code, a user's file or a peer."""

    framework: Framework
    python: str
    number: int | None  # of the environment, where several are compared
    user: UserImplementation | None = None
    peer: Peer | None = None

    @property
    def name(self) -> str:
        return self.user.name if self.user else PEER if self.peer else SHIPPED

    @property
    def environment(self) -> str:
        return self._numbered(self.framework.name)

    @property
    def label(self) -> str:
        if self.peer:
            return self._numbered(self.peer.label)
        return f"{self.user.name} ({self.environment})" if self.user else self.environment

    def _numbered(self, name: str) -> str:
        return f"{name}#{self.number}" if self.number else name


@dataclass(frozen=True, eq=False)
class Cell:
    spec: Spec
    implementation: Implementation
    mode: Mode
    process: Process

    @property
    def name(self) -> str:
        where = [self.implementation.label, self.mode, self.process.device, self.process.dtype]
        return " ".join([self.spec.name, *where])


def plan(options: Options) -> list[Cell]:
    """Cheap: no framework is imported and no data is made."""
    users = _user_implementations(options)
    devices = dict.fromkeys(options.device or (["cpu", "gpu"] if has_gpu_driver() else ["cpu"]))
    if "gpu" in devices and not has_gpu_driver():
        raise InputError("--device gpu: this machine has no NVIDIA GPU driver")
    if options.tf32 and "gpu" not in devices:
        raise InputError("--tf32 applies to a GPU, and none is selected")
    if options.tf32 and lacks_tf32():
        raise InputError("--tf32 needs a GPU of the Ampere generation or later")

    cells = []
    for spec, everyone in _pairings(options, users):
        for device, implementation in product(devices, everyone):
            name, user, peer = spec.task.name, implementation.user, implementation.peer
            if user.task != name if user else not implementation.framework.task_file(name).exists():
                continue
            if spec.is_exercise and device != next(iter(devices)):
                continue
            tf32 = options.tf32 and device == "gpu" and spec.dtype == "float32"
            for mode in _modes(options, spec, implementation):
                tuned = peer.tuned if peer else mode == "fused"
                process = Process(
                    device, spec.dtype, options.threads or usable_cores(), tf32, tuned
                )
                cells.append(Cell(spec, implementation, mode, process))
    if not cells:
        why = "least squares has no fused mode, numpy only eager, a folder only its own files"
        raise InputError(f"nothing is selected: {why}")
    _require_what_is_compared(options, cells)
    return cells


def _require_what_is_compared(options: Options, cells: list[Cell]) -> None:
    """Refuses a test of an upgrade that compares nothing, since it would always pass."""
    compared = {cell.implementation.framework.name for cell in cells if cell.implementation.number}
    for name, count in Counter(pair("--python", text)[0] for text in options.python).items():
        if count > 1 and name not in compared:
            raise InputError(f"--python compares environments of {name}, which is not selected")
    if options.threshold != DEFAULT_THRESHOLD and not compared:
        raise InputError("--threshold needs two environments: give --python FRAMEWORK=PATH twice")


def _pairings(
    options: Options, users: list[UserImplementation]
) -> list[tuple[Spec, list[Implementation]]]:
    """Each workload, and who runs it. In `check`, an exercise has workloads of its own."""
    names = list(dict.fromkeys(options.tasks or [user.task for user in users] or tasks()))
    for user in users:
        require_choice("task", user.task, tasks())
        if user.task not in names:
            raise InputError(f"{user.path.name} implements {user.task}, which is not selected")
    everyone = implementations(options, users)
    students = [i for i in everyone if options.command == "check" and i.user and i.user.is_exercise]
    others = [each for each in everyone if each not in students]
    if students and not any(each.user for each in others):
        others = []  # a student wants the answer at once
    if options.set or options.size or options.dataset or options.data is not None:
        others += students
    graded = list(dict.fromkeys(student.user.task for student in students if student.user))
    pairings = [(spec, students) for spec in exercise_specs(options, graded)]
    for spec in specs(options, names) if others else []:
        pairings.append((spec, _files_of(options, spec) if spec.task.folder else others))
    return pairings


def original_of(options: Options, spec: Spec) -> Implementation:
    """It is the reference even where its framework is not selected."""
    return _files_of(replace(options, framework=()), spec)[0]


def _files_of(options: Options, spec: Spec) -> list[Implementation]:
    assert spec.task.folder
    files = spec.task.folder.files
    found = [each for each in implementations(options, files) if each.user]
    selected = (
        each for each in found if each.framework.name in (options.framework or frameworks())
    )
    return sorted(selected, key=lambda each: each.user is not files[0])


def _modes(options: Options, spec: Spec, implementation: Implementation) -> list[Mode]:
    if peer := implementation.peer:
        return [peer.mode] if peer.kind == spec.task.kind else []
    user = implementation.user
    wants_an_answer_soon = spec.task.folder or (user and user.is_exercise)
    asked = options.mode or (
        ["eager"] if options.command == "check" and wants_an_answer_soon else MODES
    )
    possible = MODES_OF_KIND[spec.task.kind]
    return [mode for mode in possible if mode in asked and mode in implementation.framework.modes]


def _user_implementations(options: Options) -> list[UserImplementation]:
    users, seen = [], Counter([SHIPPED, PEER])
    for path in options.impl:
        user = read_implementation(Path(path).expanduser())
        seen[user.name] += 1
        suffix = f"#{seen[user.name]}" if seen[user.name] > 1 else ""
        users.append(replace(user, name=user.name + suffix))
    return users


def implementations(options: Options, users: list[UserImplementation]) -> list[Implementation]:
    pythons: dict[str, list[str]] = {}
    for text in options.python:
        name, path = pair("--python", text)
        pythons.setdefault(name, []).append(_interpreter(path))
    for name in [*options.framework, *pythons]:
        require_choice("framework", name, frameworks())

    found = []
    for name, framework in frameworks().items():
        selected = name in options.framework if options.framework else name != REFERENCE
        authors = [None] * selected + [user for user in users if user.framework == name]
        paths = pythons.get(name, [sys.executable])
        for user, (number, python) in product(authors, enumerate(paths, 1)):
            found.append(Implementation(framework, python, number if paths[1:] else None, user))
    for peer in peers() if options.peers else []:
        if peer.framework in (options.framework or frameworks()):
            paths = pythons.get(peer.framework, [sys.executable])
            framework, first = frameworks()[peer.framework], 1 if paths[1:] else None
            found.append(Implementation(framework, paths[0], first, peer=peer))
    return found


def _interpreter(text: str) -> str:
    path = Path(text).expanduser()
    for candidate in (path, path / "bin" / "python", path / "Scripts" / "python.exe"):
        if found := shutil.which(str(candidate)):
            _require_recent_python(found, text)
            return os.path.abspath(found)  # not resolved: the link is what marks an environment
    raise InputError(f"--python: {text} is neither a Python nor a virtual environment")


def _require_recent_python(python: str, text: str) -> None:
    """An older one could not read the worker's code, and so could not say what is wrong."""
    test = "import sys; sys.exit(sys.version_info < (3, 12))"
    if subprocess.run([python, "-c", test], capture_output=True, check=False).returncode:
        raise InputError(f"--python: {text} must be Python 3.12 or later")
