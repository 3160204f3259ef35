"""TF32's arithmetic, imitated on the CPU: its tolerance must fit it, and still catch mistakes."""

from functools import partial
from importlib import import_module
from types import SimpleNamespace

import numpy as np
import pytest

import tribench
from tribench.agreement.findings import Fault
from tribench.agreement.judges import judge_for
from tribench.agreement.precision import Precision
from tribench.interface import Process
from tribench.workers.hosted import HostedTrainer
from tribench_numpy import runtime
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

    return SimpleNamespace(predict=predict, gradients=gradients, optimizer=task.optimizer)


def judged(task, kind, tf32=True, mistake=1.0, **options):
    workload = tribench.workload(task, **options).workload
    file, on_cpu = imitation(workload, kind, mistake), Process("cpu", "float32", 1, False)
    make = partial(Trainer, workload=workload)
    cell = HostedTrainer(lambda: file, make, workload, runtime, on_cpu, "eager")
    cell.first_call()
    precision = Precision.of(Process("gpu", "float32", 1, tf32))
    return judge_for("trained", workload, 50).first_steps(cell, precision)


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
