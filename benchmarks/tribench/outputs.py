"""The one guard on all that tribench writes: nothing is replaced unasked, and an input never."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from tribench.errors import InputError


def require_free(
    targets: Iterable[Path],
    inputs: Iterable[Path] = (),
    overwrite: bool = False,
    otherwise: str = "add --overwrite to replace it",
) -> None:
    inputs = [path for path in inputs if path.exists()]
    for target in targets:
        with writing(target):
            if target.exists() and not target.is_file():
                raise InputError(f"{target} is not a file; choose a file's name")
            if target.exists() and any(map(target.samefile, inputs)):
                raise InputError(f"{target} is one of this command's inputs; choose another name")
            if target.exists() and not overwrite:
                raise InputError(f"{target} exists; {otherwise}")
            folder = next(path for path in target.absolute().parents if path.exists())
            if not (folder.is_dir() and os.access(folder, os.W_OK)):
                raise InputError(f"cannot write in {target.parent}: {folder} is no writable folder")


@contextmanager
def writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror or error}") from None


def write_whole(path: Path, content: bytes) -> None:
    """A reader, a crash or a full disk finds either the old file or the new one, whole."""
    path = path.resolve()
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        with writing(path):
            path.parent.mkdir(parents=True, exist_ok=True)
            with partial.open("xb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            partial.replace(path)
    finally:
        with suppress(OSError):
            partial.unlink()


@contextmanager
def reserved(path: Path) -> Iterator[None]:
    """Refuses a second run on the same results file."""
    from filelock import FileLock, Timeout  # only a run with a results file needs it

    lock = FileLock(path.with_name(f".{path.name}.lock"))
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        Path(lock.lock_file).touch()  # or a folder that cannot be written would pass for a rival
        try:
            lock.acquire(blocking=False)
        except Timeout:
            raise InputError(f"another run is writing {path}; choose another --out") from None
    try:
        yield
    finally:
        with suppress(OSError):
            os.unlink(lock.lock_file)
        lock.release()
