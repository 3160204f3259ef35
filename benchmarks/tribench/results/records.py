"""A results file, field for field. docs/results-format.md describes it."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from tribench.differences import Difference, brief
from tribench.terms import Change, Command, Method, Mode, Place, Standing, Verdict
from tribench.timing.statistics import Estimate

if TYPE_CHECKING:
    import pandas as pd

FORMAT = 2
STOCK_SINCE = 2  # the format from which `eager` and `compiled` run the task file as it is
UNSAVED = {"saved": False}  # for a field that a results file leaves out
SHIPPED, PEER = "shipped", "peer"  # any other implementation is named after a user's file


@dataclass
class Round:
    """What one process measured of one cell."""

    number: int
    steps_per_sample: int
    samples: list[float]  # seconds per step, in the order taken, the slow ones too
    control_seconds: float
    import_seconds: float
    build_seconds: float
    first_call_seconds: float
    cold: bool  # the compile cache began empty
    peak_host_bytes: int | None = None
    peak_gpu_bytes: int | None = None
    compiler_start_seconds: float = 0.0  # which a process pays once, before its first call


@dataclass
class Reach:
    """So many steps were compared with the reference, in this dtype and mode."""

    dtype: str
    mode: Mode
    steps: int


@dataclass
class Check:
    method: Method | None = None
    errors_by_step: list[float | None] = field(default_factory=list)
    place: Place | None = None
    tensor: str | None = None
    step: int | None = None
    details: str = ""
    recipe_error: float | None = None
    certified_digits: float | None = None
    reach: list[Reach] = field(default_factory=list)
    initialisers_replaced: bool = False  # by the recipe's first weights, so they were not checked
    lent: list[str] = field(default_factory=list)  # shipped definitions, which the file lacks

    # Of a file in a user's own folder.
    original: str | None = None  # the name of the file that it was compared with
    differences: list[Difference] = field(default_factory=list)  # those accepted too
    notes: list[str] = field(default_factory=list)
    update_steps: int | None = None  # for which the two update rules were compared


@dataclass
class CellResult:
    name: str
    workload: str
    task: str
    size: str
    dataset: str
    settings: dict[str, Any]
    framework: str
    implementation: str
    label: str
    mode: Mode
    taught: bool
    device: str
    dtype: str
    threads: int
    tf32: bool
    machine: str  # a key of Environment.machines
    software: str  # a key of Environment.software
    source: str  # a key of Results.sources
    code_hash: str
    data_hash: str
    recipe_steps: int
    step_flops: int
    environment_number: int = 1  # where --python gives one framework several
    kernel: str | None = None
    graph_breaks: int | None = None  # in `compiled`
    verdict: Verdict = "skipped"
    reason: str | None = None
    full_error: str = field(default="", metadata=UNSAVED, compare=False)  # may name folders
    error: float | None = None
    check: Check = field(default_factory=Check)

    # From `run`.
    rounds: list[Round] = field(default_factory=list)
    step_seconds: Estimate | None = None
    first_call_seconds: Estimate | None = None
    recipe_seconds: Estimate | None = None  # to a trained model
    recipe_rank: int | None = None  # by that, among all the workload's cells
    break_even_steps: int | None = None
    ratio_to_fastest: Estimate | None = None
    standing: Standing | None = None  # among the implementations in this mode
    speedups: dict[str, Estimate] = field(default_factory=dict)  # over each peer, by its label
    ratio_to_first_environment: Estimate | None = None  # where --python gives several
    change: Change | None = None  # from that one

    # From `train`.
    rows: int | None = None
    losses: list[float | None] = field(default_factory=list)
    test_steps: list[int] = field(default_factory=list)  # where there are test rows
    test_losses: list[float | None] = field(default_factory=list)  # after so many steps
    metrics: dict[str, float | None] = field(default_factory=dict)
    baselines: dict[str, float] = field(default_factory=dict)
    coefficients: dict[str, float | None] | None = None
    before: list[float | None] = field(default_factory=list)  # predictions for its `PlotData`
    after: list[float | None] = field(default_factory=list)

    @property
    def samples(self) -> list[list[float]]:
        """By round."""
        return [each.samples for each in self.rounds]

    @property
    def reach_in_words(self) -> str | None:
        """The cell's own check, and any that went farther or was in another dtype."""
        if self.check.original:
            return self._reach_of_own_model()
        by_length = sorted(self.check.reach, key=lambda reach: reach.steps)
        farthest, own = {(r.dtype, r.mode): r.steps for r in by_length}, (self.dtype, self.mode)
        whole, parts = self.recipe_steps, []
        for (dtype, mode), steps in sorted(farthest.items()):
            if dtype == self.dtype and mode != self.mode and steps <= farthest.get(own, 0):
                continue
            part = f"{min(steps, whole):,} of {whole:,} step{'s' * (whole > 1)}"
            part += f" and {steps - whole:,} more" if steps > whole else ""
            parts.append(f"{part} in {dtype}" + ("" if (dtype, mode) == own else f" {mode}"))
        return ", ".join(parts) or None

    def _reach_of_own_model(self) -> str | None:
        whole, parts = self.recipe_steps, []
        if followed := self.check.update_steps:
            rule = f"the update rule for {min(followed, whole):,} of {whole:,} steps"
            parts.append(f"one batch and {rule} in float64")
        for own in self.check.reach:
            parts.append(f"its first {own.steps} steps in {own.dtype}")
        return ", ".join(parts) or None

    @property
    def accepted(self) -> str | None:
        """The differences from its original that task.py accepts, each with its size."""
        sizes: dict[str, float] = {}
        for each in (each for each in self.check.differences if each.is_accepted):
            sizes[each.name] = max(sizes.get(each.name, 0), each.size or 0)
        return (
            ", ".join(f"{name} (off by {brief(size, 2)})" for name, size in sizes.items()) or None
        )

    @property
    def worse_than_naive(self) -> str | None:
        """In words. Both are judged on the test rows, where there are any."""
        rows = "test" if "test_rmse" in self.metrics else "train"
        own = self.metrics.get(f"{rows}_rmse") or 0
        better = [name for name, rmse in self.baselines.items() if own > 1.0001 * rmse]
        where = "test" if rows == "test" else "training"
        words = f"worse than the naive prediction ({' and '.join(better)}) on the {where} rows"
        return words if better else None

    @property
    def hardware(self) -> str:
        """A key of Results.peak_flops."""
        return f"{self.machine} {self.device} {self.dtype}"

    @property
    def workload_key(self) -> tuple[str, str, str, str]:
        """Cells that share this were interleaved on one machine, and may be compared."""
        return self.workload, self.device, self.dtype, self.machine


