"""The command line, pytest and the Python API."""

import json
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

import tribench
from tribench.timing.spells import counted

ROOT = Path(__file__).parents[1]


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("run mpl", "least-squares, linear-regression, linear-layer, mlp, lstm"),
        ("run --framework pytorch", "torch, tensorflow, jax"),
        ("run --mode jit", "eager, compiled, fused"),
        ("run mlp --set window=3", "hidden, activation"),
        ("run mlp --set activation=gelu", "sigmoid, tanh, relu"),
        ("run mlp --set epochs=-1", "whole number"),
        ("run mlp --set learning_rate=nan", "above 0"),
        ("run mlp --set epochs", "KEY=VALUE"),
        ("run lstm --set window=200", "too short"),
        ("run lstm --dataset plane", "airline, waves"),
        ("run least-squares --mode fused", "no fused mode"),
        ("run --threads 0", "above 0"),
        ("run --impl missing.py", "cannot read"),
        ("run --python torch=/nowhere", "neither a Python"),
        ("run --threshold 0", "needs two environments"),
        ("run --threshold -1", "at least 0"),
        ("run --framework numpy" + " --python jax=python3" * 2, "jax, which is not selected"),
        ("run linear-regression --set rows=1000000000 --set features=1000", "GiB"),
        ("run mlp --set hidden=1000000x1000000", "GiB"),
        ("train mlp --set epochs=999999999", "limit"),
        ("check least-squares --dataset plane --set rows=3", "fewer rows (3) than coefficients"),
        ("check least-squares --dataset nist-norris --set degree=30", "overflow float32"),
        (
            "run least-squares --dataset nist-norris --set degree=30",
            "dependent, to within rounding",
        ),
        ("train", "TASK"),
        ("frobnicate", "run"),
    ],
)
def test_bad_input_gets_one_line_and_leaves_nothing(cli, command, message):
    ran = cli(command)
    complaint = [line for line in ran.err.splitlines() if line.strip()]
    assert (ran.status, ran.out, len(complaint)) == (2, "", 1) and message in complaint[0]
    assert not list(Path().iterdir())


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "tribench", "--help"]
    ran = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "check" in ran.stdout and "numpy" not in ran.stderr


def test_the_harness_imports_no_framework():
    code = "import sys, tribench; tribench.check('mlp', framework='numpy'); print(*sys.modules)"
    ran = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert not {"torch", "tensorflow", "keras", "jax"} & set(ran.stdout.split())


def test_run_saves_what_it_prints(cli):
    ran = cli("run linear-layer --framework numpy --repeats 2 --json")
    (saved,) = Path("tribench-runs").glob("*.json")
    assert saved.read_text() == ran.out
    time = ran.cells[0]["step_seconds"]
    assert time["low"] < time["median"] < time["high"]


def test_the_table_fits_80_columns_and_keeps_names_as_text(cli, edited):
    path = edited("linear-layer", "numpy", name="[red]mine")
    ran = cli("run --framework numpy --quick --impl", path)
    assert "[red]mine" in ran.out and "no intervals" in ran.words
    assert max(map(len, ran.out.splitlines())) <= 80


def test_new_never_overwrites(cli):
    assert cli("new mlp torch mine.py").status == 0
    Path("mine.py").write_text("my work")
    assert cli("new mlp torch mine.py").status == 2 and Path("mine.py").read_text() == "my work"


def test_the_api_gives_a_frame():
    frame = tribench.check("linear-layer", framework="numpy", set={"rows": [5, 9]}).to_frame()
    assert frame.rows.tolist() == [5, 5, 9, 9] and set(frame.verdict) == {"agrees"}
    with pytest.raises(tribench.InputError, match="framework"):
        tribench.check(frameworks="numpy")


def pytest_benchmark(*arguments):
    command = [sys.executable, "-m", "pytest", "--benchmark", "--framework=numpy", *arguments]
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True)


def test_pytest_records_the_workers_own_samples_and_only_for_cells_that_agree(edited, tmp_path):
    wrong = edited("linear-layer", "numpy", "return loss,", "return loss / 2,")
    storage = f"--benchmark-storage={tmp_path}/saved"
    ran = pytest_benchmark(
        *("--task=mlp", "--task=linear-layer", "-k", "layer", f"--impl={wrong}", "--quick"),
        *(f"--out={tmp_path}/r.json", f"--benchmark-json={tmp_path}/b.json"),
        *(storage, "--benchmark-save=first"),
    )
    assert "1 failed, 1 passed, 1 deselected" in ran.stdout and "Time per step" in ran.stdout
    table = [line for line in ran.stdout.splitlines() if line.startswith("test_step[")]
    assert table and max(map(len, table)) <= 100
    document = json.loads(Path("b.json").read_text())
    (recorded,) = document["benchmarks"]
    assert [recorded["stats"]["data"]] == counted(tribench.load("r.json").cells[0].samples)
    assert "node" not in document["machine_info"]

    ran = pytest_benchmark(
        "-k", "layer", "--quick", storage, "--benchmark-compare", "--benchmark-columns=iqr"
    )
    assert ran.returncode == 0 and "(0001_first)" in ran.stdout and "IQR" in ran.stdout


def test_pytest_refuses_bad_input():
    ran = pytest_benchmark("--task=mpl")
    assert ran.returncode == 2 and "choose from" in ran.stdout + ran.stderr


def test_a_wheel_holds_the_packages_and_their_data_and_nothing_else(tmp_path):
    for name in ("benchmarks", "impls", "datasets"):
        shutil.copytree(ROOT / name, tmp_path / name)
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, tmp_path)
    subprocess.run([sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", "."], check=True)
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall("site")
    assert all(path.name.startswith("tribench") for path in Path("site").iterdir())
    code = (
        "import sys; sys.path.insert(0, 'site'); import tribench; print(tribench.__file__); "
        "assert tribench.check('least-squares', framework='numpy', dataset='nist-norris').ok"
    )
    ran = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert Path(ran.stdout.strip()).resolve().is_relative_to(tmp_path / "site")
