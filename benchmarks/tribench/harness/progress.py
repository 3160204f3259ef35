"""A progress bar on standard error."""

from typing import Any, Self

from rich import progress
from rich.console import Console
from rich.table import Column

MOST_PRINTED_LINES = 200


class _Console(Console):
    def on_broken_pipe(self) -> None:
        """Whoever was reading has gone, but the results are still wanted."""
        self.quiet = True


class Progress:
    """It redraws only when told to: a thread of its own would run beside the samples."""

    def __init__(self, visible: bool) -> None:
        self.printed_lines = 0
        self.console = _Console(stderr=True, quiet=not visible, emoji=False, highlight=False)
        self.bar = progress.Progress(
            progress.BarColumn(bar_width=12),
            progress.TaskProgressColumn(),
            progress.TimeElapsedColumn(),
            progress.TextColumn("{task.description}", markup=False, table_column=Column(ratio=1)),
            console=self.console,
            auto_refresh=False,
            transient=True,
            expand=True,
            disable=not (visible and (self.console.is_terminal or self.console.is_jupyter)),
        )
        self.task = self.bar.add_task("preparing the data", total=None)

    def __enter__(self) -> Self:
        self.bar.start()
        return self

    def __exit__(self, *exception: Any) -> None:
        if not self.bar.disable:
            self.bar.stop()

    def expect(self, total: int) -> None:
        self.bar.update(self.task, total=total)

    def expect_more(self, more: int) -> None:
        self.expect(int(self.bar.tasks[0].total or 0) + more)

    def say(self, line: str) -> None:
        self.console.print(line, markup=False, soft_wrap=True)

    def show_printed(self, text: str) -> None:
        """What a user's file prints, up to a limit: a step may run thousands of times."""
        for line in text.splitlines():
            self.printed_lines += 1
            if self.printed_lines <= MOST_PRINTED_LINES:
                self.say(line)
            elif self.printed_lines == MOST_PRINTED_LINES + 1:
                self.say("(The rest of what is printed goes to the log, which --out keeps.)")

    def show(self, activity: str) -> None:
        self.bar.update(self.task, description=activity, refresh=True)
        if self.bar.disable:  # a file or a pipe gets a line instead
            share = self.bar.tasks[0].percentage
            self.console.print(f"{share:3.0f}% {activity}", markup=False, soft_wrap=True)

    def advance(self, amount: int = 1) -> None:
        self.bar.update(self.task, advance=amount, refresh=True)
