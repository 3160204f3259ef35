"""The check catches real mistakes and places them; where it cannot tell, it says so."""

from importlib.util import find_spec
from pathlib import Path

import pytest

import tribench
from studies.mistakes import MISTAKES


@pytest.mark.parametrize("mistake", MISTAKES, ids=lambda mistake: mistake.title)
def test_a_planted_mistake_is_caught_and_placed(mistake, cli):
    if not find_spec(mistake.framework):
        pytest.skip(f"{mistake.framework} is not installed")
    settings = [word for setting in mistake.settings for word in ("--set", setting)]
    ran = cli(
        f"check --framework numpy --mode eager --device cpu --dtype {mistake.dtype} --json --impl",
        mistake.plant(Path("mine.py")),
        *settings,
    )
    mine, shipped = ran.cells
    assert (ran.status, shipped["verdict"], mine["verdict"]) == (1, "agrees", "disagrees")
    assert (mine["check"]["place"], mine["check"]["step"]) == (mistake.place, mistake.step)
    assert mine["check"]["tensor"] in mine["reason"]
    assert mine["check"]["reach"][-1]["steps"] == mistake.step + 1


def test_the_docs_page_has_every_mistake():
    page = (Path(__file__).parents[1] / "docs" / "mistakes.md").read_text("utf-8")
    for mistake in MISTAKES:
        section = page.split(f"## {mistake.title}\n")[1].split("\n## ")[0]
        assert f"disagrees: {mistake.place}, step {mistake.step}" in section


@pytest.mark.needs("torch")
def test_the_large_mlp_agrees_and_still_shows_a_wrong_epsilon(edited):
    wrong = edited("mlp", "torch", "eps=1e-8", "eps=1e-7")
    options = {"framework": "torch", "mode": "eager", "dtype": "float32", "device": "cpu"}
    shipped, mine = tribench.check(size="large", impl=wrong, **options).cells
    assert (shipped.verdict, mine.verdict, mine.check.place) == ("agrees", "disagrees", "update")


@pytest.mark.needs("torch")
def test_a_fused_cell_keeps_a_mistake_that_lives_between_steps():
    uncleared = next(each for each in MISTAKES if each.title == "Gradients not cleared")
    options = {"framework": "numpy", "mode": "fused", "dtype": "float32", "device": "cpu"}
    (cell,) = tribench.check(impl=uncleared.plant(Path("mine.py")), **options).cells
    assert (cell.verdict, cell.check.place, cell.check.step) == ("disagrees", "update", 1)


@pytest.mark.parametrize(
    ("new", "place", "what"),
    [
        ('loss, {"w": x.T @ d_output * float("nan")}', "gradient", "not finite"),
        ('loss, {"w": 1.001 * x.T @ d_output}', "gradient", "1.001 times"),
        ('loss, {"w": (x.T @ d_output).ravel()}', "gradient", "shape"),
        ('loss.astype("float32"), {"w": x.T @ d_output}', "loss", "float32"),
        ('loss, {"w": (x.T @ d_output).astype("float32").astype(float)}', "gradient", "off by"),
    ],
)
def test_malformed_results_never_agree(edited, new, place, what):
    path = edited("linear-layer", "numpy", 'loss, {"w": x.T @ d_output}', new)
    cell = tribench.check(framework="numpy", impl=path, dtype="float64").cells[1]
    assert (cell.verdict, cell.check.place) == ("disagrees", place) and what in cell.reason


@pytest.mark.needs("torch")
def test_a_missing_tensor_never_agrees(edited):
    path = edited("linear-regression", "torch", ', "bias": model.dense.bias', "")
    cell = tribench.check(framework="numpy", impl=path, mode="eager", dtype="float64").cells[0]
    assert cell.verdict == "disagrees" and "bias: missing" in cell.reason


@pytest.mark.parametrize(
    ("rate", "why"), [("5", "diverges"), ("1e6", "diverges"), ("1e-30", "nothing to test")]
)
def test_what_cannot_be_judged_is_inconclusive(cli, rate, why):
    ran = cli(f"check linear-layer --framework numpy --set learning_rate={rate} --json")
    assert ran.status == 1
    assert all(cell["verdict"] == "inconclusive" and why in cell["reason"] for cell in ran.cells)


def test_a_mistake_is_still_caught_where_training_diverges(edited):
    path = edited("linear-layer", "numpy", "return loss,", "return loss / 2,")
    results = tribench.check(framework="numpy", impl=path, set="learning_rate=5", dtype="float32")
    assert [cell.verdict for cell in results.cells] == ["inconclusive", "disagrees"]


def test_a_cell_that_disagrees_gets_no_time(cli, edited):
    path = edited("linear-layer", "numpy", "return loss,", "return loss / 2,")
    shipped, mine = cli("run --framework numpy --quick --json --impl", path).cells
    assert shipped["step_seconds"]["median"] > 0
    assert (mine["step_seconds"], mine["first_call_seconds"], mine["rounds"]) == (None, None, [])


def test_an_exception_shows_the_users_own_lines(cli, edited):
    path = edited("linear-layer", "numpy", 'x @ weights["w"]', 'x @ weights["oops"]')
    ran = cli("check --framework numpy --impl", path)
    assert 'return x @ weights["oops"]' in ran.out and "KeyError: 'oops'" in ran.out
    assert "hosted.py" not in ran.out and "training.py" not in ran.out
