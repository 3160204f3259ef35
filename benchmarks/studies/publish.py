"""Makes the page and the tables in results/, and the figures in the README and docs/speed.md.

python benchmarks/studies/publish.py
"""

import re
from pathlib import Path

from tribench.reports import plots, style
from tribench.reports.answers import summary
from tribench.reports.formats import markdown_answers, markdown_table
from tribench.reports.publish import publish
from tribench.reports.quantities import times
from tribench.reports.table import signed
from tribench.results.storage import load
from tribench.results.summary import by_workload, grouped, step_ratio

ROOT = Path(__file__).parents[2]
RESULTS = ROOT / "results"
ORDER = ("small", "large", "examples", "sweep", "peers")


def readme_table() -> str:
    results = load(RESULTS / "cpu-small.json")
    table = markdown_table(signed(summary(results), results, results.cells))
    picture = "![Time to a trained model, and time per step](results/overview.svg)"
    return f"{markdown_answers(results)}\n\n{picture}\n\n{table}"


def gains_table() -> str:
    """How many times faster `fused` is than the other two modes, within one run."""
    rows = [
        "| workload | against | torch | tensorflow | jax |",
        "| --- | --- | ---: | ---: | ---: |",
    ]
    for name in ("small", "large"):
        for cells in by_workload(load(RESULTS / f"cpu-{name}.json").cells):
            gains: dict[str, list[str]] = {}
            for modes in grouped(cells, lambda cell: cell.label).values():
                *others, fused = modes
                for other in others if fused.mode == "fused" else ():
                    gains.setdefault(f"`{other.mode}`", []).append(times(step_ratio(other, fused)))
            rows += [f"| `{cells[0].workload}` | {w} | {' | '.join(g)} |" for w, g in gains.items()]
    return "\n".join(rows)


def put_table(page: Path, table: str) -> None:
    between = re.compile(r"(?<=<!-- table -->\n).*?(?=<!-- end -->)", re.DOTALL)
    page.write_text(between.sub(lambda _: table + "\n", page.read_text("utf-8")), "utf-8")


if __name__ == "__main__":
    files = [path for kind in ORDER for path in sorted(RESULTS.glob(f"?pu-{kind}*.json"))]
    for name in ("tables.md", "tables.tex", "cells.csv", "index.html"):
        publish(files, None, RESULTS / name, overwrite=True)
    small = load(RESULTS / "cpu-small.json")
    overview = plots.overview(by_workload(small.cells))
    assert overview
    (RESULTS / "overview.svg").write_bytes(style.rendered(style.signed(overview, small), "svg"))

    put_table(ROOT / "README.md", readme_table())
    put_table(ROOT / "docs" / "speed.md", gains_table())
