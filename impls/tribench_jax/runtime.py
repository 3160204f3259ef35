"""Device, threads, precision and compiler of this process."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import jax
import jax.numpy as jnp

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
    jax.monitoring.register_event_duration_secs_listener(_count)
    return {name: str(value) for name, value in flags.items()}


@cache
def warm_compiler() -> None:
    jax.jit(lambda x: jnp.sin(x) + 1)(jnp.ones(64))


def compilations() -> int:
    disabled = jax.config.values["jax_disable_jit"]  # then only single operations are compiled
    return 0 if disabled else _compilations


def wait(tensors: Sequence[jax.Array]) -> None:
    jax.block_until_ready(tensors)  # JAX returns early on the CPU too


def device_of(tensor: jax.Array) -> str:
    return next(iter(tensor.devices())).platform


def to_device(array: Array) -> jax.Array:
    return jax.device_put(array)


def product(a: jax.Array, b: jax.Array) -> jax.Array:
    return a @ b


def peak_gpu_bytes() -> int:
    return jax.devices()[0].memory_stats()["peak_bytes_in_use"]


def _count(event: str, duration_secs: float, **details: str | int) -> None:
    global _compilations
    _compilations += event.endswith("backend_compile_duration")
