"""A folder with a user's own model, through every command."""

import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import tribench
from tribench.starters import write_folder

pytestmark = [pytest.mark.needs("torch"), pytest.mark.unoptimised]
ROOT = Path(__file__).parents[1]


@pytest.fixture
def digits():
    """The example, with PyTorch's file as its own port."""
    write_folder(folder := Path("my digits"), "digits")
    for name in ("in_keras.py", "in_flax.py"):
        (folder / name).unlink()
    (folder / "port.py").write_text((folder / "in_torch.py").read_text())
    return folder


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


@pytest.mark.needs("jax")
def test_the_example_in_the_docs(cli):
    Path("mine").mkdir()
    page = (ROOT / "docs" / "ports.md").read_text("utf-8")
    files = re.findall(r"```python\n# (mine/\S+)\n(.*?)```", page, re.DOTALL)
    for name, code in files:
        Path(name).write_text(code)
    assert sum(bool(line) for _, code in files for line in code.splitlines()) < 25
    Path("mine/my_torch.py").write_text("""
from torch import nn
def Net(): return nn.Sequential(nn.Linear(20, 16), nn.GELU(), nn.LayerNorm(16), nn.Linear(16, 3))
""")
    Path("mine/my_flax.py").write_text("""
from flax import nnx
class Net(nnx.Module):
    def __init__(s, r):
        s.hidden, s.out = nnx.Linear(20, 16, rngs=r), nnx.Linear(16, 3, rngs=r)
        s.norm = nnx.LayerNorm(16, rngs=r)
    def __call__(s, x): return s.out(s.norm(nnx.gelu(s.hidden(x))))
""")
    ran, shown = cli("check ./mine --device cpu"), re.findall(r"(?m)^    (- .*) \(off by", page)
    assert ran.status == 1 and len(shown) == 2 and all(line in ran.words for line in shown)


def test_an_accepted_difference_stands_beside_every_time_and_a_refused_one_has_none(cli, digits):
    edit(digits / "port.py", "BatchNorm2d(16)", "BatchNorm2d(16, eps=2e-5)")
    (digits / "worse.py").write_text((digits / "port.py").read_text().replace("2e-5", "1e-2"))
    edit(digits / "task.py", '"running variance": 0.01', '"norm epsilon": 1e-3')
    ran = cli("run --quick --mode eager --device cpu --out r.json", digits.resolve())
    original, port, worse = tribench.load("r.json").cells
    assert original.step_seconds and port.step_seconds and not worse.step_seconds
    assert "accepted only up to 0.001" in worse.reason
    assert (port.implementation, port.check.method) == ("port", "own steps")
    assert re.search(r"port \(torch\) +\S+ .s \* ‡", ran.out)
    assert str(Path.cwd()) not in Path("r.json").read_text()
    for kind in ("md", "html", "latex", "csv"):
        assert "norm epsilon (off by" in cli("report r.json --format", kind).out
    assert "nn.BatchNorm2d(16, eps=2e-5)" in cli("show", f"./{digits}").out


@pytest.mark.needs("jax")
def test_every_mode_is_checked_without_dropout_and_timed_with_it():
    write_folder(Path("digits"), "digits")
    options = {"framework": "jax", "mode": ["compiled", "fused"], "device": "cpu", "quick": True}
    cells = tribench.run("./digits", **options).cells
    assert [(cell.verdict, bool(cell.rounds)) for cell in cells] == [("agrees", True)] * 2
    assert {cell.reach_in_words.split(", ")[-1] for cell in cells} == {
        "its first 8 steps in float32"
    }


def test_what_a_file_does_only_in_float32_is_caught(digits):
    halved = "x.bfloat16().float() if x.dtype == torch.float32 else x"
    edit(digits / "port.py", "x = x.permute", f"x = {halved}\n        x = x.permute")
    original, port = tribench.check(f"./{digits}", dtype="float32", device="cpu").cells
    assert original.verdict == "agrees" and "from the same file, uncompiled" in port.reason


def test_training_saves_the_weights_the_classes_and_the_loss(cli, digits):
    ran = cli("train --mode eager --device cpu --set epochs=8 --json --save fits", f"./{digits}")
    assert ran.status == 0 and len(ran.cells[1]["losses"]) == 256
    assert ran.cells[1]["metrics"]["train_accuracy"] > 0.8
    assert np.load(next(Path("fits").glob("*port*.npz")))["head.weight"].shape == (10, 256)
    rows = np.loadtxt(
        next(Path("fits").glob("*port*.csv")), delimiter=",", skiprows=1, usecols=[2, 3]
    )
    assert np.mean(rows[:, 0] == rows[:, 1]) == ran.cells[1]["metrics"]["train_accuracy"]
    assert list(Path("fits").glob("*-loss.png"))


def test_pytest_takes_a_folder(digits):
    options = [
        f"--task={digits.resolve()}",
        "--quick",
        "--mode=eager",
        "--device=cpu",
        "-k",
        "port",
    ]
    command = [sys.executable, "-m", "pytest", "--benchmark", *options]
    command += [f"--benchmark-json={Path('times.json').resolve()}", "-p", "no:cacheprovider"]
    subprocess.run(command, cwd=ROOT, check=True, capture_output=True)
    (timed,) = json.loads(Path("times.json").read_text())["benchmarks"]
    assert timed["extra_info"]["implementation"] == "port"


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        (
            "task.py",
            '"in_torch.py"',
            '"other.py"',
            "ORIGINAL in task.py must be one of: in_torch.py",
        ),
        ("task.py", "return pictures, labels", "return pictures, labels[1:]", "but y has 1,023"),
        ("task.py", "return pictures, labels", "return pictures * np.nan, labels", "missing"),
        ("task.py", "return pictures, labels", "return 1 / 0", "task.py, line 3"),
        ("task.py", "def data(", "def dta(", "must define data(settings)"),
        ("task.py", '"epochs": 5', '"epochs": 0', "epochs in task.py must be"),
        ("task.py", '"epochs": 5', '"kind": np.sin', "only numbers, text and lists"),
        ("task.py", ": 0.01}", ": -1}", "ACCEPTED in task.py"),
        ("port.py", 'FRAMEWORK = "torch"', "", "port.py has a Model and a loss, but no FRAMEWORK"),
        ("port.py", 'FRAMEWORK = "torch"', 'FRAMEWORK = "keras"', "choose from torch, tensorflow"),
    ],
)
def test_a_faulty_folder_gets_one_line(cli, digits, file, old, new, message):
    edit(digits / file, old, new)
    ran = cli("check", f"./{digits}")
    assert ran.status == 2 and message in ran.err and len(ran.err.splitlines()) == 1


def test_a_folder_with_no_port_is_not_said_to_agree(cli, digits):
    (digits / "port.py").unlink()
    ran = cli("check", f"./{digits}")
    assert ran.status == 2 and "has no port to compare with in_torch.py" in ran.err


def test_a_folder_is_never_written_over(cli, digits):
    assert cli("new", f"./{digits}").status == 2
    assert "inputs" in cli("check", f"./{digits}", "--overwrite", "--out", digits / "task.py").err


def test_without_its_original_no_port_agrees(digits):
    edit(
        digits / "in_torch.py", "x = torch.relu(self.conv2(x))", "x = self.conv2(x + torch.rand(1))"
    )
    original, port = tribench.check(f"./{digits}", device="cpu").cells
    assert "draws random numbers" in original.reason
    assert port.verdict == "inconclusive" and "the original, in_torch" in port.reason
