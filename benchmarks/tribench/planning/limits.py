"""The cores and memory that this process may use, within any container's or job's limits."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

CGROUPS, OWN_CGROUPS = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")


def usable_cores() -> int:
    """Physical ones."""
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    limits = [allowed or 1, psutil.cpu_count(logical=False) or allowed or 1]
    quotas = [*_numbers("", "cpu.max"), *_numbers("cpu", "cpu.cfs_quota_us", "cpu.cfs_period_us")]
    return min(limits + [math.ceil(quota / period) for quota, period in quotas if quota > 0])


def usable_bytes() -> int:
    limits = [*_numbers("", "memory.max"), *_numbers("memory", "memory.limit_in_bytes")]
    in_use = psutil.Process().memory_info().rss
    return min([psutil.virtual_memory().available, *(limit - in_use for (limit,) in limits)])


def _numbers(controller: str, *files: str) -> Iterator[list[int]]:
    """From our control group and each above it. Version 2 has no folder for each controller."""
    lines = OWN_CGROUPS.read_text().splitlines() if OWN_CGROUPS.exists() else []
    for _, controllers, group in (line.split(":", 2) for line in lines):
        if controller in controllers.split(","):
            own = Path(group.lstrip("/"))
            for folder in (CGROUPS / controller / each for each in (own, *own.parents)):
                with suppress(OSError, ValueError):  # no such file, or "max"
                    yield [int(n) for name in files for n in (folder / name).read_text().split()]
