"""Device, threads and precision of this process, and what its compiler has done."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from tribench.interface import Array, Process
from tribench.worker_log import LogReader

on_gpu = False
_compilations, _log = 0, LogReader()


def gpu_name() -> str | None:
    for gpu in tf.config.list_physical_devices("GPU"):
        return tf.config.experimental.get_device_details(gpu).get("device_name", "GPU")
    return None


def start(process: Process) -> dict[str, str]:
    global on_gpu
    on_gpu = process.device == "gpu"
    if keras.backend.backend() != "tensorflow":
        raise RuntimeError(f"Keras is running on {keras.backend.backend()}, not on TensorFlow")
    tf.config.set_visible_devices(tf.config.list_physical_devices("GPU")[:on_gpu], "GPU")
    tf.config.threading.set_intra_op_parallelism_threads(process.threads)
    tf.config.threading.set_inter_op_parallelism_threads(process.threads)
    tf.config.experimental.enable_tensor_float_32_execution(process.tf32)
    keras.config.set_floatx(process.dtype)
    keras.config.set_dtype_policy(process.dtype)
    _count_traces()
    return {
        "threads": str(tf.config.threading.get_intra_op_parallelism_threads()),
        "tensor_float_32": str(tf.config.experimental.tensor_float_32_execution_enabled()),
    }


@cache
def warm_compiler() -> None:
    tf.function(lambda x: tf.sin(x) + 1, jit_compile=True)(tf.ones(64))


def forget_compiled() -> None:
    """Each tf.function keeps its own, and takes it along when it goes."""


def compilations() -> int:
    """XLA may compile again without a new trace, and says so only in the log."""
    global _compilations
    _compilations += _log.new_text().count("device_compilation_profiler.cc")
    return _compilations


def graph_breaks() -> int:
    return 0  # what tf.function cannot trace is an error


def wait(tensors: Sequence[tf.Tensor]) -> None:
    if on_gpu:  # on the CPU, a call returns when its work is done
        tf.test.experimental.sync_devices()


def device_of(tensor: tf.Tensor) -> str:
    return tf.DeviceSpec.from_string(tensor.device).device_type.lower()


def peak_gpu_bytes() -> int:
    return tf.config.experimental.get_memory_info("GPU:0")["peak"]


def to_device(array: Array) -> tf.Tensor:
    return tf.identity(array)  # tf.constant would leave it on the host


def to_numpy(tensor: tf.Tensor) -> Array:
    return np.array(tensor)


@cache  # once, however often the dtype changes
def _count_traces() -> None:
    """Every trace makes a new tf.Graph."""
    make_graph = tf.Graph.__init__

    def counted(*arguments: Any, **options: Any) -> None:
        global _compilations
        _compilations += 1
        make_graph(*arguments, **options)

    tf.Graph.__init__ = counted
