"""Shipped and generated data. Knows nothing of the harness or the frameworks."""

from tribench_datasets.generated import GENERATED
from tribench_datasets.shipped import SHIPPED, phone_demand_weights
from tribench_datasets.table import Dataset, Table

DATASETS = {dataset.name: dataset for dataset in [*SHIPPED, *GENERATED]}

__all__ = ["DATASETS", "Dataset", "Table", "phone_demand_weights"]
