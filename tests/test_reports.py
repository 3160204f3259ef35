import copy
import csv
import io
import itertools
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import tribench
from published import NASTY, PUBLISHED, ROOT
from studies.publish import gains_table, readme_table
from tribench.frameworks import frameworks
from tribench.reports.tables import workload_tables
from tribench.reports.terminal import plain_console, report
from tribench.results.storage import save
from tribench.results.summary import summarise
from tribench.tasks import tasks


def test_the_tables_in_the_docs_are_the_published_ones():
    assert readme_table() in (ROOT / "README.md").read_text("utf-8")
    assert gains_table() in (ROOT / "docs" / "speed.md").read_text("utf-8")


def test_a_narrow_terminal_wraps_figures_and_cuts_none():
    results, console = (
        tribench.load(ROOT / "results" / "cpu-large.json"),
        plain_console(width=80),
    )
    with console.capture() as shown:
        for part in report(results):
            console.print(part)
    assert len(re.findall(r"\de-\d\d", shown.get())) == len(results.cells)


def test_markdown_keeps_names_as_text_and_gives_the_reason_for_no_time(cli, awkward):
    text = cli("report", awkward).out
    assert "<script>" not in text and "[a](b)" not in text and "a halved loss" in text
    rows = [line for line in text.split("## ")[-1].splitlines() if line.startswith("|")]
    assert len({row.replace(r"\|", "").count("|") for row in rows}) == 1
    for part in ("95% intervals", "2 threads", "torch 2.13", "float32", "`tribench run"):
        assert part in text


def test_a_run_on_both_devices_shows_where_the_gpu_overtakes(cli):
    """With made-up times: the GPU takes twice the CPU's at one point, and a quarter elsewhere."""
    results = tribench.load(ROOT / "results" / "cpu-sweep.json")
    first = results.cells[0].workload
    for cell in copy.deepcopy(results.cells):
        cell.name, cell.device, cell.tf32 = f"{cell.name} gpu", "gpu", True
        for each in cell.rounds:
            each.samples = [s * (2 if cell.workload == first else 0.25) for s in each.samples]
        results.cells.append(cell)
    summarise(results)
    save(results, Path("both.json"))
    table = cli("report both.json").out.split("than its host's CPU\n\n")[1].split("\n\n")[0]
    slower, *faster = table.splitlines()[2:]
    assert slower.count("| 0.500× ") == 3 and "with TF32" in slower
    assert faster and all(row.count("| **4.00× ") == 3 for row in faster)
    assert cli("report both.json --format svg --out plots").status == 0
    (plot,) = (path.read_text("utf-8") for path in Path("plots").iterdir())
    assert "gpu, float32 with TF32" in plot and "the best on the CPU" in plot


def test_csv_is_tidy_and_holds_no_formula(cli, awkward):
    rows = list(csv.DictReader(io.StringIO(cli("report --format csv", awkward, PUBLISHED).out)))
    assert len(rows) == 9 + 42 and rows[8]["label"] == f"'{NASTY}"
    assert (rows[0]["step_seconds"], rows[0]["reason"]) == ("", "a halved loss")


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_latex_compiles(cli, awkward):
    assert cli("report --out r.tex", awkward, PUBLISHED).status == 0
    ran = subprocess.run(
        ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "r.tex"], capture_output=True
    )
    assert ran.returncode == 0, ran.stdout[-1000:]


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_a_latex_fragment_fits_one_column_and_defines_its_workloads(cli):
    assert cli("report --format latex-fragment --out part.tex", PUBLISHED).status == 0
    Path("paper.tex").write_text(
        r"\documentclass[twocolumn]{article}\usepackage{array,booktabs}\begin{document}"
        r"Table \ref{tab:time-per-step-with-fuse-small-workloads}\input{part}\end{document}"
    )
    for _ in range(2):  # the second resolves the reference
        command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "paper.tex"]
        log = subprocess.check_output(command).decode(errors="replace")
    assert r"Overfull \hbox" not in log and "undefined" not in log and "multiply" not in log
    tables = Path("part.tex").read_text("utf-8").split(r"\begin{table}")[1:]
    assert tables and all(r"\caption" in each and "The data is" in each for each in tables)


