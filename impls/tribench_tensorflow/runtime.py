"""Device, threads, precision and compiler of this process."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import keras
import tensorflow as tf

from tribench.interface import Process

on_gpu = False
_traces = 0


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


def compile_whole(function: Callable[..., Any], xla: bool = True) -> Callable[..., Any]:
    """tf.function, with its traces counted. With XLA, an operation that it lacks is an error."""

    def count() -> None:
        global _traces
        _traces += tf.inside_function()

    def counted(*arguments: Any) -> Any:
        count()
        return function(*arguments)

    return tf.function(counted, jit_compile=xla)


@cache
def warm_compiler() -> None:
    compile_whole(lambda x: tf.sin(x) + 1)(tf.ones(64))


def compilations() -> int:
    return _traces


def wait(tensors: Sequence[tf.Tensor]) -> None:
    if on_gpu:  # on the CPU, a call returns when its work is done
        tf.test.experimental.sync_devices()


def device_of(tensor: tf.Tensor) -> str:
    return tf.DeviceSpec.from_string(tensor.device).device_type.lower()


def product(a: tf.Tensor, b: tf.Tensor) -> tf.Tensor:
    return a @ b


def peak_gpu_bytes() -> int:
    return tf.config.experimental.get_memory_info("GPU:0")["peak"]


def to_device(array: Any) -> tf.Tensor:
    return tf.identity(array)  # tf.constant would leave it on the host
