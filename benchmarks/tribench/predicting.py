"""Predicts for new data from learned weights, by the reference's forward pass."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from tribench.errors import InputError
from tribench.interface import Array, Weights
from tribench.tasks import tasks
from tribench.tasks.encodings import Encoding, Windows
from tribench_datasets import Table

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Predictor:
    """All that predicting takes. Of the training data, it has only names and scales."""

    task: str
    settings: dict[str, Any]
    target: str
    features: tuple[str, ...]
    levels: Mapping[str, tuple[str, ...]]  # of one-hot columns
    encode: Encoding
    weights: Weights

    def predict(self, new: Any, reading: Mapping[str, Any]) -> "pd.DataFrame":
        """In the data's own units. `reading` has the options that describe a file."""
        import pandas as pd

        with _as_input_error():
            if isinstance(self.encode, Windows):
                later = self._later_values(new, reading, self.encode)
                steps = pd.RangeIndex(1, len(later) + 2, name="steps_after_end")
                in_memory = not isinstance(new, str | Path | None)
                return pd.DataFrame(self.outputs(later), None if in_memory else steps)
            return self._for_rows(new, reading)

    def outputs(self, raw: Array) -> Array:
        inputs, to_units = self.encode(raw)
        if tasks()[self.task].kind == "solved":
            return to_units(inputs @ self.weights["coefficients"])
        reference = import_module(f"tribench_numpy.{self.task.replace('-', '_')}")
        weights = {name: values.astype(float) for name, values in self.weights.items()}
        return to_units(reference.predict(weights, inputs, self.settings))

    def _for_rows(self, new: Any, reading: Mapping[str, Any]) -> "pd.DataFrame":
        import pandas as pd

        from tribench_datasets import own

        table = Table(np.empty(0), np.empty(0), self.features, self.target, levels=self.levels)
        if not isinstance(new, str | Path):
            return pd.DataFrame(self.outputs(own.as_features(new, table)))
        rows = own.new_rows(new, table, own.Hints(**reading))
        complete = rows.dropna()
        predictions = self.outputs(own.as_features(complete, table))
        return pd.DataFrame(predictions, complete.index).reindex(rows.index)

    def _later_values(self, new: Any, reading: Mapping[str, Any], series: Windows) -> Array:
        from tribench_datasets import own

        if isinstance(new, str | Path):
            new = own.new_values(new, own.Hints(target=self.target, **reading))
        try:
            values = np.asarray(() if new is None else new, float).squeeze()
        except (TypeError, ValueError):
            raise InputError("a series is continued with a list of numbers") from None
        if values.ndim > 1:
            raise InputError("a series is continued with one list of numbers, not a table")
        values = values.ravel()
        # The series that was trained on may come again, with newer values at its end.
        end = values[series.length - len(series.last_values) : series.length]
        later = values[series.length :] if end.tolist() == series.last_values else values
        if not np.isfinite(later).all():
            raise InputError("the values that continue the series have a gap")
        return later


@contextmanager
def _as_input_error() -> Iterator[None]:
    from tribench_datasets.own import DataError  # needs pandas, which is slow to import

    try:
        yield
    except DataError as error:
        raise InputError(str(error)) from None
