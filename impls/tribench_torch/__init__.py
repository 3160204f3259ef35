"""The five tasks in PyTorch. This file imports no framework: the harness reads it."""

import os

REQUIRES = ("torch>=2.11",)
MODES = ("eager", "compiled", "fused")
TAUGHT_MODE = "eager"


def environment(device: str, threads: int, cache: str | None) -> dict[str, str]:
    """Variables that must be set before the framework is imported."""
    # The log then has a line for each compilation and each graph break.
    variables = {"TORCH_LOGS": f"dynamo,graph_breaks,{os.getenv('TORCH_LOGS', '')}".strip(",")}
    if cache:
        variables |= {"TORCHINDUCTOR_CACHE_DIR": cache, "TRITON_CACHE_DIR": cache}
    return variables
