"""`train` reaches the published values in every framework."""

from importlib.util import find_spec
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import tribench
from tribench.harness.execute import execute
from tribench.options import Options
from tribench.planning.cells import plan

MLP_LOSSES = {
    0: 0.0807474,
    1000: 2.62637e-05,
    2000: 2.14054e-05,
    3000: 1.98659e-05,
    4000: 1.88487e-05,
    4999: 1.80418e-05,
}
RECIPES = {
    "trend": ("least-squares", {}),
    "classroom": (
        "least-squares",
        {"dataset": "plane", "set": ["rows=5", "features=3", "intercept=false"], "mode": "eager"},
    ),
    "regression": ("linear-regression", {}),
    "layer from zero": ("linear-layer", {"set": "init_std=0"}),
    "layer converged": ("linear-layer", {"set": "epochs=400"}),
    "mlp": ("mlp", {}),
    "lstm": ("lstm", {}),
}

pytestmark = pytest.mark.xdist_group("recipes")  # so that each is trained once


@pytest.fixture(scope="module")
def all_fits():
    """One run, which shares its workers, and trains each recipe's reference once."""
    installed = [name for name in ("torch", "tensorflow", "jax") if find_spec(name)]
    cells = []
    for task, more in RECIPES.values():
        options = {"command": "train", "tasks": task, "framework": installed, "device": "cpu"}
        cells += plan(Options.from_python(**options, **more))
    outcome = execute(Options("train"), cells, show_progress=False)
    assert outcome.results.ok, [cell.reason for cell in outcome.results.cells]
    return dict(zip(product(RECIPES, installed), outcome.fits, strict=True))


@pytest.fixture
def fits(all_fits, framework):
    found = {name: all_fits[name, framework] for name in RECIPES}
    assert {fit.record.framework for fit in found.values()} == {framework}
    return found


def closed_form(fit, intercept):
    x, y = fit.problem.table.x, fit.problem.table.y[:, 0]
    return np.linalg.lstsq(np.column_stack([np.ones(len(x))] * intercept + [x]), y)[0]


def test_least_squares(fits):
    trend = fits["trend"].record.coefficients
    assert list(trend) == ["intercept", "month", "month^2"]
    expected = [114.02804085970, 1.65501154858616, 0.00700819831790]
    assert list(trend.values()) == pytest.approx(expected, rel=1e-10)
    classroom = fits["classroom"]
    found = list(classroom.record.coefficients.values())
    assert found == pytest.approx(closed_form(classroom, intercept=False), rel=1e-10)


def test_gradient_descent_arrives_at_the_closed_form(fits):
    found = list(fits["regression"].record.coefficients.values())
    assert found == pytest.approx(closed_form(fits["regression"], intercept=True), rel=1e-4)


def test_the_linear_layer(fits):
    assert fits["layer from zero"].record.coefficients["x"] == pytest.approx(2.035173, abs=2e-6)
    converged = fits["layer converged"].record
    assert converged.coefficients["x"] == pytest.approx(2.042466, abs=5e-6)
    assert converged.losses[-1] == pytest.approx(0.0791844, abs=1e-7)


def test_the_mlps_published_losses(fits):
    record = fits["mlp"].record
    assert (len(record.losses), record.rows, record.mode) == (5000, 10_000, "fused")
    assert {step: record.losses[step] for step in MLP_LOSSES} == pytest.approx(MLP_LOSSES, rel=1e-4)


def test_the_forecast(fits):
    record = fits["lstm"].record
    assert 35 <= record.metrics["test_rmse"] <= 43
    assert record.baselines == pytest.approx({"last value": 48.0, "last season": 41.9}, abs=0.05)


def test_whole_recipes_were_compared(fits):
    assert all(fit.record.check.recipe_error <= 1e-4 for fit in fits.values() if fit.record.losses)


def test_a_year_long_window_on_logarithms_halves_the_error():
    trained = tribench.train("lstm", framework="numpy", set=["log=true", "window=12", "epochs=200"])
    assert 16 <= trained.cells[0].metrics["test_rmse"] <= 20


def test_coefficients_are_in_the_datas_own_units():
    options = {"dataset": "phone-demand", "framework": "numpy", "dtype": "float64"}
    descent, exact = (tribench.train(t, **options) for t in ("linear-regression", "least-squares"))
    assert descent.cells[0].coefficients == pytest.approx(exact.cells[0].coefficients, rel=1e-8)


def test_train_saves_pictures_weights_and_predictions_and_never_over_earlier_ones(cli):
    command = "train lstm --framework numpy --set epochs=3 --save out --json"
    (cell,) = cli(command).cells
    assert {path.name.rpartition("-")[2] for path in Path("out").iterdir()} == {
        "loss.png",
        "forecast.png",
        "weights.npz",
        "model.json",
        "predictions.csv",
    }
    test = pd.read_csv(next(Path("out").glob("*.csv"))).query("split == 'test'")
    rmse = np.sqrt(np.mean((test.actual - test.predicted) ** 2))
    assert len(test) == 48 and rmse == pytest.approx(cell["metrics"]["test_rmse"])
    assert np.load(next(Path("out").glob("*.npz")))["lstm0.recurrent"].shape == (64, 256)
    assert cli(command).status == 2


