"""Keeping, resuming and comparing results."""

import copy
import getpass
import json
import socket
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import tribench
from tribench.results.records import FORMAT
from tribench.results.storage import to_json
from tribench.results.summary import summarise

FORMAT_1 = Path(__file__).parent / "files" / "format-1.json"
SMALL_RUN = "run linear-layer --framework numpy"


@pytest.fixture
def sample():
    return tribench.load(FORMAT_1)


def contains(whole, part):
    if isinstance(part, dict):
        return all(key in whole and contains(whole[key], each) for key, each in part.items())
    if isinstance(part, list):
        return len(whole) == len(part) and all(map(contains, whole, part))
    return whole == part


def test_format_1_opens_whole(sample):
    """This file must never be edited: every later version has to read it."""
    assert contains(json.loads(to_json(sample)), json.loads(FORMAT_1.read_bytes()))
    assert sample.to_frame().query("verdict == 'agrees'").step_seconds_low.gt(0).all()


def test_a_format_1_cell_that_failed_in_a_later_round_loses_only_its_own_times(sample):
    document = json.loads(FORMAT_1.read_bytes())
    timed = [i for i, cell in enumerate(sample.cells) if cell.rounds]
    document["cells"][timed[0]]["verdict"] = "disagrees"
    Path("late.json").write_text(json.dumps(document))
    cells = tribench.load("late.json").cells
    assert (cells[timed[0]].rounds, cells[timed[0]].step_seconds) == ([], None)
    assert timed[1:] and all(cells[i].rounds == sample.cells[i].rounds for i in timed[1:])


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda text: text[:500], "damaged"),
        (lambda text: "", "damaged"),
        (lambda text: "[1]", "not a tribench results file"),
        (lambda text: text.replace('"format": 1', '"format": 99'), "newer"),
        (lambda text: text.replace('"mode":', '"mood":'), r"cells\[0\].mode is missing"),
        (lambda text: text.replace('"mode": "', '"mode": "x'), "not one of eager"),
        (lambda text: text.replace('"first_call_seconds": {', '"x": {'), "only some of its times"),
        (lambda text: text.replace('"samples": [', '"samples": ["x", '), "wrong type"),
        (lambda text: text.replace('"samples": [', '"samples": [-1, '), "not above zero"),
        (
            lambda text: text.replace('"agrees"', '"error"').replace('"format": 1', '"format": 2'),
            "does not agree",
        ),
    ],
)
def test_a_bad_file_is_named_as_such(spoil, message):
    Path("bad.json").write_text(spoil(FORMAT_1.read_text()))
    with pytest.raises(tribench.InputError, match=message):
        tribench.load("bad.json")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_redirected_by_powershell_opens(sample, encoding):
    Path("r.json").write_text(FORMAT_1.read_text(), encoding, newline="\r\n")
    assert tribench.load("r.json") == sample


def test_a_file_names_no_host_user_or_folder(cli, edited, tmp_path):
    path = edited("linear-layer", "numpy", added="open(__file__ + '.missing')")
    ran = cli(
        SMALL_RUN, "--quick", "--out", "r.json", "--impl", path, f"--python=numpy={sys.executable}"
    )
    document = json.loads(Path("r.json").read_text())
    del document["sources"]
    text = json.dumps(document)
    assert "FileNotFoundError (mine.py, line" in text and "mine.py.missing" in ran.out.replace(
        "\n", ""
    ).replace(" ", "")
    for private in (tmp_path, Path.home(), sys.prefix, f'"{socket.gethostname()}"'):
        assert str(private) not in text
    assert getpass.getuser() not in text


def test_an_existing_file_is_not_overwritten_unasked(cli):
    Path("r.json").write_text("precious")
    assert cli(SMALL_RUN, "--quick", "--out", "r.json").status == 2
    assert cli(SMALL_RUN, "--quick", "--out", "r.json", "--resume").status == 2
    assert Path("r.json").read_text() == "precious"
    assert cli(SMALL_RUN, "--quick", "--out", "r.json", "--overwrite").status == 0


def test_resume_after_a_kill_does_only_what_is_missing(cli):
    command = f"{SMALL_RUN} --set seed=1,2 --repeats 3 --out r.json"
    harness = subprocess.Popen([sys.executable, "-m", "tribench", *command.split()])
    while not Path("r.json").exists():
        assert harness.poll() is None
        time.sleep(0.02)
    harness.kill()
    harness.wait()
    before = tribench.load("r.json")
    assert not before.complete and cli(command, "--resume").status == 0
    after = tribench.load("r.json")
    assert after.complete and [len(cell.rounds) for cell in after.cells] == [3, 3]
    assert after.cells[0].rounds[0] == before.cells[0].rounds[0]


def test_resume_refuses_to_mix(cli):
    command = f"{SMALL_RUN} --quick --out r.json"
    cli(command)
    text, results = Path("r.json").read_text(), tribench.load("r.json")
    assert "other cells" in cli(command, "--resume", "--threads", "7").err
    for old, what in {
        results.environment.code_hash: "other code",
        results.cells[0].code_hash: "other code",
        results.cells[0].data_hash: "other data",
        next(iter(results.environment.machines.values())).cpu: "other hardware",
        f'"{np.__version__}': "other versions",
    }.items():
        Path("r.json").write_text(spoiled := text.replace(old, old + "x"))
        ran = cli(command, "--resume")
        assert ran.status == 2 and what in ran.err and Path("r.json").read_text() == spoiled


