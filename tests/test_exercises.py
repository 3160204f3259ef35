"""Exercises, and what the lessons need of the API."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import tribench
from tribench.frameworks import frameworks
from tribench.starters import blanks, write_implementation
from tribench.tasks import tasks

pytestmark = pytest.mark.unoptimised


@pytest.mark.parametrize("task", tasks())
def test_blanks_are_named_in_turn_and_the_filled_form_agrees(cli, task, framework):
    path = Path("homework.py")
    assert cli(f"new {task} {framework} {path} --exercise").status == 0
    parts = list(blanks(task, frameworks()[framework].task_file(task).read_text("utf-8")))
    for number, (answer, blank) in enumerate(parts, 1):
        source = path.read_text("utf-8")
        assert answer not in source
        ran = cli(f"check {task} --impl {path}")
        assert ran.status == 1 and f"Blank {number} of {len(parts)} is still open" in ran.words
        path.write_text(source.replace(blank, answer), "utf-8")
    ran = cli(f"check {task} --impl {path} --json")
    assert ran.status == 0 and {cell["implementation"] for cell in ran.cells} == {"homework"}


@pytest.mark.needs("torch")
def test_a_wrong_answer_is_placed(cli):
    cli("new least-squares torch homework.py --exercise")
    source = Path("homework.py").read_text("utf-8")
    for _, blank in blanks(
        "least-squares", frameworks()["torch"].task_file("least-squares").read_text("utf-8")
    ):
        source = source.replace(blank, "    return x.T @ y\n")
    Path("homework.py").write_text(source, "utf-8")
    assert {cell["verdict"] for cell in cli("check --impl homework.py --json").cells} == {
        "disagrees"
    }


@pytest.mark.parametrize("task", ["least-squares", "linear-regression", "linear-layer", "mlp"])
def test_a_new_row_is_predicted_as_the_same_old_row_was(task):
    options = {
        "dataset": "phone-demand",
        "set": ["rows=200"] + ["epochs=5"] * (task != "least-squares"),
    }
    trained = tribench.train(task, framework="numpy", **options)
    table = tribench.workload(task, **options).table
    rows = pd.DataFrame(table.x[:5], columns=table.features).iloc[:, ::-1]
    assert np.allclose(trained.predict(rows), trained.predict()[:5], rtol=1e-4)
    with pytest.raises(tribench.InputError, match="discount"):
        trained.predict(rows.drop(columns="discount"))


def test_a_series_is_continued_in_its_own_units():
    """A cycle of four on a slope can be learned exactly, so its true future is known."""
    series = 1000 + 2 * np.arange(126) + np.resize([30, 0, -10, -20], 126)
    settings = {"trend": 1, "epochs": 200, "hidden": 16, "learning_rate": 0.005}
    trained = tribench.train("lstm", data=series[:120], framework="numpy", set=settings)
    assert trained.predict([])["numpy"].tolist() == pytest.approx([series[120]], abs=4)
    assert trained.predict(series[120:125])["numpy"].tolist() == pytest.approx(series[120:], abs=4)


def test_results_and_code_display_in_jupyter(edited):
    path = edited("linear-layer", "numpy", name="a&b")
    table = tribench.check(framework="numpy", impl=path)._repr_html_()
    assert "<table" in table and "a&amp;b" in table
    assert "GradientTape" in tribench.show("mlp")._repr_html_()


RATE_AND_MOMENTUM = "map(settings.get, ['learning_rate', 'momentum'])"


def filled(task, framework, **answers):
    """An exercise with the shipped answers, but for those that are given by their number."""
    path = Path("homework.py")
    write_implementation(task, framework, path, exercise=True)
    source = path.read_text("utf-8")
    shipped = frameworks()[framework].task_file(task).read_text("utf-8")
    for number, (answer, blank) in enumerate(blanks(task, shipped), 1):
        indent = blank[: -len(blank.lstrip())]
        own = answers.get(f"blank{number}")
        source = source.replace(blank, f"{indent}{own}\n" if own else answer)
    path.write_text(source, "utf-8")
    return path


@pytest.mark.needs("torch")
@pytest.mark.parametrize(
    ("task", "answers", "said"),
    [
        ("linear-layer", {"blank1": "return x * self.w"}, "RuntimeError"),
        (
            "linear-regression",
            {"blank3": "return torch.optim.SGD(model.parameters(), 0.1)"},
            "rate",
        ),
        (
            "mlp",
            {"blank3": f"return torch.optim.SGD(model.parameters(), *{RATE_AND_MOMENTUM})"},
            "update",
        ),
        ("mlp", {"blank2": "from tribench_jax import mlp"}, "imports tribench_jax.mlp"),
        (
            "mlp",
            {"blank2": "return __import__('tribench_torch.mlp').mlp.loss(predictions, targets)"},
            "calls the answer",
        ),
        ("linear-regression", {"blank4": "return loss(model(x), y)"}, "did not move"),
        ("linear-layer", {"blank4": "return [step(x, y) for x, y in batches]"}, "does not stop"),
        ("linear-layer", {"blank4": "return [step(*next(batches))]"}, "1 losses for"),
        (
            "mlp",
            {"blank5": "return __import__('tribench_torch.mlp').mlp.fit(step, batches, steps)"},
            "calls the answer: `fit`",
        ),
        ("least-squares", {"blank2": "return auto(x, y)"}, "calls the answer"),
        ("least-squares", {"blank1": "return library(x, y)"}, "calls the answer"),
    ],
)
def test_an_answer_that_fits_only_the_defaults_or_is_borrowed_fails(task, answers, said):
    results = tribench.check(impl=filled(task, "torch", **answers))
    assert not results.ok and any(said in (cell.reason or "") for cell in results.cells)


@pytest.mark.needs("torch")
def test_only_an_exercise_from_before_they_had_a_loop_is_lent_one():
    path = filled("linear-regression", "torch")
    source = path.read_text("utf-8") + "del compiled, batches, fit, main\n"
    path.write_text(source, "utf-8")
    assert "`fit` of its own" in tribench.check(impl=path).cells[0].reason
    path.write_text(source.replace("from tribench import script\n", ""), "utf-8")
    assert tribench.check(impl=path).ok


@pytest.mark.parametrize("task", ["mlp", "lstm"])
def test_only_the_keras_prompts_name_paper_adam(task):
    def prompts(framework):
        source = frameworks()[framework].task_file(task).read_text("utf-8")
        return "".join(blank for _, blank in blanks(task, source))

    assert "PaperAdam" in prompts("tensorflow") and "bias correction" in prompts("tensorflow")
    assert "PaperAdam" not in prompts("torch") + prompts("jax")


@pytest.mark.needs("torch")
def test_an_exercise_gets_the_same_check_among_other_files(edited):
    homework = filled("least-squares", "torch", blank2="return x")

    def verdicts(*others):
        cells = tribench.check(impl=[homework, *others], framework="numpy").cells
        return [(cell.name, cell.verdict) for cell in cells if cell.implementation == "homework"]

    alone = verdicts()
    assert (
        alone == verdicts(edited("least-squares", "numpy")) and "disagrees" in dict(alone).values()
    )


@pytest.mark.needs("tensorflow")
def test_keras_may_keep_an_exercises_momentum_as_a_plain_float():
    path = filled("mlp", "tensorflow")
    path.write_text(path.read_text("utf-8").replace("=unrounded(", "=0.0 + ("), "utf-8")
    options = {"set": ["rows=30", "epochs=5"], "dtype": "float32"}  # with a momentum of 0.9
    assert tribench.check(impl=path, **options).ok
