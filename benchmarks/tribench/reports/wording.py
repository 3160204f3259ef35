"""Numbers and facts in words, the same in every kind of report."""

from tribench.results.records import CellResult, Results
from tribench.timing.statistics import Estimate


def number(value: float) -> str:
    """Three digits, which is all that a time here can have."""
    return f"{value:,.0f}" if value >= 99.95 else f"{value:#.3g}"


def seconds(value: float) -> str:
    for unit, size in (("s", 1.0), ("ms", 1e-3), ("µs", 1e-6)):
        if value >= 0.9995 * size:
            return f"{number(value / size)} {unit}"
    return f"{number(value * 1e9)} ns"


def timed(time: Estimate) -> str:
    """With the wider side of its interval."""
    if time.high is None:
        return seconds(time.median)
    factor = time.high / time.median
    return f"{seconds(time.median)} " + (f"±{factor - 1:.0%}" if factor < 2 else f"×/{factor:.0f}")


def times(ratio: Estimate) -> str:
    if ratio.low is None or ratio.high is None:
        return f"{number(ratio.median)}×"
    return f"{number(ratio.median)}× ({number(ratio.low)}–{number(ratio.high)})"


def error(value: float | None) -> str:
    return "–" if value is None else f"{value:.0e}" if value else "0"


def heading(cell: CellResult) -> str:
    return f"{cell.workload}, {cell.device}, {cell.dtype}" + (" with TF32" if cell.tf32 else "")


def setup(results: Results) -> list[str]:
    """A line for each machine: hardware, threads and versions."""
    lines = []
    for key, machine in results.environment.machines.items():
        cells = [cell for cell in results.cells if cell.machine == key]
        software = results.environment.software
        used = {
            cell.software: software[cell.software] for cell in cells if cell.software in software
        }
        gpus = {each.gpu: None for each in used.values() if each.gpu}
        threads = {f"{cell.threads} thread{'s' * (cell.threads > 1)}": None for cell in cells}
        versions = {}
        for name, each in used.items():
            environment = name.split()[0]
            for package, version in each.versions.items():
                own = environment.partition("#")[0]
                if package == own or package not in ("numpy", "python"):
                    versions[f"{environment if package == own else package} {version}"] = None
        lines.append(", ".join([machine.cpu, *gpus, *threads, *versions]))
    return lines
