"""A user's table or series, as people really save them."""

import random
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import tribench
from tribench import InputError
from tribench.options import Options
from tribench.planning.specs import specs
from tribench_datasets import DATASETS
from tribench_datasets.own import files


def read(text, task="least-squares", **options):
    Path("t.csv").write_bytes(text.encode() if isinstance(text, str) else text)
    return tribench.workload(task, data="t.csv", **options).table


def account(data, task="least-squares", **options):
    (spec, *_) = specs(Options.from_python(data=data, **options), [task])
    return spec.dataset.summary


def houses(rows=40, seed=0):
    rng = np.random.default_rng(seed)
    size, town = rng.uniform(20, 200, rows).round(2), rng.choice(["Köln", "Ulm", "Bad Ems"], rows)
    age = rng.integers(-5, 90, rows)
    price = (3000 * size - 800 * age + 50_000 * (town == "Ulm") + rng.normal(0, 900, rows)).round(1)
    return pd.DataFrame({"Größe m²": size, "town": town, "age": age, "Price": price})


def in_some_form(frame, rng):
    separator = rng.choice(",;\t|")
    text = frame.to_csv(
        sep=separator,
        decimal=rng.choice(".,"),
        index=rng.random() < 0.3,
        quoting=rng.choice([0, 1, 2]),
        lineterminator="\n",
    )
    lines = text.splitlines()
    if rng.random() < 0.3 and '"' not in text:
        lines = [line.replace(separator, f" {separator} ") for line in lines]
    if rng.random() < 0.3:
        lines = [line + 2 * separator for line in lines]
    if rng.random() < 0.3:
        lines.insert(rng.randrange(2, len(lines)), rng.choice(["", 3 * separator]))
    if rng.random() < 0.4:
        lines = ["Houses sold in 2026", "", *lines]
    if rng.random() < 0.4:
        lines += ["", "Source: our own survey"]
    text = rng.choice(["\n", "\r\n", "\r"]).join([*lines, *[""] * rng.randrange(3)])
    return text.encode(rng.choice(["utf-8", "utf-8-sig", "utf-16", "cp1252"]))


@pytest.mark.parametrize("seed", range(60))
def test_one_table_in_many_forms_gives_the_same_numbers(seed):
    frame, rng = houses(seed=seed), random.Random(seed)
    table = read(in_some_form(frame, rng), target=rng.choice(["Price", "price", " PRICE"]))
    assert table.features == ("Größe m²", "town_Köln", "town_Ulm", "age")
    expected = [frame.iloc[:, 0], frame.town == "Köln", frame.town == "Ulm", frame.age]
    np.testing.assert_allclose(table.x, np.column_stack(expected), rtol=1e-15)
    np.testing.assert_allclose(table.y[:, 0], frame.Price, rtol=1e-15)


def test_workbooks_parquet_frames_and_arrays_give_the_same():
    frame = houses()
    with pd.ExcelWriter("t.xlsx") as book:
        pd.DataFrame({"read me": ["hello"]}).to_excel(book, sheet_name="notes")
        frame.to_excel(book, sheet_name="sales", startrow=3, startcol=1)
    frame.to_parquet("t.parquet")
    clean = read(frame.to_csv(index=False), target="price")
    for data in ("t.xlsx", Path("t.parquet"), frame):
        table = tribench.workload("least-squares", data=data, target="price").table
        assert table.features == clean.features and np.allclose(table.x, clean.x, rtol=1e-15)
    table = tribench.workload("least-squares", data=(clean.x, clean.y)).table
    assert np.array_equal(table.x, clean.x) and np.array_equal(table.y, clean.y)


def test_no_header_and_aligned_columns():
    text = "".join(f'{i * 7 % 11}.5   {i * i:<6} {i % 3}  {-i}   "car no {i}"\n' for i in range(12))
    table = read(text, target="1")
    assert table.features == ("2", "3", "4") and table.y[0, 0] == 0.5 and len(table.y) == 12
    mixed = read(text.replace('   "', '\t"'), target="1", separator="space")
    assert np.array_equal(mixed.x, table.x)


def test_what_is_left_out_is_counted_and_recorded(cli):
    frame = houses().astype({"age": object})
    frame.loc[[3, 4, 5], "age"] = ["?", "NA", -200]
    frame = frame.assign(day=pd.date_range("2020-01-01", periods=40), flat=1)
    frame.assign(owner=[f"owner {i}" for i in range(40)]).to_csv("t.csv")
    ran = cli(
        "check least-squares --framework numpy --data t.csv --target price --missing -200",
        "--out=r.json",
    )
    (line,) = tribench.load("r.json").readings
    assert ran.status == 0 and line in ran.err
    for part in (
        "read 40",
        "used 37",
        "3 rows",
        "(row numbers)",
        "day (dates)",
        "flat (constant)",
        "owner (names)",
    ):
        assert part in line
    assert read(Path("t.csv").read_text(), target="price", features="AGE,town").features[0] == "age"


