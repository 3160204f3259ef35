"""Times the loading of a large CSV file beside pandas.read_csv.

python benchmarks/studies/loading.py [ROWS]
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import numpy as np
import pandas as pd

from tribench_datasets.own import Hints, OwnData

if __name__ == "__main__":
    rows = int(sys.argv[1]) if sys.argv[1:] else 1_000_000
    rng = np.random.default_rng(0)
    block = pd.DataFrame(rng.normal(size=(50_000, 19)).round(4)).add_prefix("c")
    text = block.assign(kind=rng.choice(["a", "b", "c"], len(block))).to_csv(index=False)
    header, _, body = text.partition("\n")
    with TemporaryDirectory() as folder:
        path = Path(folder, "large.csv")
        path.write_text(f"{header}\n{body * (rows // len(block))}")
        for _ in range(7):
            start = perf_counter()
            pd.read_csv(path)
            middle = perf_counter()
            OwnData(path, Hints(target="c0")).table()
            theirs, ours = middle - start, perf_counter() - middle
            print(f"pandas {theirs:.2f} s, tribench {ours:.2f} s: {ours / theirs:.2f} times")
