"""The check of a closed form: its solution against the exact one."""

from functools import cached_property

import numpy as np

from tribench.agreement.findings import Finding, mismatch, ratio, require_form
from tribench.agreement.reference import Precision, Reference
from tribench.agreement.trajectory import largest
from tribench.interface import Array, Weights

NAME = "coefficients"


class Solution:
    def __init__(self, reference: Reference) -> None:
        self.workload = workload = reference.workload
        self.exact: Array = reference.task.auto(workload.x.astype(float), workload.y.astype(float))
        # A coefficient counts by what it adds to the fit, whatever the units of its column.
        self.units = np.abs(workload.x).max(axis=0).astype(float)[:, None]
        self.size = largest(self.exact * self.units)

    def judge(self, weights: Weights, precision: Precision, method: str) -> Finding:
        require_form("solution", 0, weights, {NAME: self.exact}, self.workload.dtype)
        off = (weights[NAME] - self.exact) * self.units
        error = ratio(largest(off), self.size)
        finding = Finding("agrees", None, error, "solution", [error])
        if error <= precision.tolerance:
            return finding

        condition, amplification = self.conditioning
        context = f"{error:.1e} with method={method}, at a condition number of {condition:.1e}"
        if method != "auto" and error <= min(amplification * precision.arithmetic, 0.1):
            finding.verdict = "inconclusive"
            finding.reason = f"off by {context}, which allows no better; method=auto is exact"
            return finding
        fault = mismatch("solution", NAME, 0, weights[NAME], self.exact, np.abs(off))
        if np.isfinite(error):
            fault.finding.reason, fault.finding.error = f"solution: off by {context}", error
        raise fault

    @cached_property
    def conditioning(self) -> tuple[float, float]:
        """The condition number, and how much even a stable solver may amplify rounding (Wedin)."""
        x, w = self.workload.x / self.units.T, self.exact * self.units
        singular = np.linalg.svd(x, compute_uv=False)
        condition = singular[0] / singular[-1]
        misfit = ratio(float(np.linalg.norm(self.workload.y - x @ w)), singular[0] * self.size)
        return condition, 4 * condition * (1 + condition * misfit)


def certified_digits(coefficients: Array, certified: Array) -> float:
    """Correct digits in the worst coefficient, as NIST counts them: from 0 to 15."""
    worst = ratio(largest(coefficients.ravel() / certified - 1), 1)
    return float(-np.log10(np.clip(worst, 1e-15, 1))) + 0.0
