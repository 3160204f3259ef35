"""Prints the correct digits of each least-squares method on NIST's sets, as a Markdown table.

python benchmarks/studies/nist_digits.py
"""

from statistics import fmean

import tribench
from tribench.results.summary import grouped
from tribench_datasets import DATASETS

NIST = [name for name in DATASETS if name.startswith("nist-")]

if __name__ == "__main__":
    results = tribench.check(
        "least-squares",
        dataset=NIST,
        set={"method": ["auto", "qr", "normal", "library"]},
        framework=["torch", "tensorflow", "jax", "numpy"],
        mode="eager",
        dtype="float64",
        device="cpu",
    )
    print("| method | framework |", *(f"{name[5:]} |" for name in NIST), "mean |")
    print("| --- | --- |" + " ---: |" * (len(NIST) + 1))
    rows = grouped(results.cells, lambda cell: (cell.settings["method"], cell.framework))
    for (method, framework), cells in rows.items():
        digits = [cell.check.certified_digits or 0.0 for cell in cells]
        print(f"| `{method}` | {framework} |", *(f"{d:.1f} |" for d in [*digits, fmean(digits)]))