def test_a_mistake_after_the_first_steps_fails_the_whole_recipe(edited):
    late = """
class SGD(SGD):
    steps = 0

    def update(self, gradient):
        self.steps += 1
        return super().update(gradient) * (self.steps < 60)
"""
    trained = tribench.train(
        "linear-layer", framework="numpy", impl=edited("linear-layer", "numpy", added=late)
    )
    assert [cell.verdict for cell in trained.cells] == ["agrees", "disagrees"]
    assert trained.cells[1].check.step == 59


@pytest.mark.parametrize("task", ["linear-regression", "mlp"])
def test_a_late_mistake_in_float32_alone_is_not_excused_as_unstable(edited, task):
    late = """
class SGD(SGD):
    steps = 0

    def update(self, gradient):
        self.steps += 1
        return super().update(gradient) * (self.steps < 60 or gradient.dtype == float)
"""
    options = {"dataset": "phone-demand", "set": ["rows=300", "epochs=3000", "learning_rate=0.01"]}
    path = edited(task, "numpy", added=late)
    trained = tribench.train(task, framework="numpy", impl=path, **options)
    assert [cell.verdict for cell in trained.cells] == ["agrees", "disagrees"]


def test_where_trajectories_part_single_steps_are_judged_to_the_end(edited):
    late = """
_gradients, _calls = gradients, iter(range(10**6))

def gradients(weights, x, y, settings):
    loss, found = _gradients(weights, x, y, settings)
    return loss * (1.01 if next(_calls) > 1900 and x.dtype == "float32" else 1), found
"""
    chaos = "rows=300 batch_size=15 epochs=100 activation=relu optimizer=adam learning_rate=0.02"
    options = {"dataset": "hills", "set": [*chaos.split(), "hidden=20x20"], "framework": "numpy"}
    shipped, mine = tribench.train("mlp", impl=edited("mlp", "numpy", added=late), **options).cells
    assert (shipped.verdict, shipped.check.recipe_error) == ("agrees", None)
    assert shipped.reach_in_words == "60 of 2,000 steps in float32"
    assert (mine.verdict, mine.check.place) == ("disagrees", "loss") and mine.check.step > 50


@pytest.mark.parametrize(
    ("task", "settings"),
    [("mlp", {"rows": 60, "test_share": 0.25}), ("lstm", {"batch_size": "full", "hidden": 4})],
)
def test_the_test_curve_is_what_a_shorter_run_ends_with(task, settings):
    def train(epochs):
        return tribench.train(task, framework="numpy", set=settings | {"epochs": epochs})

    trained = train(200)
    (cell,), problem = trained.cells, trained.fits[0].problem
    spread = np.ravel(problem.encode.spread if task == "lstm" else problem.encode.y_spread)[0]
    assert (cell.test_steps[0], cell.test_steps[-1]) == (0, 200)
    for i in (5, 30, -1):  # within the check's steps, past them, and at the end
        rmse = train(cell.test_steps[i]).cells[0].metrics["test_rmse"]
        assert cell.test_losses[i] == pytest.approx((rmse / spread) ** 2, rel=1e-4)
    (axes,) = next(p for name, p in trained.pictures().items() if name.endswith("loss")).axes
    assert any(list(line.get_ydata()) == cell.test_losses for line in axes.lines)


@pytest.mark.parametrize("features", [1, 3])
def test_a_fit_marks_the_held_out_rows(features):
    settings = {"rows": 40, "features": features, "epochs": 3, "test_share": [0.25, 0]}
    trained = tribench.train("mlp", framework="numpy", dataset="hills", set=settings)
    split, whole = (p.axes[-1] for name, p in trained.pictures().items() if name.endswith("fit"))
    (marks,) = (each for each in split.collections if "held-out" in each.get_label())
    actual = marks.get_offsets()[:, 1 if features == 1 else 0]
    assert actual.tolist() == trained.fits[0].problem.targets[30:, 0].tolist()
    assert not any("held-out" in each.get_label() for each in whole.collections)


def test_a_model_that_loses_to_a_naive_prediction_is_said_to(cli):
    said = "worse than the naive prediction (last season) on the test rows"
    command = "train lstm --framework numpy --set epochs=20 --set hidden=8"
    assert said in cli(f"{command} --set learning_rate=0.002 --out r.json").words
    assert said in tribench.load("r.json")._repr_html_() and said in cli("report r.json").words
    better = cli(f"{command} --set learning_rate=0.02 --set log=true --set window=12")
    assert "naive predictions" in better.words and "worse" not in better.words
