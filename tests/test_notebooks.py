"""The lessons. Those marked `notebooks` take minutes, so `make notebooks` runs them apart."""

import ast
import json
from importlib.util import find_spec
from pathlib import Path

import pytest

from tribench.frameworks import frameworks

DOCS = Path(__file__).parents[1] / "docs"
LESSONS = {path.name.split("-")[1]: path for path in sorted(DOCS.glob("lesson-*.ipynb"))}
TASKS = {"1": "linear-regression", "2": "linear-layer", "3": "mlp", "4": "lstm"}

# What each lesson's text says, in its order. This runs after the last cell, in the same kernel.
CLAIMS = {
    "1": """
assert np.allclose(list(slopes.values()), -2 * np.mean(x * y)) and list(slopes) == installed
assert wrong[0].reason.startswith("Blank 1 of 5")
assert len({curve[0] for curve in losses.values()}) == len(installed)
assert np.allclose(list(lines.values()), lines["normal equations"], atol=1e-3)
assert all(85 < losses[name][-1] < 115 for name in installed)
assert {cell.framework for cell in timed.cells if cell.step_seconds} == {*installed} and timed.ok
assert digits["normal"] == digits["library"] == 0 and 6.5 < digits["qr"] < 8.5
assert "error" not in {cell.verdict for cell in hard.cells}
""",
    "2": """
assert (np.diff(path, 2) < 0).all()
assert wrong[0].reason.startswith("Blank 1 of 4")
assert all(round(learned[name], 3) == 2.035 for name in ["by hand", *installed])
assert np.allclose(list(losses.values()), losses[installed[0]], rtol=1e-4)
assert abs(slipped) < 1e-4
assert (right.verdict, slip.verdict) == ("agrees", "disagrees") and "broadcast" in slip.reason
""",
    "3": """
s, d, k = features.T
assert 98 < rmse(1.2 * s + 5000 * (d / 100) ** 2 + (10 - k) ** 3, demand.ravel()) < 102
assert (round(errors["the mean"], -3), round(errors["a line"])) == (28_000, 287)
assert slopes["raw"].max() < 0.01 and slopes["scaled"].min() > 0.15
assert wrong[0].reason.startswith("Blank 1 of 5")
assert np.ptp(by_discount["a line"]) > 600
for name in installed:
    assert round(errors[f"MLP in {name}"]) == 421
    assert losses[name][0] / 1000 > losses[name][-100] > losses[name][-1]
    assert test_errors[name] < 200 and 280 < test_errors["a line"] < 300
    assert 0.7 < history[name][-1][1] / history[name][-1][0] < 1.4
    assert np.ptp(by_discount[name]) < np.ptp(by_discount["a line"]) / 3
    assert {*modes[name, "training"]} == {0, 2} and {*modes[name, "evaluation"]} == {1}
    assert trained.ok and trained.cells[0].metrics["test_rmse"] > test_errors[name]
assert abs(predicted / 60962 - 1) < 0.01
""",
    "4": """
assert np.allclose(x_train, tribench.workload("lstm").workload.x)
assert wrong[0].reason.startswith("Blank 1 of 5")
assert all(np.allclose(untrained[name], untrained["by hand"], atol=1e-5) for name in installed)
assert all(round(errors[name], 1) == 42.6 for name in installed)
assert (round(errors["last month"], 1), round(errors["last year"], 1)) == (48.0, 41.9)
(cell,) = trained.cells
assert round(cell.metrics["test_rmse"], 1) == 42.6 > 3 * cell.metrics["train_rmse"]
assert "(last season)" in cell.worse_than_naive
assert cell.test_steps[np.argmin(cell.test_losses)] < 500
assert cell.test_losses[-1] > 1.2 * min(cell.test_losses)
assert np.mean(cell.losses[-93:]) < np.mean(cell.losses[500:593])
assert all(run.ok for run in runs.values())
ratios = compared.loc["window 12"] / compared.loc["none"]
assert 0.4 < ratios.train_rmse < 0.55 and ratios.test_rmse > 0.9
assert round(compared.test_rmse["window 12, on logarithms"]) == 19 < errors["last year"] / 2
""",
    "5": """
assert all(accuracy[name] > 0.9 for name in installed)
assert min(gaps_before.values()) > 1e-4 > max(gaps_after.values())
slips = {
    "torch": [],
    "tensorflow": ["epsilon is 0.001 here and 1e-5", "the losses match", "before the bias"],
    "jax": ["epsilon is 1e-6 here and 1e-5", "GELU by tanh here"],
}
assert sorted(cell.framework for cell in first_check) == sorted(installed)
for cell in first_check:
    found = zip(slips[cell.framework], in_words(cell.check.differences), strict=True)
    assert all(expected in line for expected, line in found)
    assert cell.verdict == ("disagrees" if slips[cell.framework] else "agrees")
assert [cell.verdict for cell in second_check] == ["agrees"] * len(installed)
""",
}


