"""Run by `make notebooks`, apart from the rest, since they take minutes."""

from pathlib import Path

import pytest

LESSONS = sorted((Path(__file__).parents[1] / "docs").glob("lesson-*.ipynb"))


@pytest.mark.notebooks
@pytest.mark.parametrize("path", LESSONS, ids=lambda path: path.stem)
def test_a_lesson_runs_and_draws(path):
    import nbclient
    import nbformat

    notebook = nbclient.execute(nbformat.read(path, as_version=4), cwd=".", timeout=600)
    shown = [out.get("data", {}) for cell in notebook.cells for out in cell.get("outputs", [])]
    assert any("image/png" in each for each in shown)
    assert not any("<td>error</td>" in each.get("text/html", "") for each in shown)