BODY = "".join(f"{i * 7 % 11},{i * i}\n" for i in range(12))


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (f"x,y\n{BODY}oops,3\n{BODY}", {}, "line 14: 'oops' in column 'x'"),
        (f"x,y\noops,3\n{BODY}", {}, "line 2: 'oops'.*--features"),
        (f"x,y\n{BODY}3,?0.2\n", {}, r"line 14: '\?0.2'"),
        ("day,y\n2020-01-01,ca. 3\n2020-01-02,4\n2020-01-03,6\n", {}, "line 2: 'ca. 3'"),
        (f"x,y\n{BODY}3,inf\n{BODY}", {}, "line 14: 'inf'"),
        (f"x,y\n{BODY}1,234,5\n{BODY}", {}, "line 14 has more fields"),
        (f"x,y\n{BODY * 60}1,234,5\n{BODY}", {}, "line 722 has more fields"),
        ('x,y\n1,"1,234"\n5,"2,500"\n2,"7,125"\n', {}, "line 2: '1,234'.*--decimal"),
        (f"x,2020\n{BODY}", {"target": "x2"}, "line 1 could be names or data.*--header"),
        (f"x,y\n{BODY}", {"target": "z"}, "choose from x, y"),
        (f"y,Y\n{BODY}", {"target": "y "}, "2 columns are named"),
        ("x,y\n1,a\n5,b\n2,a\n7,b\n", {}, "target 'y' holds text"),
        ("x,y\n1,3\n5,3\n2,3\n", {}, "constant"),
        ("x,y\n", {}, "no numbers"),
        ("y\n5\n7\n6\n9\n12*\n", {}, r"line 6: '12\*'"),
        (f'x,y,n\n1,5,"a\nb"\n3,oops,c\n{BODY}', {}, "line 4: 'oops'"),
        (f'x,y\n{BODY}"oops,3\n{BODY}', {}, "quote is left open"),
        ("x;y\n" + "1;500\n2;700\n" * 110 + "3;1.200\n", {}, "line 222: '1.200'.*--decimal"),
        ("Country,1990,2000\nA,1.5,5.5\nB,3.5,7\nC,4,9\n", {"target": "3"}, "--header 1"),
        (f"Survey\n\nx,y\n{BODY}", {"header": 2}, "names are not on that line"),
        ("x y\n950\n1 200\n870\n1 430\n", {}, "line 3: '1 200'.*--separator"),
        (f"x,y\n{BODY}", {"separator": ";"}, "no column 'y'; choose from x,y"),
        ("year,y\n2001,5\n2002*,7\n2003,4\n", {"task": "lstm"}, r"line 3: '2002\*'"),
        ("", {}, "it is empty"),
        (b"PK\x03\x04\0\0\0\0\x08" * 9, {}, "not text"),
    ],
    ids=lambda value: value[-25:] if isinstance(value, str) else "",
)
def test_what_cannot_be_read_is_explained(text, options, message):
    with pytest.raises(InputError, match=message):
        read(text, **{"target": "y"} | options)


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("title", ["", "Survey\n", '"Survey,\nin two lines"\n', 'A 5" disk\n'])
def test_an_empty_first_field_does_not_shift_its_row(title, end):
    rows = "".join(f"{i},{line},{i % 3}\n" for i, line in enumerate(BODY.split()))
    table = read(f"{title}a,x,y,b\n,3,99,1\n{rows}".replace("\n", end), target="y", features="x")
    assert (table.x[0, 0], table.y[0, 0], len(table.y)) == (3, 99, 13)


@pytest.mark.parametrize(
    ("above", "below", "encoding"),
    [("Survey\n", "", "utf-8-sig"), ("Survey\n\n", "\nSource: ours\n", "utf-16")],
)
def test_a_file_large_enough_for_several_threads_is_read_whole(above, below, encoding):
    frame, copies = houses(1000), 250
    header, _, body = frame.to_csv(index=False, lineterminator="\n").partition("\n")
    text = f"{above}{header}\n{body * copies}{below}"
    table = read(text.encode(encoding), target="price")
    np.testing.assert_allclose(table.y[:, 0], np.tile(frame.Price, copies), rtol=1e-15)
    assert table.x[:, 1].sum() == copies * (frame.town == "Köln").sum()
    with pytest.raises(InputError, match=f"line {above.count(chr(10)) + 200_002}: 'oops'"):
        read(f"{above}{header}\n{body * 200}1,Ulm,2,oops\n{body * 50}{below}", target="price")