@dataclass
class PlotData:
    """Enough of a workload's data to draw, in its own units."""

    target: str
    y: list[float]
    feature: str | None  # where there is only one
    x: list[float]
    trend: list[float]
    first_test: int | None
    steps_per_epoch: int


@dataclass
class Lesson:
    summary: str
    maths: list[str]
    notes: list[str]  # on where the frameworks differ


@dataclass
class Software:
    versions: dict[str, str]
    flags: dict[str, str]
    gpu: str | None = None


@dataclass
class Machine:
    cpu: str
    cores: int
    memory_gib: int
    system: str


@dataclass
class Environment:
    tribench: str
    code_hash: str
    machines: dict[str, Machine] = field(default_factory=dict)
    software: dict[str, Software] = field(default_factory=dict)


@dataclass(repr=False)
class Results:
    format: int
    kind: Command
    command: str
    created: str
    rounds: int
    environment: Environment
    cells: list[CellResult]
    plan_hash: str
    startup: bool = False
    complete: bool = False
    precision: float | None = None  # that rounds were added for, beyond the fewest in `rounds`
    threshold: float = 0.1  # by which a second environment may be slower than the first
    peak_flops: dict[str, float] = field(default_factory=dict)  # per second, in a matrix product
    warnings: list[str] = field(default_factory=list)
    readings: list[str] = field(default_factory=list)  # what was made of a user's data
    samples: dict[str, PlotData] = field(default_factory=dict)  # by workload, from `train`
    lessons: dict[str, Lesson] = field(default_factory=dict)  # by task
    descriptions: dict[str, str] = field(default_factory=dict)  # by workload: data, model, steps
    sources: dict[str, str] = field(default_factory=dict)
    # Those on a user's data, whose rows and predictions are not saved.
    private_workloads: set[str] = field(default_factory=set, metadata=UNSAVED, compare=False)

    @property
    def ok(self) -> bool:
        """All agrees, and any second environment was found to be no slower than the first."""
        is_slower = any(cell.change == "slower" for cell in self.cells)
        return self.all_agree and not (is_slower or self.is_undecided)

    @property
    def is_undecided(self) -> bool:
        """Two environments were compared, and every cell was too noisy to tell."""
        changes = {cell.change for cell in self.cells if len(cell.rounds) > 1} - {None}
        return changes == {"too noisy to tell"}

    @property
    def all_agree(self) -> bool:
        """Something ran, and all that ran agrees."""
        return self.complete and {cell.verdict for cell in self.cells} - {"skipped"} == {"agrees"}

    def to_frame(self) -> "pd.DataFrame":
        """A row for each cell, with a column for each setting, metric and end of an interval."""
        import pandas as pd

        return pd.DataFrame(map(_flat, self.cells))

    def __repr__(self) -> str:
        agreeing = sum(cell.verdict == "agrees" for cell in self.cells)
        return f"<{self.command}: {agreeing} of {len(self.cells)} cells agree>"

    def _repr_html_(self) -> str:
        """How Jupyter shows it."""
        reasons = [": ".join(filter(None, (c.reason, c.full_error))) or None for c in self.cells]
        frame = self.to_frame().assign(workload=[c.workload for c in self.cells], reason=reasons)
        shown = (
            "workload label mode device dtype verdict reason accepted error checked step_seconds "
        )
        shown += "step_seconds_low step_seconds_high first_call_seconds train_rmse test_rmse "
        shown += "train_accuracy note"
        frame["note"] = [cell.worse_than_naive for cell in self.cells]
        frame = frame.filter(shown.split()).dropna(axis="columns", how="all")
        return frame.to_html(index=False, na_rep="", float_format="{:.4g}".format)


def _flat(cell: CellResult) -> dict[str, Any]:
    plain = "task size dataset framework implementation label kernel mode device dtype threads tf32"
    row = {name: getattr(cell, name) for name in plain.split()} | cell.settings
    row |= {"verdict": cell.verdict, "reason": cell.reason, "error": cell.error}
    row |= {"checked": cell.reach_in_words, "graph_breaks": cell.graph_breaks}
    row["accepted"] = cell.accepted
    for name in ("step_seconds", "first_call_seconds", "recipe_seconds", "ratio_to_fastest"):
        for end, suffix in {"median": "", "low": "_low", "high": "_high"}.items():
            row[name + suffix] = getattr(getattr(cell, name), end, None)
    row |= {"break_even_steps": cell.break_even_steps, "standing": cell.standing}
    row |= {"recipe_rank": cell.recipe_rank, "rounds": len(cell.rounds) or None}
    return row | cell.metrics
