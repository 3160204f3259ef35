"""`tribench info`: what can be asked for, and what this machine has."""

import os
from collections.abc import Iterator

from rich.console import RenderableType
from rich.table import Table
from rich.text import Text

from tribench.frameworks import frameworks
from tribench.interface import Process
from tribench.options import SIZES, Options, written
from tribench.planning.cells import implementations
from tribench.planning.gpu import has_gpu_driver
from tribench.planning.specs import default_settings, settings_of
from tribench.tasks import tasks
from tribench.workers.messages import CellFailure
from tribench.workers.pool import Pool
from tribench_datasets import DATASETS


def info(python: tuple[str, ...] = ()) -> Iterator[RenderableType]:
    everyone = implementations(Options(framework=tuple(frameworks()), python=python), [])
    for task in tasks().values():
        yield Text.assemble((task.name, "bold cyan"), f": {task.summary}")
        presets = [getattr(task, size) for size in SIZES]
        defaults = [default_settings(task, preset, DATASETS[preset.dataset]) for preset in presets]
        table = Table("setting", *SIZES, "may be", box=None)
        table.add_row("(dataset)", *(preset.dataset for preset in presets))
        for key, setting in settings_of(task, DATASETS[task.large.dataset]).items():
            table.add_row(key, *(written(each.get(key, "")) for each in defaults), setting.valid)
        yield from (table, Text(""))

    table = Table("dataset", "rows", "features", "", box=None)
    for each in DATASETS.values():
        table.add_row(each.name, f"{each.rows:,}", str(each.features), each.summary)
    yield from (table, Text(""))

    with open(os.devnull, "wb") as log, Pool(log, Options.worker_timeout, cache=None) as pool:
        for implementation in everyone:
            try:
                _, started = pool.start(implementation, Process("cpu", "float32", 1, False))
            except CellFailure as failure:
                yield Text.assemble((implementation.label, "bold"), f": {failure.reason}")
                continue
            devices = "cpu"
            if has_gpu_driver():
                try:
                    _, on_gpu = pool.start(implementation, Process("gpu", "float32", 1, False))
                    devices += f", {on_gpu.gpu}"
                except CellFailure as failure:
                    devices += f" ({failure.reason})"
            versions = ", ".join(f"{name} {version}" for name, version in started.versions.items())
            yield Text.assemble((implementation.label, "bold"), f" on {devices}: {versions}")
