"""The five tasks in JAX, Flax NNX and Optax. The harness reads this, so it imports none."""

REQUIRES = ("jax>=0.10", "flax>=0.12.6", "optax>=0.2.6")
MODES = ("eager", "compiled", "fused")
TAUGHT_MODE = "compiled"


def environment(device: str, threads: int, cache: str | None) -> dict[str, str]:
    """Variables that must be set before the framework is imported."""
    variables = {
        "PJRT_NPROC": str(threads),  # XLA ignores OMP_NUM_THREADS
        "XLA_PYTHON_CLIENT_PREALLOCATE": "false",  # leave room for the other frameworks
    }
    if device == "cpu":
        variables["JAX_PLATFORMS"] = "cpu"
    if cache:
        variables["JAX_COMPILATION_CACHE_DIR"] = cache
        variables["JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS"] = "0"
    return variables
