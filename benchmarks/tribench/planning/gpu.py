"""Asks NVIDIA's driver about the GPU, which spares starting a framework only to ask it."""

import ctypes
import sys

COMPUTE_CAPABILITY_MAJOR, AMPERE = 75, 8  # the first is from cuda.h


def has_gpu_driver() -> bool:
    return _driver() is not None


def lacks_tf32() -> bool:
    """The frameworks accept the switch on an older GPU, and ignore it."""
    driver, major = _driver(), ctypes.c_int(AMPERE)
    if driver and driver.cuInit(0) == 0:
        driver.cuDeviceGetAttribute(ctypes.pointer(major), COMPUTE_CAPABILITY_MAJOR, 0)
    return major.value < AMPERE


def _driver() -> ctypes.CDLL | None:
    try:
        return ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return None
