"""A user's own data: `files` reads it, `columns` types it, `views` makes it numbers."""

from tribench_datasets.own.hints import DataError, Hints
from tribench_datasets.own.new_data import new_rows, new_values
from tribench_datasets.own.views import OwnData, as_features

__all__ = ["DataError", "Hints", "OwnData", "as_features", "new_rows", "new_values"]
