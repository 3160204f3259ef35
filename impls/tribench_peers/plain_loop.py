"""The loop that a PyTorch tutorial writes."""

from importlib import import_module
from itertools import cycle, islice, repeat
from typing import Any

from torch.utils.data import DataLoader, TensorDataset

from tribench.interface import Workload
from tribench_torch.training import Trainer


class Runner(Trainer):
    """The textbook's model and step, fed by a DataLoader where there are mini-batches."""

    def __init__(self, framework: str, workload: Workload) -> None:
        task = import_module(f"tribench_torch.{workload.module}")
        super().__init__(task, workload, "eager")
        self.schedule = None if workload.batches is None else workload.batches.tolist()
        # Row by row, a DataLoader would be most of a large step; a tutorial would slice there.
        self.loader = self.schedule is not None and workload.batch_size <= 32
        self.kernel = "DataLoader" if self.loader else "tensors"

    def advance(self, steps: int) -> None:
        x, y, *batches = self.data
        source: Any = repeat((x, y))
        if self.loader and self.schedule:
            source = DataLoader(TensorDataset(x, y), batch_sampler=cycle(self.schedule))
        elif batches:
            source = ((x[rows], y[rows]) for rows in cycle(batches[0]))
        for inputs, targets in islice(source, steps):
            self.train_step(self.model, self.optimizer, inputs, targets)
