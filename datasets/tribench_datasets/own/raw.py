"""A table as it was found, before its columns are typed."""

from dataclasses import dataclass, field

import pandas as pd


@dataclass
class Raw:
    frame: pd.DataFrame  # its index says where each row is
    unit: str = "row"  # what the index counts, for messages
    mark: str = "."
    remarks: list[str] = field(default_factory=list)
