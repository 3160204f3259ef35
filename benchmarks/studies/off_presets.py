"""Times eager against fused on shapes that nothing was tuned for, as a Markdown table.

python benchmarks/studies/off_presets.py
"""

from tribench.harness.execute import execute
from tribench.options import Options
from tribench.planning.cells import plan
from tribench.reports.quantities import number, seconds
from tribench.results.summary import grouped, step_ratio

SHAPES = [
    ("linear-regression", "rows=1000 features=37"),
    ("linear-regression", "batch_size=1"),
    ("linear-layer", "rows=1000 features=7 units=33"),
    ("mlp", "hidden=37x13x101 activation=tanh learning_rate=0.01"),
    ("mlp", "rows=100000"),
    ("mlp", "batch_size=1 epochs=2 optimizer=adam"),
    ("lstm", "layers=2 hidden=37"),
    ("lstm", "batch_size=1"),
    ("lstm", "window=30"),
    ("lstm", "window=90"),
    ("lstm", "epochs=100000"),
]

if __name__ == "__main__":
    cells = []
    for task, settings in SHAPES:
        cells += plan(Options(tasks=(task,), set=tuple(settings.split()), mode=("eager", "fused")))
    results = execute(Options(quick=True), cells).results
    labels = dict.fromkeys(cell.label for cell in results.cells)
    print("| workload |", *(f"{label} |" for label in labels))
    print("| --- |" + " ---: |" * len(labels))
    for workload, own in grouped(results.cells, lambda cell: cell.workload).items():
        entries = []
        for eager, fused in grouped(own, lambda cell: cell.label).values():
            if eager.rounds and fused.first_call_seconds:
                gain = number(step_ratio(eager, fused).median)
                entries.append(f"{gain}×, {seconds(fused.first_call_seconds.median)} |")
            else:
                entries.append(f"{eager.reason or fused.reason} |")
        print(f"| `{workload}` |", *entries)
