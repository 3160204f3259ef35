"""A user's file or frame as a dataset, with defaults that suit it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import fields

from tribench.errors import InputError
from tribench.options import Options, pair
from tribench.tasks.definition import Task
from tribench_datasets import Dataset, Table


class UserData:
    """Read once, and then seen as a table or as a series, as each task needs."""

    def __init__(self, options: Options) -> None:
        from tribench_datasets import own  # needs pandas, which is slow to import

        self.error = own.DataError
        with self._as_input_error():
            hints = {hint.name: getattr(options, hint.name) for hint in fields(own.Hints)}
            self.data = own.OwnData(options.data, own.Hints(**hints))
        self.settings = dict(pair("--set", text) for text in options.set)
        self.views: dict[bool, tuple[Table, str]] = {}

    def dataset_for(self, task: Task, size: str) -> Dataset:
        as_series = task.needs_series or not self.data.has_features
        if as_series not in self.views:
            with self._as_input_error():
                self.views[as_series] = self.data.series() if as_series else self.data.table()
        table, account = self.views[as_series]
        model = dict(task.adapt(table))
        if size == "large" and "hidden" in task.settings:  # a large network keeps its preset
            model = {key: model[key] for key in model.keys() & {"test_share"}}
        if as_series:
            model["degree"] = 2  # least squares fits a series' trend, as it does the airline's
        if "window" in task.settings:
            account += self._lost_windows(table, task, size)
        shape = (len(table.y), len(table.features))
        return Dataset(self.data.name, account, lambda: table, *shape, (), as_series, True, model)

    def _lost_windows(self, table: Table, task: Task, size: str) -> str:
        """A sentence for each length of window that the run uses and that gaps cut into."""
        setting, sentences = task.settings["window"], ""
        default = getattr(task, size).settings.get("window", setting.default)
        for text in self.settings.get("window", str(default)).split(","):
            window = setting.parse("window", text)
            possible = len(table.y) - window
            if (lost := possible - len(table.window_targets(window))) > 0:
                sentences += f" Gaps cost {lost:,} of the {possible:,} windows of {window}."
        return sentences

    @contextmanager
    def _as_input_error(self) -> Iterator[None]:
        try:
            yield
        except self.error as error:
            raise InputError(str(error)) from None
