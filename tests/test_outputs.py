"""Nothing is lost or leaked by what tribench writes."""

import errno
import os
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

import tribench
from tribench.outputs import reserved
from tribench.planning import limits
from tribench.results import storage

TRIBENCH = [sys.executable, "-m", "tribench"]
QUICK = "run linear-layer --framework numpy --quick"
posix = pytest.mark.skipif(sys.platform == "win32", reason="uses POSIX signals, links or pipes")


@pytest.fixture
def table():
    path = Path("my data", "private.csv")
    path.parent.mkdir()
    rows = np.random.default_rng(0).integers(10**6, 10**7, (30, 2))
    np.savetxt(path, rows, "%d", ",", header="age,salary", comments="")
    return path


@posix
@pytest.mark.parametrize("link", [None, os.link, os.symlink])
def test_no_output_is_ever_an_input(cli, edited, table, link):
    helper = Path("helper.py")
    helper.write_text("")
    mine = edited("linear-layer", "numpy", added="import helper")
    for number, precious in enumerate((table, mine, helper)):
        before, out = precious.read_bytes(), Path(f"link{number}") if link else precious
        if link:
            link(precious.resolve(), out)
        ran = cli(
            QUICK, "--target=salary", "--data", table, "--impl", mine, "--overwrite", "--out", out
        )
        assert ran.status == 2 and "inputs" in ran.err and precious.read_bytes() == before


def test_a_second_run_on_one_file_is_refused(cli):
    with reserved(Path("r.json").resolve()):
        ran = cli(QUICK, "--out", "r.json")
    assert ran.status == 2 and "another run" in ran.err
    assert cli(QUICK, "--out", "r.json").status == 0
    assert sorted(os.listdir()) == ["r.json", "r.json.log"]


def test_a_results_file_holds_none_of_a_users_rows_unless_asked(cli, table):
    numbers = table.read_text().replace(",", " ").split()[2:]
    for more, shared in ((), 0), (("--share-rows",), len(numbers)):
        command = "train linear-regression --framework numpy --out r.json --overwrite --save fits"
        assert cli(command, "--target=salary", "--data", table, *more).status == 0
        assert sum(number in Path("r.json").read_text() for number in numbers) == shared
        assert (
            list(Path("fits").glob("*-fit.png")) and cli("report r.json --format html").status == 0
        )


def test_an_errors_own_text_stays_out_of_the_file(cli, edited):
    path = edited("linear-layer", "numpy", added="raise OSError('C:/Users/' + 'Ann Lee'[::-1])")
    ran = cli("check --framework numpy --out r.json --impl", path)
    assert "eeL nnA" in ran.out and "eeL nnA" in Path("r.json.log").read_text()
    assert "eeL" not in Path("r.json").read_text()


@pytest.mark.parametrize("command", [f"{QUICK} --out new/r.json", "new mlp torch mine.py"])
def test_a_full_disk_gets_one_line_and_leaves_nothing(cli, monkeypatch, command):
    def full(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", full)
    ran = cli(command)
    assert ran.status == 2 and ran.err.splitlines()[-1].startswith("tribench: cannot write")
    assert not os.listdir()


@posix
def test_a_closed_pipe_still_saves_the_results():
    command = f"{shlex.join(TRIBENCH)} {QUICK} --set seed=1,2 --out r.json 2>&1 | head -n 1"
    subprocess.run(command, shell=True, check=True, stdout=subprocess.DEVNULL)
    assert tribench.load("r.json").ok


def test_a_redirected_report_is_utf_8():
    published = Path(__file__).parents[1] / "results" / "cpu-small.json"
    variables = os.environ | {"PYTHONIOENCODING": "cp1252"}
    ran = subprocess.run([*TRIBENCH, "report", published], env=variables, capture_output=True)
    assert "µs ±" in ran.stdout.decode("utf-8")


@posix
def test_the_hint_after_ctrl_c_runs(table):
    words = ["run", "linear-layer", "--framework=numpy", "--repeats=2", "--target=salary"]
    words += ["--data", table, "--out", "my run.json"]
    harness = subprocess.Popen(
        [*TRIBENCH, *words],
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    while not Path("my run.json").exists():
        assert harness.poll() is None
        time.sleep(0.02)
    harness.send_signal(signal.SIGINT)
    hint = harness.communicate()[1].split("To go on: tribench ")[1].splitlines()[0]
    subprocess.run([*TRIBENCH, *shlex.split(hint)], check=True, capture_output=True)
    assert tribench.load("my run.json").ok


def test_a_file_that_is_slow_to_save_is_saved_less_often(monkeypatch):
    saves = []
    monkeypatch.setattr(storage, "save", lambda results, path: saves.append(time.sleep(0.5)))
    tribench.check("linear-layer", framework="numpy", set={"seed": range(10)}, out="r.json")
    assert len(saves) < 10


def test_a_containers_limits_count(tmp_path, monkeypatch):
    Path("own").write_text("0::/job/step\n")
    Path("job/step").mkdir(parents=True)
    for name, text in {
        "cpu.max": "50000 100000",
        "memory.max": 2**20,
        "step/memory.max": "max",
    }.items():
        Path("job", name).write_text(str(text))
    monkeypatch.setattr(limits, "CGROUPS", tmp_path)
    monkeypatch.setattr(limits, "OWN_CGROUPS", tmp_path / "own")
    assert limits.usable_cores() == 1
    with pytest.raises(tribench.InputError, match="GiB is available"):
        tribench.check("mlp", framework="numpy")


@pytest.mark.needs("submitit")
def test_slurm_gets_booleans_lists_and_memory(cli, tmp_path, monkeypatch):
    for name in ("sbatch", "srun"):  # a cluster that refuses every job
        Path(name).write_text("#!/bin/sh\nexit 1\n")
        Path(name).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    settings = ["slurm_exclusive=true", "slurm_setup=module load cuda"]
    ran = cli(f"{QUICK} --cluster slurm --out r.json", *(f"--cluster-set={s}" for s in settings))
    assert ran.status == 2 and "refused" in ran.err
    (script,) = (path.read_text() for path in Path("r.json.jobs").glob("*.sh"))
    assert "--exclusive\n" in script and "\nmodule load cuda\n" in script and "--mem=2GB" in script
