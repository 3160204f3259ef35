"""Device, threads, precision and compiler of this process."""

import os
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import keras
import tensorflow as tf

from tribench.interface import Array, Process

on_gpu = False
_compilations = _log_read = 0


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
    tf.config.threading.set_inter_op_parallelism_threads(1)
    tf.config.experimental.enable_tensor_float_32_execution(process.tf32)
    keras.config.set_floatx(process.dtype)
    keras.config.set_dtype_policy(process.dtype)
    return {
        "threads": str(tf.config.threading.get_intra_op_parallelism_threads()),
        "tensor_float_32": str(tf.config.experimental.tensor_float_32_execution_enabled()),
        "jit_compile": "True",
    }


def compile_whole(function: Callable[..., Any]) -> Callable[..., Any]:
    """tf.function with XLA, where an operation that XLA lacks is an error."""
    return tf.function(function, jit_compile=True)


def compile_graph(function: Callable[[], Any]) -> Callable[[], Any]:
    """tf.function alone, for what XLA lacks."""

    def counted() -> Any:
        global _compilations
        _compilations += 1  # Python runs only while the function is traced
        return function()

    return tf.function(counted)


@cache
def warm_compiler() -> None:
    compile_whole(lambda x: tf.sin(x) + 1)(tf.ones(64))


def compilations() -> int:
    """XLA may compile again without a new trace, and says so only in the log."""
    global _compilations, _log_read
    with open(os.environ["TRIBENCH_LOG"], "rb") as log:
        log.seek(_log_read)
        _compilations += log.read().count(b"device_compilation_profiler.cc")
        _log_read = log.tell()
    return _compilations


def wait(tensors: Sequence[tf.Tensor]) -> None:
    if on_gpu:  # on the CPU, a call returns when its work is done
        tf.test.experimental.sync_devices()


def device_of(tensor: tf.Tensor) -> str:
    return tf.DeviceSpec.from_string(tensor.device).device_type.lower()


def product(a: tf.Tensor, b: tf.Tensor) -> tf.Tensor:
    return a @ b


def peak_gpu_bytes() -> int:
    return tf.config.experimental.get_memory_info("GPU:0")["peak"]


def to_device(array: Array) -> tf.Tensor:
    if on_gpu and array.dtype == "int32":  # which TensorFlow would keep on the host
        array = array.astype("int64")
    return tf.identity(array)  # tf.constant would leave it on the host
