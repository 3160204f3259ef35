"""Reads a folder with a user's own model: its task.py, and a file for each framework."""

import json
import math
import pickle
import re
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from tribench.errors import InputError
from tribench.frameworks import REFERENCE
from tribench.interface import Array, Settings
from tribench.user_code import UserImplementation, read_implementation

TASK_FILE = "task.py"
# task.py runs in a process of its own, since it may print, or import a framework.
RUN_TASK_FILE = """
import pickle, runpy, sys
import numpy
path, answer, settings = pickle.load(sys.stdin.buffer)
sys.path.insert(0, str(path.parent))
found = runpy.run_path(str(path))
result = {name: found.get(name) for name in ("ORIGINAL", "SETTINGS", "ACCEPTED")}
if callable(found.get("data")):
    data = found["data"](settings[0] | dict(result["SETTINGS"] or {}) | settings[1])
    result["data"] = list(map(numpy.asarray, data)) if isinstance(data, tuple | list) else []
answer.write_bytes(pickle.dumps(result))
"""
DEFAULTS = {"seed": 0, "epochs": 1, "batch_size": "full"}


@dataclass(eq=False)
class Folder:
    path: Path
    files: list[UserImplementation]  # the original first
    settings: dict[str, Any]
    accepted: dict[str, float]  # the size up to which each named difference is accepted
    timeout: float
    loaded: dict[str, tuple[Array, Array]] = field(default_factory=dict)  # by settings

    @property
    def original(self) -> UserImplementation:
        return self.files[0]

    def data(self, settings: Settings) -> tuple[Array, Array]:
        if (key := json.dumps(settings, sort_keys=True)) not in self.loaded:
            self.loaded[key] = _data(_run_task_file(self.path, dict(settings), self.timeout))
        return self.loaded[key]


def is_path(name: str) -> bool:
    return Path(name).name != name or name in (".", "..", "~") or Path(name, TASK_FILE).is_file()


def read_folder(name: str, timeout: float) -> Folder:
    path, files = Path(name).expanduser().resolve(), model_files(name)
    found = _run_task_file(path, {}, timeout)
    original = next((f for f in files if found["ORIGINAL"] in (f.path.name, f.name)), None)
    if original is None:
        names = ", ".join(file.path.name for file in files)
        raise InputError(f"ORIGINAL in {TASK_FILE} must be one of: {names}")
    settings, accepted = DEFAULTS | dict(found["SETTINGS"] or {}), found["ACCEPTED"] or {}
    try:
        json.dumps(settings, sort_keys=True, allow_nan=False)
    except (TypeError, ValueError):
        raise InputError(f"SETTINGS in {TASK_FILE} may hold only numbers, text and lists") from None
    sizes = accepted.values() if isinstance(accepted, dict) else [None]
    if not all(isinstance(size, int | float) and 0 < size < math.inf for size in sizes):
        raise InputError(f'ACCEPTED in {TASK_FILE} must be like {{"running variance": 0.01}}')
    files.sort(key=lambda file: file is not original)
    folder = Folder(path, files, settings, accepted, timeout)
    folder.loaded[json.dumps(settings, sort_keys=True)] = _data(found)
    return folder


def model_files(name: str) -> list[UserImplementation]:
    """Those that set FRAMEWORK. One that forgot to must not go unchecked in silence."""
    folder = Path(name).expanduser().resolve()
    if not (folder / TASK_FILE).is_file():
        raise InputError(f"{name} is no folder with a {TASK_FILE}; `tribench new ./NAME` makes one")
    texts = {path: path.read_bytes() for path in sorted(folder.glob("*.py")) if path.is_file()}
    declaring = [
        p for p, text in texts.items() if re.search(rb"(?m)^(\xef\xbb\xbf)?FRAMEWORK\b", text)
    ]
    files = [read_implementation(path, folder.name) for path in declaring if path.name != TASK_FILE]
    imported = {neighbour.path for file in files for neighbour in file.neighbours}
    for path in texts.keys() - {*declaring, *imported}:
        if all(
            re.search(rb"(?m)^(def |class )?%s\b" % n, texts[path]) for n in (b"Model", b"loss")
        ):
            raise InputError(f'{path.name} has a Model and a loss, but no FRAMEWORK = "..."')
    if not files:
        raise InputError(
            f'no file in {folder.name} sets FRAMEWORK = "torch", "tensorflow" or "jax"'
        )
    for file in (file for file in files if file.framework == REFERENCE):
        raise InputError(f"FRAMEWORK in {file.path.name} must be torch, tensorflow or jax")
    return files


def _run_task_file(folder: Path, settings: dict[str, Any], timeout: float) -> dict[str, Any]:
    with TemporaryDirectory() as scratch:
        answer = Path(scratch, "answer")
        question = pickle.dumps((folder / TASK_FILE, answer, (DEFAULTS, settings)))
        command = [sys.executable, "-P", "-B", "-c", RUN_TASK_FILE]
        try:
            ran = subprocess.run(command, input=question, capture_output=True, timeout=timeout)
        except subprocess.TimeoutExpired:
            raise InputError(
                f"{TASK_FILE} took over {timeout:g} s (see --worker-timeout)"
            ) from None
        if not answer.exists():
            text = ran.stderr.decode(errors="replace").strip()
            lines = re.findall(rf'{TASK_FILE}", line (\d+)', text)
            where = f"{TASK_FILE}, line {lines[-1]}" if lines else TASK_FILE
            raise InputError(f"{where}: {(text.splitlines() or ['it ended early'])[-1]}")
        return pickle.loads(answer.read_bytes())


def _data(found: dict[str, Any]) -> tuple[Array, Array]:
    if len(found.get("data", ())) != 2:
        raise InputError(f"{TASK_FILE} must define data(settings), which returns x and y")
    x, y = found["data"]
    for name, values in (("x", x), ("y", y)):
        if values.dtype.kind not in "biuf" or values.ndim == 0 or values.size == 0:
            raise InputError(f"data() in {TASK_FILE}: {name} must be rows of numbers")
        if not np.isfinite(values).all():
            raise InputError(f"data() in {TASK_FILE}: {name} has missing or infinite values")
    if len(x) != len(y):
        raise InputError(f"data() in {TASK_FILE}: x has {len(x):,} rows, but y has {len(y):,}")
    return x, y
