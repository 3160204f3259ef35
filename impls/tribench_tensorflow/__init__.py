"""The five tasks in TensorFlow and Keras. This file imports no framework: the harness reads it."""

REQUIRES = ("tensorflow>=2.20", "keras>=3.16")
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
        "PJRT_NPROC": str(threads),
    }
