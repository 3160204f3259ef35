"""Where a result came from: hardware, code and data. Nothing here identifies a person or a host."""

import hashlib
import platform
from functools import cache
from pathlib import Path

import numpy as np
import psutil

from tribench.frameworks import SHARED, frameworks, package_folder
from tribench.interface import Workload
from tribench.results.records import Machine


def digest(*parts: str | bytes | memoryview) -> str:
    total = hashlib.sha256()
    for part in parts:
        total.update(part.encode() if isinstance(part, str) else part)
    return total.hexdigest()[:16]


@cache
def this_machine() -> Machine:
    from cpuinfo import get_cpu_info

    info = get_cpu_info()
    cpu = info.get("brand_raw") or platform.machine()
    if "family" in info and "model" in info:  # a virtual machine's brand is often only the make
        cpu += f" (family {info['family']}, model {info['model']})"
    memory = round(psutil.virtual_memory().total / 2**30)
    return Machine(cpu, psutil.cpu_count(), memory, f"{platform.system()} {platform.machine()}")


def sources_in(folder: Path) -> dict[str, str]:
    return {
        path.relative_to(folder.parent).as_posix(): path.read_text("utf-8")
        for path in sorted(folder.rglob("*.py"))
    }


@cache
def folder_hash(folder: Path) -> str:
    return digest(*sources_in(folder).values())


def code_hash() -> str:
    folders = [
        package_folder("tribench"),
        package_folder(SHARED),
        *(each.folder for each in frameworks().values()),
    ]
    return digest(*map(folder_hash, folders))


def data_hash(workload: Workload) -> str:
    arrays = [workload.x, workload.y, *workload.weights.values(), workload.batches]
    return digest(*(np.ascontiguousarray(a).data for a in arrays if a is not None))