def test_options_settle_what_is_ambiguous():
    text = 'x,y\n1,"1,234"\n5,"2,500"\n2,"7,125"\n'
    assert read(text, target="y", decimal="point").y[0, 0] == 1234
    assert read(text, target="y", decimal="comma").y[0, 0] == 1.234
    assert len(read(f"x,2020\n{BODY}", target="2020", header=1).y) == 12


def test_a_file_past_the_limit_is_refused_unread(monkeypatch):
    monkeypatch.setitem(files.MOST_BYTES, "", 10)
    with pytest.raises(InputError, match="limit"):
        read(f"x,y\n{BODY}", target="y")


def airline(form="%Y-%m"):
    months = pd.date_range("1949-01", periods=144, freq="MS").strftime(form)
    return pd.DataFrame({"Month": months, "Passengers": DATASETS["airline"].load().y[:, 0]})


@pytest.mark.parametrize("form", ["%Y-%m", "%d/%m/%Y", "%m/%d/%y", "%b-%y", "%B %Y", "%Y%m%d"])
def test_a_shuffled_series_is_put_in_order_and_gives_the_shipped_workload(form):
    airline(form).sample(frac=1, random_state=0).to_csv("t.csv", index=False)
    own, shipped = tribench.workload("lstm", data="t.csv"), tribench.workload("lstm")
    for part in ("x", "y", "batches"):
        assert np.array_equal(getattr(own.workload, part), getattr(shipped.workload, part))
    assert own.baselines == shipped.baselines


def test_no_window_spans_a_gap():
    frame = airline().drop(index=20)
    frame.loc[50, "Passengers"] = np.nan
    problem = tribench.workload("lstm", data=frame)
    targets = set(problem.table.x[problem.rows, 0])
    assert set(range(3, 144)) - targets == {20, 21, 22, 23, 50, 51, 52, 53}
    assert account(frame, "lstm").endswith("Gaps cost 6 of the 139 windows of 3.")
    swept = account(frame, "lstm", set={"window": [5, 25]})
    assert "10 of the 137 windows of 5." in swept and "45 of the 117 windows of 25." in swept
    assert "windows" not in account(airline(), "lstm")


@pytest.mark.parametrize("hole", ["NA", "?", "", ".", ".."])
def test_a_hole_in_a_lone_column_is_a_gap(hole):
    values = [str(i * 7 % 11) for i in range(30)]
    values[10] = hole
    table = read("\n".join(["level", *values, "", ""]), task="lstm")
    assert set(range(30)) - set(table.x[:, 0]) == {10}


def test_a_total_is_skipped_but_a_level_with_such_a_name_is_not():
    body = "".join(f"{['Good', 'Average'][i % 2]},{i * 7 % 11},{i * i}\n" for i in range(12))
    assert len(read(f"grade,x,y\n{body}", target="y").y) == 12
    assert len(read(f"grade,x,y\n{body}Total,55,506\n", target="y").y) == 12


@pytest.mark.parametrize(
    "footer",
    [
        'Total,55,506\n"Source: a\nand b",,\n',
        'Total,55,506\nNote: 5" pipes\n',
        "Total,55,506\nMax,10,121\n",
        "Min,0,0\nMax,10,121\n",
        "Insgesamt,55,506\n",
        ",55,506\n",
        "All,4.6,506\n",
        "Total,4.6,506\nAverage,4.6,42\n",
    ],
)
def test_summary_rows_are_not_trained_on(footer):
    body = "".join(f"name {i},{line}\n" for i, line in enumerate(BODY.split()))
    assert len(read(f"who,x,y\n{body}{footer}", target="y").y) == 12
    assert len(read(f"who,x,y\n{body}Max,3,50\n", target="y").y) == 13


@pytest.mark.parametrize(
    ("text", "options", "values"),
    [
        ("Units sold\n950\n120\n870\n430\n", {}, [950, 120, 870, 430]),
        ("Units sold\n950\n1 200\n870\n1 430\n", {"target": "units sold"}, [950, 1200, 870, 1430]),
        ("Rain\n12,5\n13,7\n11\n14,9\n", {"target": "rain"}, [12.5, 13.7, 11, 14.9]),
        ("12,5\n13,7\n11,1\n14,9\n", {"decimal": "comma"}, [12.5, 13.7, 11.1, 14.9]),
    ],
)
def test_a_lone_column_is_not_split(text, options, values):
    assert read(text, **options).y[:, 0].tolist() == values


