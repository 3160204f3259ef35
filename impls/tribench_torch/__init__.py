"""The five tasks in PyTorch. This file imports no framework: the harness reads it."""

REQUIRES = ("torch",)
MODES = ("eager", "compiled", "fused")
TAUGHT_MODE = "eager"


def environment(device: str, threads: int, cache: str | None) -> dict[str, str]:
    """Variables that must be set before the framework is imported."""
    variables = {"TORCHINDUCTOR_COMPILE_THREADS": "1"}  # no pool that could work beside a sample
    if cache:
        variables |= {"TORCHINDUCTOR_CACHE_DIR": cache, "TRITON_CACHE_DIR": cache}
    return variables
