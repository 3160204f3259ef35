"""Each task file is a whole program, and it is the one that the harness runs."""

import ast
import re
import subprocess
import sys
from pathlib import Path

import pytest

import forking
import tribench
from tribench.frameworks import frameworks
from tribench.planning.limits import usable_cores
from tribench.tasks import tasks

IMPLS = Path(__file__).parents[1] / "impls"
SHORT = {"least-squares": [], "mlp": ["rows=300", "epochs=10"], "lstm": ["epochs=1"]}


def run_alone(path, task, *options, forked_for=None):
    settings = [f"--set={each}" for each in SHORT.get(task, ["epochs=10"])]
    if forked_for and sys.platform == "linux":
        variables = frameworks()[forked_for].environment("cpu", usable_cores(), None)
        variables["OMP_NUM_THREADS"] = str(usable_cores())
        has_finished, out, err = forking.run_script([str(path), *settings, *options], variables)
        assert has_finished, err
        return out
    command = [sys.executable, "-X", "utf8", path, *settings, *options]
    ran = subprocess.run(command, capture_output=True, encoding="utf-8")
    assert ran.returncode == 0, ran.stderr
    return ran.stdout


def assert_as_the_reference(output, task):
    options = {"framework": "numpy", "set": SHORT.get(task, ["epochs=10"]), "progress": False}
    (cell,) = tribench.train(task, **options).cells
    if cell.losses:
        printed = {
            int(i): float(loss) for i, loss in re.findall(r"step +(\d+) +loss (\S+)", output)
        }
        assert {0, len(cell.losses) - 1} < printed.keys()
        assert printed == pytest.approx({i: cell.losses[i] for i in printed}, rel=1e-4)
    else:
        printed = map(float, re.findall("coefficients: (.*)", output)[0].split())
        assert list(printed) == pytest.approx(list(cell.coefficients.values()), rel=1e-10)
    assert re.search(r"takes [\d.,]+ \w+\. The first took", output)


@pytest.mark.parametrize("task", tasks())
def test_a_new_file_trains_by_itself_in_the_taught_mode(edited, framework, task):
    output = run_alone(edited(task, framework), task, forked_for=framework)
    assert output.splitlines()[0].endswith(frameworks()[framework].taught_mode)
    assert_as_the_reference(output, task)


def test_the_shipped_file_trains_in_the_other_modes(framework):
    facts = frameworks()[framework]
    path = facts.task_file("linear-layer")
    for mode in set(facts.modes) - {facts.taught_mode}:
        forked_for = None if mode == "fused" else framework  # one run starts as a user's does
        output = run_alone(path, "linear-layer", "--mode", mode, forked_for=forked_for)
        assert_as_the_reference(output, "linear-layer")


@pytest.mark.parametrize("task", ["least-squares", "mlp"])
def test_the_reference_runs_by_itself_too(edited, task):
    assert_as_the_reference(run_alone(edited(task, "numpy"), task), task)


@pytest.mark.parametrize("task", tasks())
def test_the_three_files_have_the_same_definitions_and_the_same_loop(task):
    found = []
    for name in ("torch", "tensorflow", "jax"):
        body = ast.parse(frameworks()[name].task_file(task).read_text("utf-8")).body
        named = {node.name: node for node in body if hasattr(node, "name")}
        loop = [ast.dump(each) for each in getattr(named.get("fit"), "body", [])]
        found.append(([name for name in named if name != "time_loop"], loop))
    assert found[0] == found[1] == found[2]


def test_only_tuned_code_uses_private_names():
    for path in IMPLS.rglob("*.py"):
        if "tuned" not in path.parts:
            private = re.findall(r"(?<!self)\._(?!_)\w+", path.read_text("utf-8"))
            assert not private, path


@pytest.mark.needs("torch")
@pytest.mark.parametrize(
    ("mode", "old", "new", "place"),
    [
        ("eager", "losses.append(step(x, y))", "losses.append(step(x, y + 1))", "loss"),
        ("eager", "return repeat((x, y))", "return repeat((x[1:], y[1:]))", "loss"),
        (
            "compiled",
            "torch.compile(step), model, learning_rate",
            "torch.compile(step), model, 0.2",
            "update",
        ),
    ],
)
def test_the_files_own_loop_batches_and_compiling_line_are_what_runs(edited, mode, old, new, place):
    options = {"framework": "numpy", "mode": mode, "dtype": "float32", "device": "cpu"}
    cell = tribench.check(impl=edited("linear-layer", "torch", old, new), **options).cells[0]
    assert (cell.verdict, cell.check.place) == ("disagrees", place)


def without(path, *names):
    """As `tribench new` wrote it when task files had no loop."""
    tree = ast.parse(path.read_text("utf-8"))
    names = ("compiled", "batches", "fit", "main", *names)
    tree.body = [
        n for n in tree.body if getattr(n, "name", "") not in names and type(n) is not ast.If
    ]
    path.write_text(ast.unparse(tree), "utf-8")
    return path


@pytest.mark.unoptimised
def test_a_file_with_no_loop_runs_in_every_mode_with_its_own_loss(edited, framework):
    take_batch = """
def take_batch(x, y, batches, step):
    rows = batches[int(step) % len(batches)]
    return (tf.gather(x, rows), tf.gather(y, rows)) if "tf" in globals() else (x[rows], y[rows])
"""
    right = without(edited("linear-regression", framework, added=take_batch), "train_step")
    halved = "def loss(p, t, whole=loss):\n    return whole(p, t) / 2"
    wrong = without(edited("linear-regression", framework, added=halved, name="b"), "train_step")
    options = {"dtype": "float32", "set": ["batch_size=30", "epochs=2"], "device": "cpu"}
    cells = tribench.check(framework="numpy", impl=[right, wrong], **options).cells
    assert [cell.verdict for cell in cells[:6]] == ["agrees"] * 3 + ["disagrees"] * 3
    assert cells[0].check.lent == ["train_step", "compiled", "batches", "fit"]


@pytest.mark.needs("jax")
@pytest.mark.unoptimised
def test_a_stock_layer_that_compiles_at_every_call_is_reported(edited):
    path = edited("lstm", "jax", " if compiling else time_loop(rnn.cell, x)", "")
    options = {"mode": "eager", "dtype": "float64", "device": "cpu"}
    settings = ["epochs=1", "batch_size=12", "hidden=2"]
    cell = tribench.train("lstm", framework="numpy", impl=path, set=settings, **options).cells[0]
    assert (cell.verdict, cell.kernel) == ("agrees", "nnx.RNN, compiled at every call")
