"""Checks the shipped code on seeded random workloads. It must never disagree.

python benchmarks/studies/false_alarms.py [COUNT]
"""

import random
import sys
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from tribench.harness.execute import execute
from tribench.options import Options
from tribench.planning.cells import plan
from tribench.results.records import Results
from tribench.terms import MODES

FRAMEWORKS = ("torch", "tensorflow", "jax")


def random_options(seed: int, frameworks: Sequence[str], modes: Sequence[str]) -> Options:
    """One workload, in one framework and mode. A quarter of all sizes are 1."""
    rng = random.Random(seed)

    def size(most: int) -> int:
        return 1 if rng.random() < 0.25 else rng.randint(2, most)

    task = rng.choice(["least-squares", "linear-regression", "linear-layer", *["mlp", "lstm"] * 2])
    dataset = rng.choice(["line", "ramp", "plane", "hills"])
    settings: dict[str, Any] = {"seed": seed, "rows": size(600), "features": size(24)}
    if task == "least-squares":
        settings["rows"] += settings["features"] + 1
        settings |= {"intercept": rng.random() < 0.5, "method": rng.choice(["auto", "auto", "qr"])}
        modes = [mode for mode in modes if mode != "fused"] or ["compiled"]
    else:
        settings |= {"epochs": size(20), "learning_rate": 10 ** rng.uniform(-3, -1.3)}
        settings["batch_size"] = rng.choice(["full", size(64)])
    if task == "linear-layer":
        dataset, settings["units"] = rng.choice(["ramp", "plane"]), size(12)
    if task == "mlp":
        settings["hidden"] = "x".join(str(size(40)) for _ in range(rng.randint(1, 3)))
        settings["activation"] = rng.choice(["sigmoid", "tanh", "relu"])
        settings["optimizer"] = rng.choice(["sgd", "adam"])
        settings["momentum"] = rng.choice([0, 0.5, 0.9])
        dataset = rng.choice(["hills", "plane"])  # targets of order 1, as a network needs
    if task == "lstm":
        del settings["features"]
        dataset, settings["rows"] = "waves", rng.randint(30, 300)
        settings |= {"window": size(9), "hidden": size(40), "layers": rng.randint(1, 3)}
        settings |= {"head": rng.choice([0, size(12)]), "trend": rng.randint(0, 2)}
        settings["log"] = rng.random() < 0.5
    return Options.from_python(
        command="check",
        tasks=task,
        dataset=dataset,
        set=settings,
        dtype=rng.choice(["float32", "float32", "float64"]),
        framework=rng.choice(frameworks),
        mode=rng.choice(modes),
    )


def check_random(
    seeds: Iterable[int], frameworks: Sequence[str] = FRAMEWORKS, modes: Sequence[str] = MODES
) -> Results:
    """Each also in eager PyTorch, which costs little, where PyTorch is among the frameworks."""
    cells = []
    for seed in seeds:
        options = random_options(seed, frameworks, modes)
        cells += plan(options)
        if "torch" in frameworks and (options.framework, options.mode) != (("torch",), ("eager",)):
            cells += plan(replace(options, framework=("torch",), mode=("eager",)))
    return execute(Options("check"), cells).results


if __name__ == "__main__":
    count = int(sys.argv[1]) if sys.argv[1:] else 200
    results = check_random(range(count))
    for cell in results.cells:
        if cell.verdict != "agrees":
            print(f"{cell.name}\n  {cell.verdict}: {cell.reason}")
    unsure = {cell.workload for cell in results.cells if cell.verdict == "inconclusive"}
    print(f"{count} workloads, {len(unsure)} inconclusive; {len(results.cells)} cells:")
    print(dict(Counter((cell.verdict, cell.check.method) for cell in results.cells)))
    wrong = any(cell.verdict in ("disagrees", "error") for cell in results.cells)
    sys.exit(wrong or len(unsure) > 0.05 * count)