def test_a_table_has_one_ranking_and_no_column_mixes_tuned_with_untuned():
    results = tribench.load(PUBLISHED)
    for table in workload_tables(results, [c for c in results.cells if c.task == "mlp"])[:3]:
        assert not any(entry.strong for row in table.rows[1:] for entry in row)
        for column in range(1, len(table.columns) - 1):
            assert len({"fused" in row[0].text for row in table.rows if row[column].text}) == 1


def test_the_terminal_ends_with_a_summary_that_fits_one_screen():
    console = plain_console(width=80)
    with console.capture() as shown:
        for part in report(tribench.load(PUBLISHED)):
            console.print(part)
    screen = "\n".join(shown.get().splitlines()[-24:])
    for part in ("finishes first", "fastest step", "least-squares", "lstm", "How sure is that?"):
        assert part in screen


@pytest.mark.filterwarnings("ignore:Glyph")
@pytest.mark.parametrize(
    ("kind", "start"), [("svg", b"<?xml"), ("pdf", b"%PDF"), ("png", b"\x89PNG")]
)
def test_plots(cli, awkward, kind, start):
    assert cli(f"report --format {kind} --out plots", awkward).status == 0
    drawn = list(Path("plots").iterdir())
    assert {path.stem.rpartition("-")[2] for path in drawn} == {
        "overview",
        "step",
        "total",
        "error",
    }
    assert all(path.read_bytes().startswith(start) for path in drawn)


def test_trains_pictures_come_from_its_file_alone(cli):
    tribench.train("lstm", framework="numpy", set="epochs=2", out="t.json")
    cli("report t.json --format svg --out plots")
    assert {path.stem.rpartition("-")[2] for path in Path("plots").iterdir()} >= {
        "loss",
        "forecast",
    }
    assert "test RMSE" in cli("report t.json --format html").out


def test_a_report_replaces_nothing_unasked_and_never_its_input(cli, awkward):
    Path("notes.md").write_text("mine")
    assert cli("report --out notes.md", awkward).status == 2
    assert cli(f"report --format md --overwrite --out {awkward}", awkward).status == 2
    assert Path("notes.md").read_text() == "mine" and tribench.load(awkward)


def test_the_page_shows_the_source_in_the_file_not_the_installed_one(cli, awkward):
    Path("r.json").write_text(
        Path(awkward).read_text().replace("*hidden, output", "*olden, output")
    )
    assert "olden" in cli("report r.json --format html").out


def test_show_aligns_when_wide_and_stacks_when_narrow(cli, monkeypatch):
    def models(width):
        monkeypatch.setenv("COLUMNS", str(width))
        lines = cli("show mlp").out.splitlines()
        return [line.count("class Model") for line in lines if "class Model" in line]

    assert (models(200), models(80)) == ([3], [1, 1, 1])


def test_show_cuts_no_name_and_keeps_the_indentation(cli, monkeypatch):
    monkeypatch.setenv("COLUMNS", "44")
    shown = cli("show lstm --framework torch").out
    source = frameworks()["torch"].task_file("lstm").read_text("utf-8")
    assert set(re.findall(r"\w+", source)) <= set(re.findall(r"\w+", shown))
    body = shown.split("def main")[1].split("\n\n")[0].splitlines()[1:]
    assert max(map(len, body)) <= 44 and all(line.startswith("    ") for line in body)


def test_show_gives_the_whole_task_file_the_solver_and_tuned_code_only_when_asked(cli):
    for task, framework in itertools.product(tasks(), ("torch", "tensorflow", "jax")):
        shown = tribench.show(task, [framework]).rows
        source = frameworks()[framework].task_file(task).read_text("utf-8")
        lines = {line for (code,) in shown.values() for line in code.splitlines()}
        assert set(source.splitlines()) - {""} <= lines
    assert "def refined_qr" in cli("show least-squares").out
    tuned = cli("show mlp --framework jax --tuned").out
    assert "tribench_jax/tuned/loop.py" in tuned and "fori_loop" in tuned


def test_show_needs_no_framework():
    code = "import sys, tribench.cli; tribench.cli.main(['show', 'lstm']); "
    code += "sys.exit(' '.join(sys.modules))"
    ran = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "Training loop" in ran.stdout and "fori_loop" not in ran.stdout
    assert not {"torch", "tensorflow", "jax", "pandas", "matplotlib"} & set(ran.stderr.split())
