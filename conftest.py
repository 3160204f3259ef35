"""`pytest --benchmark` runs benchmarks/ alone; plain `pytest` runs tests/ alone."""

from pathlib import Path

import pytest

from tribench.options import Options

BENCHMARKS, TESTS = (Path(__file__).parent / name for name in ("benchmarks", "tests"))


def pytest_addoption(parser):
    group = parser.getgroup("tribench", "tribench (write a file's option as --impl=FILE)")
    group.addoption("--benchmark", action="store_true", help="check and time the frameworks")
    group.addoption("--task", dest="tasks", action="append", help="default: all of them")
    Options.add_flags("run", group.addoption)


def pytest_configure(config):
    if config.option.benchmark and not config.option.benchmark_columns:
        config.option.benchmark_columns = ["median"]  # all ten would be 230 characters wide
    if config.option.benchmark and getattr(config.option, "numprocesses", None):
        raise pytest.UsageError("--benchmark runs one worker at a time, so it cannot use -n")
    if config.option.benchmark and config.option.cluster:
        raise pytest.UsageError("--cluster belongs to `tribench run`")


def pytest_ignore_collect(collection_path, config):
    unwanted = TESTS if config.option.benchmark else BENCHMARKS
    return unwanted in collection_path.parents or None
