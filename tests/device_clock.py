"""Prints the harness's time for some steps over the GPU's own, given a framework and a mode.

The events come from the CUDA driver, so they owe nothing to the framework's way of waiting.
"""

import ctypes
import os
import sys
from statistics import median
from unittest import mock

from tribench.workers.bench import Bench

import tribench
from tribench.frameworks import frameworks
from tribench.interface import Process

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


def clock_over_device(bench):
    runner, events, milliseconds = bench.cells["cell"].runner, [], ctypes.c_float()
    reset = runner.reset

    def reset_and_mark():
        reset()
        events.append(event_when_idle())

    with mock.patch.object(runner, "reset", reset_and_mark):
        seconds = bench.sample("cell", STEPS)
    runner.losses()  # which cannot be had until every step has been launched
    cuda("cuEventElapsedTime", ctypes.byref(milliseconds), events[0], event_when_idle())
    return 1000 * seconds / milliseconds.value


if __name__ == "__main__":
    framework, mode = frameworks()[sys.argv[1]], sys.argv[2]
    os.environ |= framework.environment("gpu", 2, None)
    bench = Bench()
    bench.start(framework.name, framework.requires, Process("gpu", "float32", 2, False))
    bench.build("cell", tribench.workload("mlp", size="large", set=HEAVY).workload, mode, None)
    bench.first_call("cell", 1)

    context = ctypes.c_void_p()  # the one that all three frameworks use
    cuda("cuDevicePrimaryCtxRetain", ctypes.byref(context), 0)
    cuda("cuCtxSetCurrent", context)
    print(median(clock_over_device(bench) for _ in range(5)))
