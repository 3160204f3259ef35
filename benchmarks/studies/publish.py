"""Makes every table and plot in results/, and the README's table, from the results files there.

python benchmarks/studies/publish.py
"""

import re
import shutil
from pathlib import Path

from tribench.reports.formats import markdown_table
from tribench.reports.publish import publish
from tribench.reports.tables import headlines
from tribench.results.storage import load

ROOT = Path(__file__).parents[2]
RESULTS = ROOT / "results"
ORDER = ("small", "large", "sweep", "peers-small", "peers-large")


def readme_table() -> str:
    return markdown_table(headlines(load(RESULTS / "cpu-small.json"))[0])


if __name__ == "__main__":
    files = [path for kind in ORDER for path in sorted(RESULTS.glob(f"?pu-{kind}*.json"))]
    for name in ("tables.md", "tables.tex", "cells.csv", "index.html"):
        publish(files, None, RESULTS / name, overwrite=True)
    shutil.rmtree(RESULTS / "plots", ignore_errors=True)
    publish([path for path in files if "peers" not in path.name], "svg", RESULTS / "plots", False)

    readme = ROOT / "README.md"
    between = re.compile(r"(?<=<!-- table -->\n).*?(?=<!-- end -->)", re.DOTALL)
    readme.write_text(
        between.sub(lambda _: readme_table() + "\n", readme.read_text("utf-8")), "utf-8"
    )
