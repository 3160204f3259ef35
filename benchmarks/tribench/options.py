"""What a user can ask for. The command line, pytest and the Python API all build one `Options`."""

import shlex
from argparse import Namespace
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from tribench.errors import InputError, require_choice
from tribench.terms import COMMANDS, MODES, Command

DEVICES = ("cpu", "gpu")
DTYPES = ("float32", "float64")
SIZES = ("small", "large")
CLUSTERS = ("slurm", "local")
READING = ("missing", "separator", "decimal", "header", "dates", "sheet")  # how to read a file
FEWEST_ROUNDS, MOST_ROUNDS = 4, 10  # of a default run
DEFAULT_PRECISION = 6.0  # percent
DEFAULT_SECONDS, PATIENT_SECONDS = 235.0, 1800.0  # for adding rounds, without --precision and with
DEFAULT_THRESHOLD = 10.0  # percent

Words = tuple[str, ...]


def require_threshold(percent: float) -> None:
    if not 0 <= percent < 10_000:
        raise InputError("--threshold must be at least 0 and under 10,000")


def percentage(text: str) -> float:
    return float(text.removesuffix("%"))


def _flag(default: Any, help: str, commands: Words = COMMANDS, **how: Any) -> Any:
    """A field that is also a flag: repeatable where its default is a tuple."""
    if default is False:
        how["action"] = "store_true"
    elif default == ():
        how["action"] = "append"
    return field(default=default, metadata={"commands": commands, "how": {"help": help, **how}})


