"""The command line. Each command imports what it needs, so that --help answers at once."""

import argparse
import io
import os
import shlex
import signal
import sys
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import fields, replace
from datetime import datetime
from pathlib import Path
from typing import Any, NoReturn

from tribench import __version__
from tribench.errors import InputError
from tribench.options import DEFAULT_THRESHOLD, READING, Options, percentage
from tribench.outputs import require_free, write_whole

TASK = "a name from `info`, or the path of a folder with your own model"
RUNS = Path("tribench-runs")
# The endings of the files that `train` writes.
SAVED = (
    "-fit.png",
    "-loss.png",
    "-forecast.png",
    "-weights.npz",
    "-model.json",
    "-predictions.csv",
)


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(message)


def main(arguments: list[str] | None = None) -> int:
    """0 when something ran and all of it agrees, 2 for bad input, otherwise 1."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # clean up as for Ctrl-C
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # a legacy code page lacks some of the signs
    try:
        words = sys.argv[1:] if arguments is None else arguments
        parsed = _parser().parse_args(words, argparse.Namespace(words=words))
        status = parsed.action(parsed)
        sys.stdout.flush()
        return status
    except InputError as error:
        print(f"tribench: {error}", file=sys.stderr)
        return 2
    except OSError as error:  # a full disk, or a closed pipe, beneath the output or a scratch file
        if not isinstance(error, BrokenPipeError):
            print(f"tribench: {error}", file=sys.stderr)
        with open(os.devnull, "w") as nowhere, suppress(OSError):  # so that exiting writes nothing
            os.dup2(nowhere.fileno(), sys.stdout.fileno())
        return 1
    except KeyboardInterrupt:
        print("tribench: interrupted", file=sys.stderr)
        return 130


def _parser() -> Parser:
    parser = Parser(
        prog="tribench",
        description="Five learning tasks in PyTorch, TensorFlow and JAX: checked, then timed.",
    )
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(dest="command", required=True, title="commands")

    def command(name: str, action: Any, help: str) -> Any:
        own = commands.add_parser(name, help=help, description=help, allow_abbrev=False)
        own.set_defaults(action=action)
        return own.add_argument

    for name, help in {
        "run": "check, then time; saves a results file",
        "check": "agreement only, in float32 and float64",
        "train": "the whole recipe: losses, metrics and pictures",
    }.items():
        add = command(name, _perform, help)
        add("tasks", metavar="TASK", nargs=1 if name == "train" else "*", help=TASK)
        Options.add_flags(name, add)
        add("--json", action="store_true", help="print the results document instead of tables")
        if name == "train":
            add("--save", metavar="FOLDER", help="put the pictures, weights and predictions here")

    add = command("predict", _predict, "for new rows, from what `train --save` wrote")
    add("saved", type=Path, metavar="FOLDER|WEIGHTS")
    add("--data", metavar="FILE", help="the new rows; for a series, any values after its end")
    for option in fields(Options):
        if option.name in READING:
            add(f"--{option.name}", **option.metadata["how"])
    add("--out", type=Path, metavar="FILE", help="save the CSV here (default: print it)")
    add("--overwrite", action="store_true", help="replace that file if it exists")

    add = command("report", _report, "tables, plots or a web page from results files")
    add("files", metavar="FILE", nargs="+", type=Path)
    add("--format", help="md, latex, csv or html; or svg, pdf or png for a folder of plots")
    add("--out", type=Path, metavar="PATH", help="its suffix gives the format (default: print)")
    add("--overwrite", action="store_true", help="replace what is there")

    add = command("show", _show, "a task's implementations side by side")
    add("task")
    add("--framework", action="append", default=[], metavar="NAME", help="numpy is the reference")
    add("--tuned", action="store_true", help="the code behind the fused mode instead")

    add = command("compare", _compare, "what got faster or slower between two results files")
    add("old")
    add("new")
    add(
        "--threshold",
        type=percentage,
        default=DEFAULT_THRESHOLD,
        help="percent slower that fails (default: 10)",
    )
    add("--json", action="store_true", help="print the comparison as a document")

    add = command("new", _new, "write a file to edit for --impl, or a folder for your own model")
    add("task", metavar="TASK|FOLDER")
    add("framework", nargs="?")
    add("file", nargs="?", type=Path)
    add("--example", default="digits", help="for a folder: digits (the default) or reversal")
    add("--exercise", action="store_true", help="leave the parts that matter blank")

    add = command(
        "grade", _grade, "check every exercise in a folder; runs that code with your permissions"
    )
    add("folder", type=Path, metavar="FOLDER")
    add("--out", type=Path, metavar="FILE", help="save the marks here, as CSV")
    add("--overwrite", action="store_true", help="replace that file if it exists")
    add("--time-limit", type=float, metavar="SECONDS", help="for each file (default: 45)")

    add = command("info", _info, "tasks, settings, datasets, frameworks and devices")
    add("--python", action="append", default=[], metavar="FRAMEWORK=PATH")
    return parser


def _perform(parsed: argparse.Namespace) -> int:
    from tribench.api import Trained, perform
    from tribench.reports.terminal import report
    from tribench.results.storage import to_json

    options = Options.from_flags(parsed.command, parsed)
    stamp = f"{options.command}-{datetime.now():%Y%m%d-%H%M%S}-{os.urandom(3).hex()}"
    if options.command == "run" and options.out is None:
        options = replace(options, out=str(RUNS / f"{stamp}.json"))
    folder = Path(getattr(parsed, "save", None) or RUNS / stamp)
    if options.command == "train":
        earlier = [path for ending in SAVED for path in folder.glob(f"*{ending}")]
        inputs = [Path(name) for name in (options.data, options.out, *options.impl) if name]
        otherwise = "that is an earlier run, so add --overwrite, or choose another --save"
        require_free(earlier or [folder / SAVED[0]], inputs, options.overwrite, otherwise)
    try:
        outcome = perform(options)
    except KeyboardInterrupt:
        if options.command == "run" and Path(options.out or "").is_file():
            again = [word for word in parsed.words if word not in ("--overwrite", "--resume")]
            again += [] if parsed.out else ["--out", options.out]
            print(f"To go on: {shlex.join(['tribench', *again, '--resume'])}", file=sys.stderr)
        raise

    saved = [Path(options.out)] if options.out else []
    if outcome.fits:  # before anything is printed, which a closed pipe would end
        from tribench.reports.style import rendered

        trained = Trained(**vars(outcome.results), fits=outcome.fits)
        for name, picture in trained.pictures().items():
            saved.append(folder / f"{name}.png")
            write_whole(saved[-1], rendered(picture, "png"))
        saved += trained.save(folder, options.overwrite) if parsed.save else []
    if parsed.json:
        print(to_json(outcome.results), end="")
    else:
        _print(report(outcome.results))
    for path in saved:
        print(f"Saved {path}", file=sys.stderr)
    if not outcome.results.all_agree:
        print(f"The frameworks' own output is in {outcome.log}", file=sys.stderr)
    return 0 if outcome.results.ok else 1


def _predict(parsed: argparse.Namespace) -> int:
    from tribench.api import predict
    from tribench.reports.formats import not_a_formula
    from tribench.saved_models import files_of

    inputs = [path for pair in files_of(parsed.saved.expanduser()).values() for path in pair]
    inputs += [Path(parsed.data).expanduser()] if parsed.data else []
    out = parsed.out and parsed.out.expanduser()
    require_free([out] if out else [], inputs, parsed.overwrite)
    frame = predict(parsed.saved, parsed.data, **{name: getattr(parsed, name) for name in READING})
    text = frame.rename(columns=not_a_formula).to_csv(lineterminator="\n", float_format="%.10g")
    if out:
        write_whole(out, text.encode())
        print(f"Saved {out}", file=sys.stderr)
    else:
        print(text, end="")
    if lacking := frame.isna().any(axis="columns").sum():
        print(f"Rows that lack a value, and so a prediction: {lacking:,}", file=sys.stderr)
    return 0


def _compare(parsed: argparse.Namespace) -> int:
    from tribench.api import compare
    from tribench.reports.comparison import report

    comparison = compare(parsed.old, parsed.new, parsed.threshold)
    if parsed.json:
        print(comparison.to_json())
    else:
        _print(report(comparison))
    return 0 if comparison.ok else 1


def _report(parsed: argparse.Namespace) -> int:
    from tribench.reports.publish import publish

    for path in publish(parsed.files, parsed.format, parsed.out, parsed.overwrite):
        print(f"Saved {path}", file=sys.stderr)
    return 0


def _show(parsed: argparse.Namespace) -> int:
    from tribench.shipped_code import listing

    _print([listing(parsed.task, parsed.framework, parsed.tuned)])
    return 0


def _new(parsed: argparse.Namespace) -> int:
    from tribench.starters import write_folder, write_implementation
    from tribench.tasks import tasks

    if parsed.framework is None and parsed.task not in tasks() and not parsed.exercise:
        write_folder(Path(parsed.task).expanduser(), parsed.example)
        check = shlex.join(
            ["tribench", "check", os.path.join(".", parsed.task).replace("././", "./")]
        )
        print(f"Wrote {parsed.task}. Put your own models and data into it, then: {check}")
        return 0
    if parsed.file is None:
        raise InputError("`new` takes a TASK, a FRAMEWORK and a FILE, or else the path of a folder")
    write_implementation(parsed.task, parsed.framework, parsed.file, parsed.exercise)
    beside = [] if parsed.exercise else ["--framework", parsed.framework]
    check = shlex.join(["tribench", "check", parsed.task, *beside, "--impl", str(parsed.file)])
    print(f"Wrote {parsed.file}. Edit it, then check it: {check}")
    print(f"To train with it alone: {shlex.join(['python', str(parsed.file)])}")
    return 0


def _grade(parsed: argparse.Namespace) -> int:
    from tribench.grading.marks import as_lines, grade_folder

    out = parsed.out and parsed.out.expanduser()
    marks = grade_folder(parsed.folder.expanduser(), out, parsed.overwrite, parsed.time_limit, True)
    print(*as_lines(marks), sep="\n")
    passed = sum(mark.result == "pass" for mark in marks)
    print(f"{passed} of {len(marks)} pass." + (f" Saved {out}" if out else ""), file=sys.stderr)
    return 0 if passed == len(marks) else 1


def _info(parsed: argparse.Namespace) -> int:
    from tribench.info import info

    _print(info(tuple(parsed.python)))
    return 0


def _print(parts: Iterable[Any]) -> None:
    from tribench.reports.terminal import plain_console

    console = plain_console()
    for part in parts:
        console.print(part)