def steady(results, step=1.0, control=1.0, only=None):
    """A copy with 1% of noise between processes, and its times scaled."""
    results = copy.deepcopy(results)
    for i, cell in enumerate(results.cells):
        for each, noise in zip(cell.rounds, (0.99, 1.0, 1.01), strict=False):
            each.samples = [1e-3 * noise * (step if only in (None, i) else 1)]
            each.control_seconds = 1e-3 * control
    summarise(results)
    return results


@pytest.mark.parametrize(
    ("change", "status", "ok"),
    [
        ({}, "unchanged", True),
        ({"step": 1.3, "only": 0}, "slower", False),
        ({"step": 1.05, "only": 0}, "unchanged", True),
        ({"step": 1.09, "only": 0}, "too noisy to tell", True),
        ({"step": 0.7, "only": 0}, "faster", True),
        ({"step": 1.3, "control": 1.3}, "unchanged", True),
        ({"control": 0.7}, "unchanged", True),
    ],
)
def test_compare_tells_a_change_from_drift(sample, change, status, ok):
    comparison = tribench.compare(steady(sample), steady(sample, **change))
    assert (comparison.changes[0].status, comparison.ok) == (status, ok)


def test_compare_shows_the_measured_ratio_and_says_where_drift_decided(sample):
    change = tribench.compare(steady(sample), steady(sample, step=1.3, control=1.3)).changes[0]
    assert change.ratio.median == pytest.approx(1.3) and change.note.startswith("1.00× (")


@pytest.mark.parametrize(
    ("side", "step", "status"),
    [
        ("new", 1.0, "unchanged"),
        ("new", 1.6, "too noisy to tell"),
        ("new", 3.0, "slower"),
        ("old", 0.7, "too noisy to tell"),
        ("old", 1.6, "slower"),
    ],
)
def test_compare_allows_for_a_spell_in_a_run_of_one_round(sample, side, step, status):
    runs = {"old": steady(sample), "new": steady(sample, step)}
    for results in runs.values():
        del results.cells[1:]
    del runs[side].cells[0].rounds[1:]
    (change,) = tribench.compare(**runs).changes
    assert (change.status, change.note) == (status, f"one round in the {side} run")


def test_compare_fails_when_a_cell_breaks_or_goes_or_nothing_is_comparable(sample):
    broken, gone, elsewhere = (copy.deepcopy(sample) for _ in range(3))
    broken.cells[0].verdict = "disagrees"
    del gone.cells[0]
    next(iter(elsewhere.environment.machines.values())).cpu = "another"
    for new, status in ((broken, "broken"), (gone, "gone"), (elsewhere, "not comparable")):
        comparison = tribench.compare(sample, new)
        assert (comparison.changes[0].status, comparison.ok) == (status, False)


def test_compare_does_not_call_the_new_meaning_of_compiled_a_regression(sample):
    old, new = steady(sample), steady(sample, step=3)
    old.cells[0].mode = new.cells[0].mode = "compiled"
    old.cells.append(replace(old.cells[0], implementation="peer", label="plain PyTorch"))
    new.format = FORMAT
    changes = tribench.compare(old, new).changes
    assert (
        "compiled has a new meaning" in changes[0].note and changes[-1].status == "not comparable"
    )
    slower = {change.name for change in changes if change.fails}
    assert slower == {cell.name for cell in new.cells if cell.mode == "fused" and cell.rounds}


def test_compare_on_the_command_line_names_what_differs(cli, sample):
    new = steady(sample, step=1.2)
    next(iter(new.environment.software.values())).versions["torch"] = "99"
    Path("old.json").write_text(to_json(steady(sample)))
    Path("new.json").write_text(to_json(new))
    ran = cli("compare old.json new.json")
    assert ran.status == 1 and "slower" in ran.out and "99" in ran.out
    allowed = cli("compare old.json new.json --threshold 25 --json")
    assert allowed.status == 0 and "slower, but within the threshold" in allowed.out
    document = json.loads(cli("compare old.json new.json --json").out)
    assert not document["ok"] and document["changes"][0]["ratio"]["median"] == pytest.approx(1.2)


def test_compare_says_when_it_is_too_noisy_to_tell(sample):
    noisy = steady(sample)
    for each, factor in zip(noisy.cells[0].rounds, (0.8, 1, 1.5), strict=False):
        each.samples = [1e-3 * factor]
    assert tribench.compare(steady(sample), noisy).changes[0].status == "too noisy to tell"


@pytest.mark.needs("submitit")
def test_a_cluster_gives_the_same_format_back(cli):
    command = f"{SMALL_RUN} --set rows=10,20 --quick --cluster local --out r.json"
    assert cli(command).status == 0
    results = tribench.load("r.json")
    assert [cell.settings["rows"] for cell in results.cells if cell.step_seconds] == [10, 20]
    Path("r.json.jobs/1.json").unlink()
    assert cli(command, "--resume").status == 0
    first, second = tribench.load("r.json").cells
    assert first == results.cells[0] and second.rounds != results.cells[1].rounds


def test_every_framework_can_be_resumed(framework):
    options = {"framework": framework, "mode": "eager", "device": "cpu", "out": "r.json"}
    first = tribench.run("linear-layer", repeats=1, **options)
    again = tribench.run("linear-layer", repeats=1, resume=True, **options)
    assert again.ok and again.cells[0].rounds == first.cells[0].rounds