@dataclass(frozen=True)
class Options:
    command: Command = "run"
    tasks: Words = ()
    framework: Words = _flag((), "torch, tensorflow, jax, or numpy (the reference)", metavar="NAME")
    mode: Words = _flag((), "eager, compiled or fused")
    device: Words = _flag((), "cpu or gpu (default: every device found)")
    dtype: Words = _flag((), "float32 or float64")
    size: Words = _flag((), "small (the default) or large")
    set: Words = _flag((), "change a setting; KEY=A,B,C sweeps it", metavar="KEY=VALUE")
    dataset: Words = _flag((), "shipped data; `tribench info` lists it", metavar="NAME")
    data: Any = _flag(
        None, "your own table or series: CSV or the like, xlsx, Parquet", metavar="FILE"
    )
    target: str | None = _flag(None, "its column to predict, by name or number", metavar="COLUMN")
    features: Words = _flag((), "its columns to predict from (default: all fit)", metavar="A,B")
    missing: Words = _flag(
        (), "a value that stands for a missing one, such as -200", metavar="VALUE"
    )
    separator: str | None = _flag(None, "between its columns: a character, tab or space")
    decimal: str | None = _flag(None, "its decimal mark: point or comma")
    header: int | None = _flag(None, "the line of its names; 0 for none", type=int, metavar="LINE")
    dates: str | None = _flag(
        None, "day-first or month-first; or ignore, to keep the order of the rows"
    )
    sheet: str | None = _flag(None, "of a workbook")
    impl: Words = _flag((), "add an implementation made with `tribench new`", metavar="FILE")
    tf32: bool = _flag(False, "let a GPU multiply float32 in TF32, in every framework alike")
    threads: int | None = _flag(None, "for each framework (default: the physical cores)", type=int)
    python: Words = _flag(
        (), "run a framework from another environment; twice compares two", metavar="FRAMEWORK=PATH"
    )
    worker_timeout: float = _flag(
        300.0, "give up on a silent worker after this long", type=float, metavar="SECONDS"
    )
    out: str | None = _flag(None, "save the results here", metavar="FILE")
    overwrite: bool = _flag(False, "replace that file if it exists")
    share_rows: bool = _flag(False, "keep some of your rows in that file, for plots", ("train",))
    resume: bool = _flag(False, "measure only what that file lacks", ("run",))
    quick: bool = _flag(False, "one round: no intervals, and rough first calls", ("run",))
    repeats: int | None = _flag(None, "exactly so many rounds of processes", ("run",), type=int)
    precision: float | None = _flag(
        None,
        "add rounds until every interval is this narrow (default: 6)",
        ("run",),
        type=percentage,
        metavar="PERCENT",
    )
    time_limit: float | None = _flag(
        None,
        "for adding rounds to the first four (default: 235; 1800 with --precision)",
        ("run",),
        type=float,
        metavar="SECONDS",
    )
    threshold: float = _flag(
        DEFAULT_THRESHOLD,
        "with two environments: how much slower fails (default: 10)",
        ("run",),
        type=percentage,
        metavar="PERCENT",
    )
    startup: bool = _flag(
        False, "a process per cell: import, build, cold compile and peak memory", ("run",)
    )
    peers: bool = _flag(False, "also time Keras's fit, and each library's lstsq", ("run",))
    cluster: str | None = _flag(None, "slurm (or local, to rehearse): a job per workload", ("run",))
    cluster_set: Words = _flag(
        (), "a submitit parameter, such as slurm_partition=gpu", ("run",), metavar="KEY=VALUE"
    )

    def __post_init__(self) -> None:
        for name, choices in dict(mode=MODES, device=DEVICES, dtype=DTYPES, size=SIZES).items():  # noqa: C408
            for value in getattr(self, name):
                require_choice(name, value, choices)
        if self.cluster is not None:
            require_choice("cluster", self.cluster, CLUSTERS)
        require_threshold(self.threshold)
        limits = {"threads": 1024, "repeats": 1000, "precision": 100}
        for name, most in (limits | {"worker_timeout": 10**6, "time_limit": 10**6}).items():
            if (value := getattr(self, name)) is not None and not 0 < value <= most:
                raise InputError(f"{_spelled(name)} must be above 0 and at most {most:,}")
        if self.quick and self.repeats not in (None, 1):
            raise InputError("--quick is one round; leave out either it or --repeats")
        if (self.quick or self.repeats) and (self.precision or self.time_limit):
            raise InputError("--precision and --time-limit go with neither --quick nor --repeats")
        if self.resume and (self.out is None or self.overwrite):
            raise InputError("--resume needs the unfinished file as --out FILE, and no --overwrite")
        for name in ("target", "features", "missing", "separator", "decimal", "dates", "sheet"):
            if getattr(self, name) and self.data is None:
                raise InputError(f"{_spelled(name)} describes a file, so it needs --data FILE")
        if self.data is not None and self.dataset:
            raise InputError("--data and --dataset both choose the data; leave one out")
        if self.cluster_set and not self.cluster:
            raise InputError("--cluster-set needs --cluster slurm")

    @property
    def rounds(self) -> int:
        return 1 if self.quick or self.command != "run" else self.repeats or FEWEST_ROUNDS

    @property
    def wanted_precision(self) -> float | None:
        """As a fraction; None where the number of rounds is fixed."""
        if self.quick or self.repeats or self.command != "run":
            return None
        return (self.precision or DEFAULT_PRECISION) / 100

    @property
    def most_rounds(self) -> int:
        return 1000 if self.precision or self.time_limit else MOST_ROUNDS

    @property
    def seconds_for_precision(self) -> float:
        return self.time_limit or (PATIENT_SECONDS if self.precision else DEFAULT_SECONDS)

    @property
    def patience(self) -> float:
        """Seconds that one round of a workload may spend on taking disturbed samples again."""
        return 0 if self.quick else 15 if self.precision else 2

    @classmethod
    def add_flags(cls, command: str, add: Callable[..., Any]) -> None:
        """Declare the flags of a command to argparse or to pytest."""
        for option in fields(cls):
            if command in option.metadata.get("commands", ()):
                add(_spelled(option.name), **option.metadata["how"])

    @classmethod
    def from_flags(cls, command: str, parsed: Namespace) -> "Options":
        given = {option.name: getattr(parsed, option.name, None) for option in fields(cls)}
        return cls.from_python(**given | {"command": command})

    @classmethod
    def from_python(cls, **given: Any) -> "Options":
        """Take one value where several are allowed, and a dictionary for KEY=VALUE pairs."""
        defaults = {option.name: option.default for option in fields(cls)}
        values: dict[str, Any] = {}
        for name, value in given.items():
            require_choice("option", name, defaults)
            if value is None:
                continue
            if isinstance(value, Mapping) and name != "data":
                value = [f"{key}={','.join(_words(each))}" for key, each in value.items()]
            if defaults[name] == ():
                value = _words(value)
            values[name] = str(value) if isinstance(value, Path) or name == "target" else value
        return cls(**values)

    def as_command(self) -> str:
        """The command that repeats this run, with no folder of this machine in it."""
        paths = {
            task: f"./{Path(task).resolve().name}"
            for task in self.tasks
            if Path(task).name != task or task == ".."
        }
        words = ["tribench", self.command, *(paths.get(task, task) for task in self.tasks)]
        for option in fields(self):
            value = getattr(self, option.name)
            if option.name in ("out", "overwrite", "resume", "cluster_set") or not option.metadata:
                continue
            if option.name == "data" and not isinstance(value, str | None):
                value = "FILE"  # it was a table in memory
            if value is True:
                words.append(_spelled(option.name))
            elif value != option.default:
                for word in _words(value):
                    if option.name == "python":
                        word = word.partition("=")[0] + "=PATH"
                    name = Path(word).name if option.name in ("impl", "data") else word
                    words += [_spelled(option.name), name]
        return shlex.join(words)


def pair(flag: str, text: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not (key and equals and value):
        raise InputError(f"{flag} takes KEY=VALUE, not {text!r}")
    return key.strip(), value.strip()


def written(value: Any) -> str:
    """A value as `--set` takes it."""
    return "x".join(map(str, value)) if isinstance(value, list | tuple) else _word(value)


def _word(value: Any) -> str:
    return value if isinstance(value, str) else str(value).lower()


def _spelled(name: str) -> str:
    return "--" + name.replace("_", "-")


def _words(value: Any) -> Words:
    return tuple(map(str, value if isinstance(value, list | tuple | range) else [value]))
