"""Which cells the options describe: each workload by implementation, mode and device."""

import ctypes
import os
import shutil
import sys
from collections import Counter
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path

import psutil

from tribench.errors import InputError, require_choice
from tribench.frameworks import (
    REFERENCE,
    Framework,
    frameworks,
    peers,
)
from tribench.interface import Peer, Process
from tribench.options import MODES, Options, pair
from tribench.planning.specs import Spec, specs
from tribench.results.records import PEER, SHIPPED
from tribench.tasks import tasks
from tribench.user_code import UserImplementation, read_implementation


@dataclass(frozen=True)
class Entrant:
    """One competitor: a framework, in one environment, with the shipped code or a user's."""

    framework: Framework
    python: str
    environment: str  # the framework's name, with a number where two environments compete
    user: UserImplementation | None = None
    peer: Peer | None = None

    @property
    def implementation(self) -> str:
        return self.user.name if self.user else PEER if self.peer else SHIPPED

    @property
    def label(self) -> str:
        if self.peer:
            return self.peer.label + self.environment.removeprefix(self.framework.name)
        return f"{self.user.name} ({self.environment})" if self.user else self.environment


@dataclass(frozen=True, eq=False)
class Cell:
    spec: Spec
    entrant: Entrant
    mode: str
    process: Process

    @property
    def name(self) -> str:
        where = [self.entrant.label, self.mode, self.process.device, self.process.dtype]
        return " ".join([self.spec.name, *where])


def plan(options: Options) -> list[Cell]:
    """Cheap: no framework is imported and no data is made."""
    users = _user_implementations(options)
    everyone = entrants(options, users)
    if options.command == "check" and len(users) == 1 and users[0].is_exercise:
        everyone = [entrant for entrant in everyone if entrant.user]
        options = _for_grading(options, users[0])
    devices = dict.fromkeys(options.device or (["cpu", "gpu"] if has_gpu_driver() else ["cpu"]))
    if "gpu" in devices and not has_gpu_driver():
        raise InputError("--device gpu: this machine has no NVIDIA GPU driver")
    if options.tf32 and "gpu" not in devices:
        raise InputError("--tf32 applies to a GPU, and none is selected")

    cells = []
    for spec, device, entrant in product(_workload_specs(options, users), devices, everyone):
        name, user = spec.task.name, entrant.user
        if user.task != name if user else not entrant.framework.task_file(name).exists():
            continue
        tf32 = options.tf32 and device == "gpu" and spec.dtype == "float32"
        process = Process(device, spec.dtype, options.threads or physical_cores(), tf32)
        cells += [Cell(spec, entrant, mode, process) for mode in _modes(options, spec, entrant)]
    if not cells:
        raise InputError("nothing is selected: least squares has no fused mode, numpy only eager")
    return cells


def _for_grading(options: Options, exercise: UserImplementation) -> Options:
    """A student wants the answer at once: one mode, one dtype, nothing to compile."""
    require_choice("task", exercise.task, tasks())
    task = tasks()[exercise.task]
    keys = {pair("--set", text)[0] for text in options.set}
    settings = [text for text in task.exercise_settings if pair("--set", text)[0] not in keys]
    return replace(
        options,
        mode=options.mode or ("eager",),
        dtype=options.dtype or (task.dtype,),
        set=(*options.set, *settings),
    )


def _workload_specs(options: Options, users: list[UserImplementation]) -> list[Spec]:
    names = list(dict.fromkeys(options.tasks or [user.task for user in users] or tasks()))
    for name in names:
        require_choice("task", name, tasks())
    for user in users:
        if user.task not in names:
            raise InputError(f"{user.path.name} implements {user.task}, which is not selected")
    return specs(options, names)


def physical_cores() -> int:
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(allowed or 1, psutil.cpu_count(logical=False) or allowed or 1)


def has_gpu_driver() -> bool:
    """Without one there is no need to start each framework only to ask it."""
    try:
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return False
    return True


def _modes(options: Options, spec: Spec, entrant: Entrant) -> list[str]:
    if entrant.peer:
        return [entrant.peer.mode] if entrant.peer.closed_form == spec.task.closed_form else []
    return [
        mode
        for mode in MODES
        if mode in (options.mode or MODES)
        and mode in entrant.framework.modes
        and not (mode == "fused" and spec.task.closed_form)
    ]


def _user_implementations(options: Options) -> list[UserImplementation]:
    users, seen = [], Counter([SHIPPED, PEER])
    for path in options.impl:
        user = read_implementation(Path(path).expanduser())
        seen[user.name] += 1
        suffix = f"#{seen[user.name]}" if seen[user.name] > 1 else ""
        users.append(replace(user, name=user.name + suffix))
    return users


def entrants(options: Options, users: list[UserImplementation]) -> list[Entrant]:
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
            environment = f"{name}#{number}" if len(paths) > 1 else name
            found.append(Entrant(framework, python, environment, user))
    for peer in peers() if options.peers else []:
        if peer.framework in (options.framework or frameworks()):
            paths = pythons.get(peer.framework, [sys.executable])
            environment = peer.framework + "#1" * (len(paths) > 1)
            found.append(Entrant(frameworks()[peer.framework], paths[0], environment, peer=peer))
    return found


def _interpreter(text: str) -> str:
    path = Path(text).expanduser()
    for candidate in (path, path / "bin" / "python", path / "Scripts" / "python.exe"):
        if found := shutil.which(str(candidate)):
            return os.path.abspath(found)  # not resolved: the link is what marks an environment
    raise InputError(f"--python: {text} is neither a Python nor a virtual environment")