@pytest.mark.parametrize("last", ["3.5", "3,5"])
def test_the_first_fraction_may_come_late(last):
    table = read("x;y\n" + "1;500\n2;700\n" * 110 + f"3;{last}\n", target="y")
    assert table.y[-2:, 0].tolist() == [700, 3.5]


def test_a_workbooks_numbers_owe_nothing_to_the_decimal_mark_of_its_text():
    frame = pd.DataFrame({"x\n(cm)": [1.234, 2.345, 4.125, 1e-7], "y": ["2,5", "3,5", "7,5", 0.1]})
    frame.to_excel("t.xlsx", index=False)
    table = tribench.workload("least-squares", data="t.xlsx", target="y").table
    assert table.features == ("x (cm)",) and table.y[:, 0].tolist() == [2.5, 3.5, 7.5, 0.1]
    np.testing.assert_allclose(table.x[:, 0], frame.iloc[:, 0], rtol=1e-15)


@pytest.mark.parametrize("drop", [True, False])
def test_an_index_with_a_name_or_dates_is_a_column(drop):
    frame = houses().assign(tags=[["a", "b"]] * 40)
    frame.set_index("age", drop=drop).to_parquet("t.parquet")
    table = tribench.workload("least-squares", data="t.parquet", target="price").table
    assert "age" in table.features and len(table.features) == 4
    newest_first = airline("%Y-%m-%d")[::-1].set_index("Month").rename_axis(None)
    assert tribench.workload("lstm", data=newest_first).table.y[0, 0] == 112


def test_a_field_of_several_lines_moves_no_gap():
    rest = "".join(f"{line},c\n" for line in BODY.split())
    table = read(f'x,y,note\n1,5,"a\n\nb"\nNA,NA,NA\n{rest}\n{rest}', task="lstm", target="y")
    assert set(range(26)) - set(table.x[:, 0]) == {1}


def test_a_weekend_is_no_gap_and_a_repeated_date_is_an_error():
    days = pd.bdate_range("2026-01-01", periods=60)
    prices = pd.Series(np.sin(np.arange(60)), days, name="close")
    assert len(tribench.workload("lstm", data=prices).rows) == 57
    with pytest.raises(InputError, match="row 61 repeats a date"):
        tribench.workload("lstm", data=pd.concat([prices, prices[:1]]))
    with pytest.raises(InputError, match="too short"):
        tribench.workload("lstm", data=prices[:5])


def test_defaults_train_sensibly_on_unscaled_data():
    options = {"data": houses(400), "target": "price", "framework": "numpy"}
    exact, descent, network = (
        tribench.train(task, **options).cells[0]
        for task in ("least-squares", "linear-regression", "mlp")
    )
    assert exact.rows == 400 and exact.coefficients["age"] == pytest.approx(-800, rel=0.02)
    assert descent.coefficients == pytest.approx(exact.coefficients, rel=1e-3)
    assert network.metrics["test_rmse"] < 0.1 * network.baselines["the mean"]


def test_the_scale_comes_from_the_training_rows_alone():
    problem = tribench.workload("mlp", data=houses(), target="price")
    assert len(problem.workload.x) == 32 and len(problem.inputs) == 40
    assert (problem.workload.x.min(axis=0) == 0).all() and (
        problem.workload.x.max(axis=0) == 1
    ).all()


@pytest.mark.parametrize(
    "option", ["--dates=iso", "--separator=ab", "--separator=§", "--header=-1", "--decimal=dot"]
)
def test_a_bad_option_gives_one_line(cli, option):
    Path("t.csv").write_text(f"x,y\n{BODY}")
    ran = cli("train least-squares --framework numpy --data t.csv --target y", option)
    (line,) = ran.err.splitlines()
    assert ran.status == 2 and all(part in line for part in option.split("="))


@pytest.mark.parametrize("name", ["Mean Girls", "Total Recall", "Sum 41", "Total", "Min,1,2\nMax"])
def test_a_name_alone_makes_no_total(name):
    text = "film,x,y\n" + "".join(f"film {i},{line}\n" for i, line in enumerate(BODY.split()))
    table = read(f"{text}{name},3,50\n", target="y")
    assert len(table.y) == 13 + name.count("\n") and table.y[-1, 0] == 50


def test_a_dated_row_is_no_total_and_a_label_may_stand_among_dates_or_numbers():
    cases = [1, 1, 2, 4, 8, 16, 32]
    for day in ("2020-03-0{}", "{}"):
        text = "day,y\n" + "".join(f"{day.format(i)},{n}\n" for i, n in enumerate(cases, 1))
        for footer in ("", "Total,64\n"):
            assert read(text + footer, target="y").y[:, 0].tolist() == cases


