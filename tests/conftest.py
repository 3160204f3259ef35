import gc
import json
import os
import sys
from importlib.util import find_spec
from pathlib import Path
from unittest import mock

import pytest

import forking
import tribench
from published import NASTY, PUBLISHED
from tribench.cli import main
from tribench.planning import cells
from tribench.results.storage import save
from tribench.starters import write_implementation
from tribench.workers import process


def pytest_configure(config):
    gc.set_threshold(forking.RARE_COLLECTION)
    # Compiled code is kept from test to test and from run to run, as PyTorch does by itself.
    os.environ["JAX_COMPILATION_CACHE_DIR"] = str(config.rootpath / ".pytest_cache" / "jax")
    os.environ["JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS"] = "0"


def pytest_runtest_setup(item):
    for mark in item.iter_markers("needs"):
        for name in mark.args:
            if not find_spec(name):
                pytest.skip(f"{name} is not installed")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item):
    """A hook, since a fixture would come too late for those that a module shares."""
    with pytest.MonkeyPatch.context() as patch, mock.patch.dict(os.environ):  # `fuse` sets flags
        if sys.platform == "linux" and not item.get_closest_marker("new_processes"):
            patch.setattr(process, "launch", forking.launch)
        if item.get_closest_marker("unoptimised"):
            patch.setenv(forking.UNOPTIMISED, "1")
            patch.setattr(cells, "usable_cores", lambda: 1)
        return (yield)


@pytest.fixture(params=["torch", "tensorflow", "jax"], scope="session")
def framework(request):
    if not find_spec(request.param):
        pytest.skip(f"{request.param} is not installed")
    return request.param


@pytest.fixture(autouse=True)
def scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "80")
    # Otherwise importing submitit closes every log handler, and TensorFlow's holds pytest's stream.
    monkeypatch.setenv("SUBMITIT_LOG_LEVEL", "NOCONFIG")
    monkeypatch.delenv("PYTEST_XDIST_WORKER", raising=False)  # it would switch pytest-benchmark off


class Ran:
    def __init__(self, status, out, err):
        self.status, self.out, self.err = status, out, err

    @property
    def cells(self):
        return json.loads(self.out)["cells"]

    @property
    def words(self):
        """The output without its line breaks."""
        return " ".join(self.out.split())


@pytest.fixture
def cli(capsys):
    def run(command, *more):
        capsys.readouterr()
        status = main([*command.split(), *map(str, more)])
        return Ran(status, *capsys.readouterr())

    return run


@pytest.fixture
def edited(tmp_path):
    """A file from `tribench new`, with one piece replaced and some code added."""

    def write(task, framework, old="", new="", added="", name="mine"):
        path = tmp_path / f"{name}.py"
        write_implementation(task, framework, path)
        source = path.read_text("utf-8")
        assert old in source
        path.write_text(f"{source.replace(old, new) if old else source}\n{added}\n", "utf-8")
        return path

    return write


@pytest.fixture
def awkward():
    """The published run, with an awkward name, and a cell that disagreed."""
    results = tribench.load(PUBLISHED)
    results.cells = [cell for cell in results.cells if cell.task == "mlp"]
    for cell in results.cells:
        cell.workload = NASTY
        if cell.framework == "jax":
            cell.label = cell.implementation = NASTY
    failed = results.cells[0]
    failed.verdict, failed.reason, failed.rounds = "disagrees", "a halved loss", []
    failed.step_seconds = failed.recipe_seconds = None
    save(results, Path("awkward.json"))
    return "awkward.json"
