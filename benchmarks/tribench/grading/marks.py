"""A mark for each submission in a folder."""

import csv
import io
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event
from typing import Literal, NamedTuple

from tribench.errors import InputError
from tribench.grading.alone import check_alone
from tribench.grading.submissions import Submission, files_under, read_submissions
from tribench.harness.progress import Progress
from tribench.outputs import require_free, write_whole
from tribench.planning.limits import usable_bytes, usable_cores
from tribench.reports.formats import not_a_formula

SECONDS = 45.0  # for each submission
MOST_BYTES = 3 * 2**30
LONGEST_REASON = 400  # characters


class Mark(NamedTuple):
    file: str
    result: Literal["pass", "fail"]
    task: str
    framework: str
    reason: str


def grade_folder(
    folder: Path, out: Path | None, overwrite: bool, seconds: float | None, show_progress: bool
) -> list[Mark]:
    seconds = SECONDS if seconds is None else seconds
    if not seconds > 0:
        raise InputError("--time-limit must be above 0")
    files = files_under(folder)
    code = [path for path in files if path.suffix.lower() == ".py"]
    if not code:
        raise InputError(f"there is no .py file under {folder}")
    require_free([out] if out else [], code, overwrite)
    submissions, stop = read_submissions(folder, code), Event()
    at_once = max(min(usable_cores(), usable_bytes() // MOST_BYTES), 1)

    with (
        TemporaryDirectory(prefix="tribench-") as cache,
        Progress(show_progress) as progress,
        ThreadPoolExecutor(at_once) as threads,
    ):

        def mark(submission: Submission) -> Mark:
            passed, reason = False, submission.flaw
            if reason is None:
                progress.show(_printable(submission.name))
                passed, reason = check_alone(submission, seconds, MOST_BYTES, cache, stop)
            progress.advance()
            reason = _printable(" ".join(reason.split()))[:LONGEST_REASON]
            what = (submission.task, submission.framework, reason)
            return Mark(_printable(submission.name), "pass" if passed else "fail", *what)

        progress.say("This runs the students' code, with your permissions.")
        for other in sorted({*files} - {*code}):
            progress.say(f"Not graded, as it is no .py file: {_printable(str(other))}")
        for module in sorted({*code} - {folder / each.name for each in submissions}):
            progress.say(f"Not graded, as a submission imports it: {_printable(str(module))}")
        progress.expect(len(submissions))
        try:
            marks = list(threads.map(mark, submissions))
        finally:
            stop.set()  # after Ctrl-C, which cancels only those that have not begun
    if out:
        write_whole(out, _as_csv(marks).encode())
    return marks


def as_lines(marks: list[Mark]) -> list[str]:
    """One to a mark, however long, beneath a header."""
    rows = [Mark._fields, *marks]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def _as_csv(marks: list[Mark]) -> str:
    writer = csv.writer(text := io.StringIO(), lineterminator="\n")
    writer.writerows(map(not_a_formula, row) for row in [Mark._fields, *marks])
    return text.getvalue()


def _printable(text: str) -> str:
    """A student's text may hold line breaks, a terminal's codes, or bytes that are no letters."""
    return "".join(sign if sign.isprintable() else ascii(sign)[1:-1] for sign in text)
