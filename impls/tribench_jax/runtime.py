"""Device and precision of this process, and what its compiler has done."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from tribench.interface import Array, Process

_compilations = 0


def gpu_name() -> str | None:
    return jax.devices()[0].device_kind if jax.default_backend() == "gpu" else None


def start(process: Process) -> dict[str, str]:
    flags: dict[str, Any] = {
        "jax_enable_x64": process.dtype == "float64",  # or float64 is silently float32
        "jax_default_matmul_precision": "tensorfloat32" if process.tf32 else "highest",
    }
    for name, value in flags.items():
        jax.config.update(name, value)
    _count_compilations()
    return {name: str(value) for name, value in flags.items()}


@cache
def warm_compiler() -> None:
    jax.jit(lambda x: jnp.sin(x) + 1)(jnp.ones(64))


def forget_compiled() -> None:
    jax.clear_caches()


def compilations() -> int:
    disabled = jax.config.values["jax_disable_jit"]  # then only single operations are compiled
    return 0 if disabled else _compilations


def graph_breaks() -> int:
    return 0  # what jit cannot trace is an error


def wait(tensors: Sequence[jax.Array]) -> None:
    jax.block_until_ready(tensors)  # JAX returns early on the CPU too


def device_of(tensor: jax.Array) -> str:
    return next(iter(tensor.devices())).platform


def to_device(array: Array) -> jax.Array:
    return jax.device_put(array)


def to_numpy(tensor: jax.Array) -> Array:
    return np.array(tensor)


def peak_gpu_bytes() -> int:
    return jax.devices()[0].memory_stats()["peak_bytes_in_use"]


@cache  # once, however often the dtype changes
def _count_compilations() -> None:
    def count(event: str, duration_secs: float, **details: str | int) -> None:
        global _compilations
        _compilations += event.endswith("backend_compile_duration")

    jax.monitoring.register_event_duration_secs_listener(count)
