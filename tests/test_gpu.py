"""What only a GPU can show. `pytest -m gpu` runs these; without a GPU they are skipped."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

import tribench
from tribench.planning.gpu import has_gpu_driver

pytestmark = [pytest.mark.gpu, pytest.mark.skipif(not has_gpu_driver(), reason="no NVIDIA GPU")]


def failures(results):
    return [(cell.name, cell.reason) for cell in results.cells if cell.verdict != "agrees"]


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("size", ["small", "large"])
def test_every_cell_agrees(framework, size, dtype):
    results = tribench.check(framework=framework, device="gpu", size=size, dtype=dtype)
    assert len(results.cells) == 14 and not failures(results)


@pytest.mark.parametrize("task", ["linear-layer", "lstm"])  # cuBLAS and cuDNN each have a switch
def test_tf32_is_off_unless_asked_for_and_then_labelled(framework, task, monkeypatch):
    monkeypatch.setenv("NVIDIA_TF32_OVERRIDE", "0")  # which must not reach a worker
    options = {"framework": framework, "device": "gpu", "dtype": "float32", "size": "large"}
    off, on = (tribench.check(task, tf32=tf32, **options) for tf32 in (False, True))
    assert not failures(off) + failures(on)
    for exact, rounded in zip(off.cells, on.cells, strict=True):
        assert (exact.tf32, rounded.tf32) == (False, True) and rounded.error > 5 * exact.error


def test_peak_memory_is_the_models_and_not_a_reservation(framework):
    options = {"framework": framework, "device": "gpu", "size": "large", "mode": "eager"}
    (cell,) = tribench.run("mlp", set="rows=262144", startup=True, quick=True, **options).cells
    data = 262_144 * 256 * 4
    assert data < cell.rounds[0].peak_gpu_bytes < 4 * data


@pytest.mark.parametrize("mode", ["compiled", "fused"])
def test_the_clock_waits_for_the_device(framework, mode, record_testsuite_property):
    """Both clocks time the very same steps, so this does not depend on how fast they are."""
    command = [sys.executable, Path(__file__).with_name("device_clock.py"), framework, mode]
    with open("log", "w") as log:
        variables = os.environ | {"TRIBENCH_LOG": log.name}
        ran = subprocess.run(command, stdout=subprocess.PIPE, stderr=log, env=variables)
    assert ran.returncode == 0, Path("log").read_text()
    record_testsuite_property(f"clock over device, {framework} {mode}", float(ran.stdout))
    assert float(ran.stdout) == pytest.approx(1, abs=0.03)
