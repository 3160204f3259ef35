"""The program that checks one submission: `python -m tribench.grading.verdict FILE ANSWER`."""

import json
import sys
from pathlib import Path

from tribench.errors import InputError
from tribench.harness.execute import execute
from tribench.options import Options
from tribench.planning.cells import plan


def verdict(path: str) -> tuple[bool, str]:
    """By the check that the student gets from `tribench check --impl`."""
    options = Options("check", impl=(path,), device=("cpu",), threads=1, worker_timeout=10**6)
    try:
        results = execute(options, plan(options), show_progress=False).results
    except InputError as error:
        return False, str(error)
    for cell in (cell for cell in results.cells if cell.verdict != "agrees"):
        skipped = "not checked" if cell.verdict == "skipped" else ""
        # The reason has the error's type already, and JAX adds a notice beneath a rule.
        text = cell.full_error.partition(": ")[2].partition("\n-----")[0]
        return False, ": ".join(filter(None, (skipped, cell.reason, text)))
    reason = "agrees with the reference on every recipe"
    if lent := results.cells[0].check.lent:
        reason += f", but has no {', '.join(lent)} of its own: the shipped ones ran"
    return True, reason


if __name__ == "__main__":
    Path(sys.argv[2]).write_text(json.dumps(verdict(sys.argv[1])), "utf-8")