@pytest.mark.notebooks
@pytest.mark.parametrize("number", LESSONS)
def test_a_lesson_runs_draws_and_gives_what_its_text_says(number):
    import nbclient
    import nbformat

    if number == "5" and not (find_spec("torch") and (find_spec("jax") or find_spec("tensorflow"))):
        pytest.skip("porting takes PyTorch and another framework")
    notebook = nbformat.read(LESSONS[number], as_version=4)
    notebook.cells.append(nbformat.v4.new_code_cell(f"assert installed{CLAIMS[number]}"))
    nbclient.execute(notebook, cwd=".", timeout=600)
    shown = [out.get("data", {}) for cell in notebook.cells for out in cell.get("outputs", [])]
    assert any("image/png" in each for each in shown)


class WithoutAnnotations(ast.NodeTransformer):
    def visit_FunctionDef(self, node):
        node.returns = None
        return self.generic_visit(node)

    def visit_arg(self, node):
        return ast.arg(node.arg)

    def visit_AnnAssign(self, node):
        return ast.Assign([node.target], node.value, lineno=node.lineno) if node.value else None


def definitions(statements):
    """Functions, classes and constants, each with its name."""
    for node in map(WithoutAnnotations().visit, statements):
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            yield node.name, ast.unparse(node)
        elif isinstance(node, ast.Assign) and (name := ast.unparse(node.targets[0])).isupper():
            yield name, ast.unparse(node)


def code_cells(number):
    cells = json.loads(LESSONS[number].read_text("utf-8"))["cells"]
    sources = ("".join(cell["source"]) for cell in cells if cell["cell_type"] == "code")
    return [source.replace("%matplotlib inline", "") for source in sources]


@pytest.mark.parametrize("name", ["torch", "tensorflow", "jax"])
@pytest.mark.parametrize("number", TASKS)
def test_a_lessons_code_is_the_task_files(number, name):
    statements = []
    for node in ast.parse("\n".join(code_cells(number))).body:
        is_own = isinstance(node, ast.If) and ast.unparse(node.test) == f"{name!r} in installed"
        statements += node.body if is_own else [node]
    source = frameworks()[name].task_file(TASKS[number]).read_text("utf-8")
    shipped = dict(definitions(ast.parse(source).body))
    shown = [(key, code) for key, code in definitions(statements) if key in shipped]
    assert shown == [(key, shipped[key]) for key, _ in shown]
    assert {"Model", "loss", "train_step", "batches", "fit"} <= dict(shown).keys()


@pytest.mark.parametrize("number", TASKS)
def test_a_lesson_sets_its_exercise_before_it_shows_the_answer(number):
    before, exercise, _ = "\n".join(code_cells(number)).partition("exercise=True")
    assert exercise and not any(s in before for s in ("train_step", "def fit", "tribench.show"))
