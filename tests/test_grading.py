"""`tribench grade`. Most submissions are in NumPy, which starts quickly."""

import csv
from pathlib import Path

import pytest

import tribench
from tribench.grading import marks

TASK = "linear-layer"


def hand_in(name, added="", old="", new="", framework="numpy", exercise=False):
    path = Path("class", name)
    tribench.new(TASK, framework, draft := Path("draft.py"), exercise)
    source = draft.read_text("utf-8")
    assert old in source
    draft.write_text(f"{source.replace(old, new) if old else source}\n{added}\n", "utf-8")
    path.parent.mkdir(parents=True, exist_ok=True)
    draft.rename(path)


def rows(name="marks.csv"):
    with open(name, encoding="utf-8", newline="") as file:
        return {row["file"]: row for row in csv.DictReader(file)}


def test_every_failure_costs_only_its_own_row(cli):
    hand_in("ann/work.py")
    hand_in("bob/work.py", old="return loss,", new="return loss / 2,")
    hand_in("blank.py", framework="jax", exercise=True)
    hand_in("syntax.py", "def (")
    hand_in("raises.py", "raise KeyError('\\x1b[2J')")
    hand_in("crash.py", "import os; os.abort()")
    hand_in("endless.py", "while True: pass")
    hand_in("asleep.py", "import time; time.sleep(1000)")
    hand_in("=cmd.py")
    Path("class/empty.py").touch()
    Path("class/essay.pdf").touch()
    ran = cli("grade class --out marks.csv --time-limit 6")
    said = {
        "'=cmd.py": "agrees",
        "ann/work.py": "agrees",
        "asleep.py": "did not finish in 6 s",
        "blank.py": "Blank 1 of 4 is still open",
        "bob/work.py": "halved",
        "crash.py": "crashed",
        "empty.py": "must set TASK",
        "endless.py": "did not finish in 6 s",
        "raises.py": "KeyError (raises.py, line",
        "syntax.py": "SyntaxError (line",
    }
    found = rows()
    assert ran.status == 1 and list(found) == list(said)
    for name, row in found.items():
        assert said[name] in row["reason"]
        assert row["result"] == ("pass" if said[name] == "agrees" else "fail")
    assert (found["syntax.py"]["task"], found["syntax.py"]["framework"]) == (TASK, "numpy")
    assert len(ran.out.splitlines()) == 1 + len(said) and "\x1b" not in ran.out
    assert "with your permissions" in ran.err and "essay.pdf" in ran.err


def test_submissions_do_not_reach_each_other(capsys):
    later = Path("class/zoe.py").resolve()
    hand_in("a_clumsy.py", f"open({str(later)!r}, 'w').close(); open('notes.txt', 'w').close()")
    hand_in("a_patcher.py", "import numpy; numpy.mean = numpy.sum")
    hand_in("copier.py", "from zoe import *")
    hand_in("helped.py", "from my_helper import *")
    Path("class/my_helper.py").write_text("unused = 1")
    Path("class/numpy.py").write_text("import tribench_numpy.linear_layer")
    hand_in("zoe.py")
    graded = tribench.grade("class").set_index("file")
    assert "imports it: class/my_helper.py" in capsys.readouterr().err
    assert graded.result.to_dict() == {
        "a_clumsy.py": "pass",
        "a_patcher.py": "fail",
        "copier.py": "fail",
        "helped.py": "pass",
        "numpy.py": "fail",
        "zoe.py": "pass",
    }
    assert not list(Path().rglob("notes.txt")) + list(Path().rglob("__pycache__"))


def test_a_borrowed_answer_fails_even_if_the_file_is_not_marked_as_an_exercise():
    hand_in("sly.py", "from tribench_numpy.linear_layer import gradients")
    ((_, result, *_, reason),) = tribench.grade("class", progress=False).to_numpy()
    assert result == "fail" and "holds the answer" in reason


def test_a_file_that_takes_too_much_memory_is_ended(monkeypatch):
    monkeypatch.setattr(marks, "MOST_BYTES", 2**29)
    hand_in("greedy.py", "import time; kept = b'x' * 2**29; time.sleep(1000)")
    assert "0.5 GiB of memory" in tribench.grade("class", progress=False).reason[0]


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("nowhere", "cannot read the folder"),
        ("class/a.py", "cannot read the folder"),
        ("empty", "no .py file"),
        ("class --time-limit 0", "above 0"),
        ("class --out earlier.csv", "--overwrite"),
        ("class --out class/a.py --overwrite", "inputs"),
    ],
)
def test_bad_input_gets_one_line_and_loses_nothing(cli, command, message):
    hand_in("a.py")
    Path("empty").mkdir()
    Path("earlier.csv").write_text("kept")
    ran = cli(f"grade {command}")
    assert (ran.status, ran.out, ran.err.count("\n")) == (2, "", 1) and message in ran.err
    assert Path("earlier.csv").read_text() == "kept" and "TASK" in Path("class/a.py").read_text()
