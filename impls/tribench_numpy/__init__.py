"""The reference: NumPy, with every gradient derived by hand. The harness runs it in float64."""

REQUIRES = ("numpy",)
MODES = ("eager",)
TAUGHT_MODE = "eager"


def environment(device: str, threads: int, cache: str | None) -> dict[str, str]:
    return {}