def test_identifiers_and_nearly_empty_columns_are_left_out_and_named():
    frame = houses().assign(
        ticket=[f"QX {i * 977}" if i % 4 == 0 else i * 977 for i in range(40)],
        pool=["good", "poor", "good", *[None] * 37],
        blank=None,
    )
    table = read(frame.to_csv(index=False), target="price")
    assert table.x.shape == (40, 4)
    assert "ticket (names), pool (mostly empty), blank (empty)" in account("t.csv", target="price")
    assert len(read(frame.to_csv(index=False), target="price", features="age,pool").y) == 3


def test_a_series_names_every_column_that_it_ignores():
    frame = airline().assign(remarks="checked")
    assert account(frame).endswith("as a series by Month; left out remarks (constant).")
    coded = frame.assign(Month=[f"{1 + i // 12}-{1 + i % 12:02}" for i in range(144)])
    assert "in the order given; left out Month (cannot be read as dates)" in account(coded)
    others = {f"other {i}": np.sin(np.arange(144) + i) for i in range(20)}
    line = account(frame.assign(**others), "lstm", target="passengers")
    assert all(f"{name} (not used)" in line for name in others)


@pytest.mark.parametrize(
    ("frequency", "label"),
    [
        ("MS", lambda day: f"{day:%YM%m}"),
        ("MS", lambda day: f"{day:%Y%m}"),
        ("QS", lambda day: f"Q{day.quarter} {day.year}"),
        ("QS", lambda day: f"{day.year}-Q{day.quarter}"),
        ("W-MON", lambda day: f"{day:%G-W%V}"),
        ("B", lambda day: (day - pd.Timestamp("1899-12-30")).days),
        ("h", lambda day: int(day.timestamp())),
        ("h", lambda day: int(day.timestamp()) * 1000),
    ],
)
def test_periods_and_numbered_dates_are_put_in_order(frequency, label):
    days = pd.date_range("2019-01-01", periods=120, freq=frequency)
    frame = pd.DataFrame({"date": map(label, days), "y": np.arange(120) ** 2})
    table = read(frame[::-1].to_csv(index=False), target="y")
    assert table.x[:, 0].tolist() == list(range(120)) and table.y[:, 0].tolist() == list(frame.y)


@pytest.mark.parametrize("label", ["Spring {}", "FY{}", "{}.5", "Q1 {1:02}"])
def test_time_that_cannot_be_read_is_refused_until_it_is_ignored(label):
    text = "time,y\n" + "".join(
        f"{label.format(2020 - i, 30 - i)},{i * 7 % 11}\n" for i in range(30)
    )
    with pytest.raises(InputError, match=r"column 'time' looks like time.*--dates ignore"):
        read(text, "lstm", target="y")
    assert read(text, "lstm", target="y", dates="ignore").y[:3, 0].tolist() == [0, 7, 3]


def test_two_columns_may_give_the_time():
    hours = pd.date_range("2024-03-01", periods=72, freq="h")
    quarters = pd.period_range("2001", periods=72, freq="Q")
    for time in (
        {"day": hours.strftime("%F"), "hr": hours.hour},
        {"day": hours.strftime("%F"), "at": hours.strftime("%H:%M")},
        {"year": quarters.year, "quarter": quarters.quarter},
    ):
        frame = pd.DataFrame(time | {"y": np.arange(72) * 7 % 11})
        table = read(frame[::-1].to_csv(index=False), "lstm", target="y")
        assert table.x[:, 0].tolist() == list(range(72)) and table.y[:, 0].tolist() == list(frame.y)


@pytest.mark.parametrize("week", ["Mon Tue Wed Thu Fri", "Sun Mon Tue Wed Thu"])
def test_a_holiday_is_no_gap_but_a_long_closure_is(week):
    days = pd.bdate_range("2024-01-01", periods=200, freq="C", weekmask=week)
    prices = pd.Series(np.sin(np.arange(200)), days, name="close").drop(days[[20, 50, 51, 170]])
    assert len(tribench.workload("lstm", data=prices, set={"window": 30}).rows) == 196 - 30
    assert "4 skipped days for holidays" in account(prices, "lstm")
    assert "with 1 gap," in account(prices.drop(days[90:110]), "lstm")


def test_a_level_keeps_one_column_however_it_is_typed():
    frame = houses()
    frame.loc[frame.index[frame.town == "Ulm"][1:4], "town"] = ["ULM", " ulm", "Ulm."]
    table = read(frame.to_csv(index=False), target="price")
    assert np.array_equal(table.x, read(houses().to_csv(index=False), target="price").x)
