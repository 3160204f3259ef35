"""What a results file shows, in a few sentences."""

from collections import Counter

from tribench.reports import wording
from tribench.results.records import PEER, CellResult, Results
from tribench.results.summary import (
    best_modes,
    by_recipe_time,
    by_workload,
    flops,
    grouped,
    ranking,
    step_ratio,
)


def findings(results: Results) -> list[str]:
    sentences = [
        _agreement(results.cells),
        _finishers(results),
        _winners(results),
        _modes(results),
        _overhead(results),
    ]
    unfinished = None if results.complete else "The run is unfinished."
    sentences += wording.accepted(results.cells)
    return [sentence for sentence in (*sentences, unfinished) if sentence]


def _agreement(cells: list[CellResult]) -> str:
    verdicts = Counter(cell.verdict for cell in cells)
    agreeing = verdicts.pop("agrees", 0)
    if not verdicts:
        return f"All {agreeing} cells agree with {wording.reference(cells)}."
    others = ", ".join(f"{verdict}: {count}" for verdict, count in verdicts.items())
    return f"{agreeing} of {len(cells)} cells agree with {wording.reference(cells)} ({others})."


def _finishers(results: Results) -> str | None:
    firsts = (each[0] for each in map(by_recipe_time, by_workload(results.cells)) if each[1:])
    wins = grouped(firsts, lambda cell: f"{cell.label} {cell.mode}")
    clauses = [f"{who} on {_some(list(map(_name, cells)))}" for who, cells in wins.items()]
    return (
        f"First to a trained model, compiling included: {'; '.join(clauses)}." if clauses else None
    )


def _winners(results: Results) -> str | None:
    wins: dict[str, list[str]] = {}
    for cells in by_workload(results.cells):
        if len(rivals := best_modes(cells)) > 1:
            best, _, standing = ranking(rivals)[0]
            if standing is None:
                return "With one round of processes, no winner can be named."
            wins.setdefault(best.label if standing == "fastest" else "", []).append(_name(best))
    ties = wins.pop("", [])
    clauses = [f"{label} is fastest on {_some(names)}" for label, names in wins.items()]
    clauses += [f"there is no clear winner on {_some(ties)}"] if ties else []
    return f"Step by step, with each in its best mode, {'; '.join(clauses)}." if clauses else None


def _modes(results: Results) -> str | None:
    gains = [
        (step_ratio(taught, best).median, best)
        for cells in by_workload(results.cells)
        for best in best_modes(cells)
        for taught in cells
        if taught.taught and taught.rounds and taught.label == best.label and taught is not best
    ]
    if not gains:
        return None
    gain, cell = max(gains, key=lambda pair: pair[0])
    sentence = (
        f"The largest gain over the mode that a framework teaches is {wording.number(gain)}×, "
        f"by {cell.label} {cell.mode} on {_name(cell)}"
    )
    if steps := cell.break_even_steps:
        sentence += f"; against eager, compiling that pays after {steps:,} step{'s' * (steps > 1)}"
    return sentence + "."


def _overhead(results: Results) -> str | None:
    shares = {
        _name(cells[0]): max(map(flops, cells)) / results.peak_flops[cells[0].hardware]
        for cells in by_workload(_timed(results))
        if cells[0].hardware in results.peak_flops and cells[0].step_flops
    }
    if not shares:
        return None
    top = max(shares, key=shares.__getitem__)
    sentence = (
        f"At most {shares[top]:.0%} of the machine's matrix-product peak is reached, on {top}"
    )
    if low := sum(share < wording.ARITHMETIC for share in shares.values()):
        sentence += f"; {low} of {len(shares)} workloads measure overhead or memory, not arithmetic"
    return sentence + "."


def _timed(results: Results) -> list[CellResult]:
    return [cell for cell in results.cells if cell.rounds and cell.implementation != PEER]


def _name(cell: CellResult) -> str:
    return cell.workload + f" (GPU{', TF32' * cell.tf32})" * (cell.device == "gpu")


def _some(names: list[str]) -> str:
    if len(names) > 3:
        return f"{len(names)} workloads"
    return " and ".join(filter(None, (", ".join(names[:-1]), names[-1])))
