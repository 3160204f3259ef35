"""Prints the harness's time for some steps over the GPU's own, given a framework and a mode.

The events come from the CUDA driver, so they owe nothing to the framework's way of waiting.
"""

import ctypes
import os
import sys
from statistics import median
from unittest import mock

import tribench
from tribench.frameworks import frameworks
from tribench.interface import Process
from tribench.workers.host import Host

# Few steps, and heavy ones: the host is done long before the device, and no queue fills up.
STEPS, HEAVY = 6, ["rows=16384", "batch_size=full", "hidden=4096x4096"]
driver = ctypes.CDLL("libcuda.so.1")


def cuda(name, *arguments):
    if status := getattr(driver, name)(*arguments):
        raise RuntimeError(f"{name} gave {status}")


def event_when_idle():
    event = ctypes.c_void_p()
    cuda("cuEventCreate", ctypes.byref(event), 0)
    cuda("cuCtxSynchronize")  # every stream, the framework's own among them
    cuda("cuEventRecord", event, None)
    cuda("cuEventSynchronize", event)
    return event


def clock_over_device(cell):
    runner, events, milliseconds = cell.runner, [], ctypes.c_float()
    load = runner.load

    def load_and_mark(weights):  # the last thing before the clock starts
        load(weights)
        events.append(event_when_idle())

    with mock.patch.object(runner, "load", load_and_mark):
        seconds = cell.sample(STEPS)
    runner.losses()  # which cannot be had until every step has been launched
    cuda("cuEventElapsedTime", ctypes.byref(milliseconds), events[0], event_when_idle())
    return 1000 * seconds / milliseconds.value


if __name__ == "__main__":
    framework, mode = frameworks()[sys.argv[1]], sys.argv[2]
    os.environ |= framework.environment("gpu", 2, None)
    host = Host()
    process = Process("gpu", "float32", 2, tf32=False, tuned=mode == "fused")
    host.start(framework.name, framework.requires, process)
    workload = tribench.workload("mlp", size="large", set=HEAVY).workload
    cell = host.cells[host.build("trained", workload, mode, None)]
    cell.first_call()
    cell.advance_singly(3)

    context = ctypes.c_void_p()  # the one that all three frameworks use
    cuda("cuDevicePrimaryCtxRetain", ctypes.byref(context), 0)
    cuda("cuCtxSetCurrent", context)
    print(median(clock_over_device(cell) for _ in range(5)))
