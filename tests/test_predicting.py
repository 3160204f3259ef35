"""What `train --save` writes is loaded again, to predict without training."""

import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import tribench

SERIES = 1000 + 2 * np.arange(126.0) + np.resize([30, 0, -10, -20], 126)


def train(task, **options):
    trained = tribench.train(task, framework="numpy", progress=False, **options)
    trained.save("fits")
    return trained


def printed(ran):
    assert ran.status == 0, ran.err
    return pd.read_csv(io.StringIO(ran.out), index_col=0).iloc[:, 0]


@pytest.fixture
def houses():
    """The price is exactly 3 × the area, and 5 or 20 more in two of the regions."""
    area, region = np.arange(30) * 7 % 23, np.resize(["east", "North", "south"], 30)
    price = 3 * area + np.resize([0, 5, 20], 30)
    frame = pd.DataFrame({"area": area, "region": region, "price": price})
    return train("least-squares", data=frame, target="price")


@pytest.mark.parametrize("task", ["least-squares", "linear-regression", "linear-layer", "mlp"])
def test_saved_weights_predict_old_rows_as_the_trained_model_did(cli, task):
    settings = ["rows=50"] + ["epochs=5"] * (task != "least-squares")
    trained = train(task, dataset="phone-demand", set=settings)
    table = trained.fits[0].problem.table
    rows = pd.DataFrame(table.x, columns=table.features).iloc[:, ::-1]
    rows.to_csv("rows.csv", index=False)
    expected = pytest.approx(trained.predict()["numpy"].tolist(), rel=1e-4)
    assert printed(cli("predict fits --data rows.csv")).tolist() == expected
    (weights,) = Path("fits").glob("*.npz")
    assert tribench.predict(weights, rows).iloc[:, 0].tolist() == expected


def test_a_file_of_new_rows_is_read_as_a_training_file_is(cli, houses):
    Path("new.csv").write_text("New houses\nRegion;AREA;agent\nnorth.;1,5;A\nsouth;;B\neast;2;C\n")
    ran = cli("predict fits --data new.csv")
    assert printed(ran).to_dict() == pytest.approx({3: 9.5, 4: np.nan, 5: 6}, nan_ok=True)
    assert "lack a value" in ran.err
    Path("one.csv").write_text("area,region\n10,south\n")
    assert cli("predict fits --data one.csv --out out.csv").status == 0
    assert pd.read_csv("out.csv").iloc[0].tolist() == pytest.approx([2, 50])


@pytest.mark.parametrize("log", [False, True])
def test_a_saved_series_is_continued(cli, log):
    """Of 100 values and of 101, the same 67 train, so both give the same model."""
    months = pd.period_range("2020-01", periods=len(SERIES), freq="M").astype(str)
    whole, settings = pd.DataFrame({"month": months, "sales": SERIES}), {"epochs": 3, "log": log}
    longer = tribench.train("lstm", data=whole[:101], framework="numpy", set=settings)
    train("lstm", data=whole[:100], set=settings)
    first = longer.predict()["numpy"][100]
    assert printed(cli("predict fits")).to_dict() == pytest.approx({1: first}, rel=1e-7)
    expected = [first, *longer.predict(SERIES[101:105])["numpy"]]
    for rows in (whole[100:105], whole[100:105][::-1], whole[:105]):
        rows.to_csv("later.csv", index=False)
        found = printed(cli("predict fits --data later.csv"))
        assert found.tolist() == pytest.approx(expected, rel=1e-7)
    whole[100:].drop(index=103).to_csv("later.csv", index=False)
    assert "line 5 follows a gap" in cli("predict fits --data later.csv").err


@pytest.mark.parametrize(
    ("text", "more", "message"),
    [
        ("area\n1\n2\n", "", "one column named 'region'"),
        ("area,region\n1,east\n2,west\n", "", "line 3: 'west'"),
        ("area,region\n1,east\n2,east\nbig,east\n4,east\n", "", "line 4: 'big'"),
        ("area,region\n1,east\n", "--out new.csv --overwrite", "inputs"),
        ("area,region\n1,east\n", "--decimal dot", "point or comma"),
    ],
)
def test_bad_rows_get_one_line(cli, houses, text, more, message):
    Path("new.csv").write_text(text)
    ran = cli(f"predict fits --data new.csv {more}")
    assert (ran.status, ran.out, ran.err.count("\n")) == (2, "", 1) and message in ran.err
    assert Path("new.csv").read_text() == text


class Trap:
    def __reduce__(self):
        return Path.touch, (Path("sprung"),)


def test_damaged_or_pickled_files_are_refused_and_nothing_is_saved_over(houses):
    def refused(message, saved="fits"):
        with pytest.raises(tribench.InputError, match=message):
            tribench.predict(saved, {"area": [1], "region": ["east"]})

    (weights,), (model,) = Path("fits").glob("*.npz"), Path("fits").glob("*.json")
    with pytest.raises(tribench.InputError, match="exists"):
        houses.save("fits")
    refused("there is no", "nowhere")
    refused("neither a folder", next(Path("fits").glob("*.csv")))
    model.write_text(json.dumps(json.loads(model.read_text()) | {"task": "os"}))
    refused("cannot load")
    np.savez(weights, coefficients=np.zeros((2, 1)))
    refused("another model's")
    np.savez(weights, coefficients=np.array([Trap()]))
    refused("cannot load")
    assert not Path("sprung").exists()
    weights.write_bytes(weights.read_bytes()[:50])
    refused("cannot load")
    model.unlink()
    refused("is missing")


@pytest.mark.parametrize(("new", "message"), [([[1, 2], [3, 4]], "table"), ([4, np.nan], "gap")])
def test_a_series_is_continued_only_with_a_whole_list(new, message):
    trained = tribench.train("lstm", framework="numpy", set="epochs=1")
    with pytest.raises(tribench.InputError, match=message):
        trained.predict(new)


def test_models_of_two_targets_are_not_mixed():
    rows = pd.DataFrame(np.random.default_rng(0).normal(size=(20, 3)), columns=["a", "b", "c"])
    for task, target in (("least-squares", "a"), ("linear-regression", "b")):
        tribench.train(task, framework="numpy", data=rows, target=target).save(target)
    for path in Path("b").iterdir():
        path.rename(Path("a", path.name))
    with pytest.raises(tribench.InputError, match=r"predict a .* and b"):
        tribench.predict("a", rows)
