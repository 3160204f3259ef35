"""What the harness asks of the judge of a workload, whatever the kind of its task."""

from abc import ABC, abstractmethod

from tribench.agreement.findings import Finding
from tribench.agreement.precision import Precision
from tribench.agreement.reference import Reference
from tribench.interface import Array, Weights, Workload
from tribench.workers.hosted import HostedSolver, HostedTrainer


class CellJudge[H: HostedSolver | HostedTrainer](ABC):
    """Its methods raise the first `Fault`, or give a finding that is not `disagrees`."""

    def __init__(self, workload: Workload, steps: int) -> None:
        """`steps` is how many the check of each cell takes."""
        self.workload, self.steps = workload, steps

    def before_first_call(self, cell: H) -> None:  # noqa: B027
        """What can be told from the model as it was built."""

    @abstractmethod
    def first_steps(self, cell: H, precision: Precision) -> Finding:
        """The check of every cell, in every process, once it has made its first call."""

    @abstractmethod
    def require_work(self, cell: H, precision: Precision, steps: int) -> None:
        """After a cell was timed in calls of so many steps: it must still be doing the work."""


class Judge[H: HostedSolver | HostedTrainer](CellJudge[H]):
    """Of a shipped task, whose reference can be asked for any step."""

    def __init__(self, reference: Reference, workload: Workload, steps: int) -> None:
        super().__init__(workload, steps)
        self.reference = reference

    @abstractmethod
    def follow(self, cell: H, precision: Precision, steps: int, seconds: float) -> Finding:
        """The longer check of a user's file, newly built: up to so many steps, if time allows."""

    @abstractmethod
    def final_weights(self, weights: Weights, steps: int, precision: Precision) -> Finding:
        """Peers record no losses, so only their final weights are checked."""

    @abstractmethod
    def predict(self, weights: Weights, x: Array) -> Array:
        """By the reference's forward pass."""
