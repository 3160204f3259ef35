"""The five tasks in TensorFlow and Keras. This file imports no framework: the harness reads it."""

import os

REQUIRES = ("tensorflow", "keras")
MODES = ("eager", "compiled", "fused")
TAUGHT_MODE = "compiled"


def environment(device: str, threads: int, cache: str | None) -> dict[str, str]:
    """Variables that must be set before the framework is imported."""
    return {
        "KERAS_BACKEND": "tensorflow",  # whatever the user's keras.json says
        "TF_CPP_MIN_LOG_LEVEL": "0",
        "TF_CPP_VMODULE": "device_compilation_profiler=1",  # a line for each XLA compilation
        "TF_USE_LEGACY_KERAS": "0",
        "TF_FORCE_GPU_ALLOW_GROWTH": "true",  # leave room for the other frameworks
        "TF_ENABLE_ONEDNN_OPTS": "1",  # otherwise decided by the make of the CPU
        # XLA keeps to 256 bits by default, even where the CPU has 512.
        "XLA_FLAGS": f"--xla_cpu_prefer_vector_width=512 {os.getenv('XLA_FLAGS', '')}".strip(),
        "PJRT_NPROC": str(threads),
    }
