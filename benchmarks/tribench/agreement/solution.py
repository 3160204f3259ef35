"""Judges the cells of one closed-form workload: each solution against the exact one."""

from functools import cached_property

import numpy as np

from tribench.agreement.findings import Fault, Finding, mismatch, require_form
from tribench.agreement.judge import Judge
from tribench.agreement.precision import Precision, largest, ratio
from tribench.interface import Array, Weights
from tribench.workers.hosted import HostedSolver

NAME = "coefficients"


class SolutionJudge(Judge[HostedSolver]):
    def first_steps(self, cell: HostedSolver, precision: Precision) -> Finding:
        """The first solve, and the last of several in one call."""
        solutions = (cell.latest().weights, cell.advance(2).weights)
        findings = [self._judge(weights, precision, self.method) for weights in solutions]
        return max(findings, key=lambda finding: finding.error or 0)

    def follow(
        self, cell: HostedSolver, precision: Precision, steps: int, seconds: float
    ) -> Finding:
        finding = self._judge(cell.advance_singly(5)[-1].weights, precision, self.method)
        self.require_work(cell, precision, 1)
        return finding

    def require_work(self, cell: HostedSolver, precision: Precision, steps: int) -> None:
        if cell.remembers():
            what = "solving the same problem again runs less code than the first time"
            raise Fault("solution", NAME, 0, what, "remembered")
        scaled = cell.solve_variant(1, -2.0)[NAME]
        try:
            self._judge({NAME: scaled / -2}, precision, self.method)
        except Fault as fault:
            raise fault.because("It does not follow a change in the data") from None

    def final_weights(self, weights: Weights, steps: int, precision: Precision) -> Finding:
        return self._judge(weights, precision, method="library")

    def predict(self, weights: Weights, x: Array) -> Array:
        return x @ weights[NAME]

    @property
    def method(self) -> str:
        return self.workload.settings["method"]

    @cached_property
    def exact(self) -> Array:
        return self.reference.solve(self.workload.x.astype(float), self.workload.y.astype(float))

    @cached_property
    def units(self) -> Array:
        """A coefficient counts by what it adds to the fit, whatever the units of its column."""
        return np.abs(self.workload.x).max(axis=0).astype(float)[:, None]

    @property
    def size(self) -> float:
        return largest(self.exact * self.units)

    def _judge(self, weights: Weights, precision: Precision, method: str) -> Finding:
        try:
            exact = self.exact
        except np.linalg.LinAlgError as dependent:
            return Finding("inconclusive", f"in {self.workload.dtype}, {dependent}")
        require_form("solution", 0, weights, {NAME: exact}, self.workload.dtype)
        off = (weights[NAME] - exact) * self.units
        error = ratio(largest(off), self.size)
        finding = Finding("agrees", None, error, "solution", [error], steps=1)
        if error <= precision.tolerance:
            return finding

        condition, amplification = self.conditioning
        context = f"{error:.1e} with method={method}, at a condition number of {condition:.1e}"
        if method != "auto" and error <= min(amplification * precision.arithmetic, 0.1):
            finding.verdict = "inconclusive"
            finding.reason = f"off by {context}, which allows no better; method=auto is exact"
            return finding
        fault = mismatch("solution", NAME, 0, weights[NAME], exact, np.abs(off))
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


def certified_digits(weights: Weights, certified: Array) -> float:
    """Correct digits in the worst coefficient, as NIST counts them: from 0 to 15."""
    worst = ratio(largest(weights[NAME].ravel() / certified - 1), 1)
    return float(-np.log10(np.clip(worst, 1e-15, 1))) + 0.0
