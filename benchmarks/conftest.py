"""Plans the cells, runs the selected ones once, and ends with their table."""

import io

import pytest

from tribench.errors import InputError
from tribench.harness.execute import execute
from tribench.options import Options
from tribench.planning.cells import plan
from tribench.reports.terminal import plain_console, report

OUTCOME = pytest.StashKey()


def pytest_generate_tests(metafunc):
    if "cell" in metafunc.fixturenames:
        try:
            cells = plan(Options.from_flags("run", metafunc.config.option))
        except InputError as error:
            pytest.exit(str(error), returncode=2)
        ids = [cell.name.replace(" ", "-") for cell in cells]
        metafunc.parametrize("cell", cells, ids=ids)


@pytest.fixture(scope="session")
def results(request):
    """By the name of each cell that -k left in. All run here, so that they can take turns."""
    config, items = request.config, request.session.items
    cells = [item.callspec.params["cell"] for item in items if "cell" in item.fixturenames]
    with config.pluginmanager.getplugin("capturemanager").global_and_fixture_disabled():
        try:
            config.stash[OUTCOME] = execute(Options.from_flags("run", config.option), cells)
        except InputError as error:
            pytest.exit(str(error), returncode=2)
    return {result.name: result for result in config.stash[OUTCOME].results.cells}


def pytest_benchmark_update_machine_info(machine_info):
    machine_info.pop("node", None)  # the host's name does not belong in a published file


def pytest_sessionfinish(session):
    outcome = session.config.stash.get(OUTCOME, None)
    if outcome and not outcome.results.ok and session.exitstatus == 0:
        session.exitstatus = 1  # everything was skipped, or a new environment may be slower


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_terminal_summary(terminalreporter, config):
    yield  # after pytest-benchmark's own tables
    if outcome := config.stash.get(OUTCOME, None):
        terminalreporter.section("tribench")
        text = io.StringIO()
        console = plain_console(file=text, width=80, force_terminal=terminalreporter.hasmarkup)
        for part in report(outcome.results):
            console.print(part)
        terminalreporter.write(text.getvalue())
        if not outcome.results.all_agree:
            terminalreporter.line(f"The frameworks' own output is in {outcome.log}")
