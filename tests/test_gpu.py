"""What only a GPU can show. `pytest -m gpu` runs these; without a GPU they are skipped."""

import subprocess
import sys

import pytest

import tribench
from tribench.planning.cells import has_gpu_driver

pytestmark = [pytest.mark.gpu, pytest.mark.skipif(not has_gpu_driver(), reason="no NVIDIA GPU")]


def failures(results):
    return [(cell.name, cell.reason) for cell in results.cells if cell.verdict != "agrees"]


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_every_small_cell_agrees(framework, dtype):
    results = tribench.check(framework=framework, device="gpu", dtype=dtype)
    assert len(results.cells) == 14 and not failures(results)


def test_the_large_cells_agree(framework):
    results = tribench.check(framework=framework, device="gpu", dtype="float32", size="large")
    assert not failures(results)


def test_tf32_is_off_unless_asked_for_and_then_labelled(framework):
    options = {"framework": framework, "device": "gpu", "dtype": "float32", "size": "large"}
    off, on = (tribench.check("linear-layer", tf32=tf32, **options) for tf32 in (False, True))
    assert not failures(off) + failures(on)
    for exact, rounded in zip(off.cells, on.cells, strict=True):
        assert (exact.tf32, rounded.tf32) == (False, True) and rounded.error > 5 * exact.error


def test_peak_memory_is_the_models_and_not_a_reservation(framework):
    options = {"framework": framework, "device": "gpu", "size": "large", "mode": "eager"}
    (cell,) = tribench.run("mlp", startup=True, quick=True, **options).cells
    assert 2**24 < cell.rounds[0].peak_gpu_bytes < 2**32


EVENTS = """
import torch
from tribench import workload
from tribench.interface import Process
from tribench.workers.bench import Bench

bench = Bench()
bench.start("torch", ("torch",), Process("gpu", "float32", 2, False))
bench.build("cell", workload("mlp", size="large", set="batch_size=8192").workload, "fused", None)
bench.first_call("cell")
runner, (start, end) = bench.cells["cell"].runner, (torch.cuda.Event(True) for _ in range(2))
advance = runner.advance
runner.advance = lambda steps: (start.record(), advance(steps), end.record())
print(bench.sample("cell", 100) / (start.elapsed_time(end) / 1000))
"""


@pytest.mark.needs("torch")
def test_the_clock_waits_for_the_device():
    """Both clocks time the very same steps, so this does not depend on how fast they are."""
    ran = subprocess.run([sys.executable, "-c", EVENTS], capture_output=True, text=True, check=True)
    assert float(ran.stdout) == pytest.approx(1, abs=0.03)
