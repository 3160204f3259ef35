"""TF32's arithmetic, imitated on the CPU: its tolerance must fit it, and still catch mistakes."""

from functools import partial
from importlib import import_module
from types import SimpleNamespace

import numpy as np
import pytest
from tribench.workers.bench import Bench, Loaded

import tribench
from tribench.agreement.findings import Fault
from tribench.agreement.judge import Judge
from tribench.interface import Process
from tribench_numpy.training import Trainer

TASKS = ["linear-regression", "linear-layer", "mlp", "lstm"]


class Truncated(np.ndarray):
    """A tensor core ignores the last 13 bits of each operand of a product."""

    half = 0

    def __matmul__(self, other):
        bits = (np.asarray(each, np.float32).view(np.uint32) + self.half for each in (self, other))
        a, b = ((each >> 13 << 13).view(np.float32) for each in bits)
        return (a @ b).view(type(self))

    def __rmatmul__(self, other):
        return other.view(type(self)) @ self


class Rounded(Truncated):
    """Some kernels round them first."""

    half = 2**12


def imitation(workload, kind, mistake=1.0):
    task = import_module(f"tribench_numpy.{workload.module}")

    def viewed(weights, x):
        return {name: weight.view(kind) for name, weight in weights.items()}, x.view(kind)

    def predict(weights, x, settings):
        return np.asarray(task.predict(*viewed(weights, x), settings))

    def gradients(weights, x, y, settings):
        loss, found = task.gradients(*viewed(weights, x), y, settings)
        return np.asarray(loss), {name: mistake * np.asarray(g) for name, g in found.items()}

    module = SimpleNamespace(predict=predict, gradients=gradients, optimizer=task.optimizer)
    return Trainer(module, workload)


def judged(task, kind, tf32=True, mistake=1.0, **options):
    workload, bench = tribench.workload(task, **options).workload, Bench()
    bench.cells["cell"] = Loaded(imitation(workload, kind, mistake), workload, must_compile=False)
    process = Process("gpu", "float32", 1, tf32)
    return Judge(workload, 50).first_steps(partial(bench.trace, "cell"), process)


@pytest.mark.parametrize("kind", [Truncated, Rounded])
@pytest.mark.parametrize("task", TASKS)
def test_tf32_agrees_where_it_was_asked_for_and_nowhere_else(task, kind):
    assert judged(task, kind).verdict == "agrees"
    with pytest.raises(Fault):
        judged(task, kind, tf32=False)


@pytest.mark.parametrize("task", TASKS)
def test_a_gradient_that_is_5_percent_off_is_still_caught(task):
    with pytest.raises(Fault) as raised:
        judged(task, Truncated, mistake=1.05)
    assert raised.value.finding.place == "gradient"
