"""What a worker answers."""

from dataclasses import dataclass, field

from tribench.interface import Array, Weights


class CellFailure(Exception):
    """Ends one cell. Its arguments are the verdict, the reason and any traceback."""

    def __init__(self, verdict: str, reason: str, details: str = "") -> None:
        super().__init__(verdict, reason, details)
        self.verdict, self.reason, self.details = verdict, reason, details


@dataclass
class Started:
    versions: dict[str, str]
    flags: dict[str, str]
    gpu: str | None
    import_seconds: float


@dataclass
class Diagnosis:
    """The uncompiled model, on one step's batch, before that step's update."""

    predictions: Array
    loss: Array
    gradients: Weights


@dataclass
class Trace:
    """What a runner did in its first steps."""

    weights: list[Weights]  # at the start, then after each step; for a closed form, each solution
    losses: list[Array] = field(default_factory=list)
    diagnoses: list[Diagnosis] = field(default_factory=list)  # of the first step, or of every one
    # The same steps again in a single call, as they are when timed.
    losses_at_once: Array | None = None
    weights_at_once: Weights = field(default_factory=dict)
