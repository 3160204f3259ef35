"""Tuned settings that can only be made for a whole process."""

import ctypes
import os
import platform

# From glibc's malloc.h: each option's number, and our value for it.
KEEP_MEMORY = {"M_MMAP_MAX": (-4, 0), "M_TRIM_THRESHOLD": (-1, 2**31 - 1), "M_ARENA_MAX": (-8, 1)}
# XLA keeps to 256 bits by default, even where the CPU has 512.
XLA_OPTIONS = {"xla_cpu_prefer_vector_width": 512}


def keep_freed_memory() -> dict[str, str]:
    """By default glibc returns large blocks to the system, and each step must fetch them again."""
    if platform.libc_ver()[0] != "glibc":
        return {}
    for number, value in KEEP_MEMORY.values():
        ctypes.CDLL(None).mallopt(number, value)
    return {name: str(value) for name, (_, value) in KEEP_MEMORY.items()}


def set_xla_flags() -> dict[str, str]:
    """XLA reads these when it first compiles. Flags that the user has set come first."""
    flags = os.getenv("XLA_FLAGS", "")
    added = [f"--{name}={value}" for name, value in XLA_OPTIONS.items() if name not in flags]
    os.environ["XLA_FLAGS"] = " ".join([*added, flags]).strip()
    return {name: str(value) for name, value in XLA_OPTIONS.items()}
