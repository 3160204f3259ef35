"""The statistics and the sampling, on simulated clocks. No test here depends on real speed."""

import copy
import itertools
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pytest

import tribench
from published import PUBLISHED
from tribench.harness import measuring
from tribench.harness.measuring import WorkloadRound
from tribench.interface import Process
from tribench.reports import quantities, wording
from tribench.results.summary import first_to_finish, summarise
from tribench.timing import machine, spells
from tribench.timing.sampling import MOST_FURTHER_SAMPLES, SAMPLE_SECONDS, SAMPLES, warm_up
from tribench.timing.statistics import Estimate, estimate
from tribench.workers.hosted import HostedTrainer
from tribench.workers.process import Worker
from tribench_numpy import linear_layer, runtime
from tribench_numpy.training import Trainer

SMALL_RUN = "run linear-layer --framework numpy --json"


@pytest.fixture
def clock(monkeypatch):
    """Real workers, whose samples take `seconds(round, environment, samples so far)` a step."""
    request, interleave, state = Worker.request, WorkloadRound.interleave, {}

    def counting(self):
        workers = [self.warm[cell].live.worker for cell in self.remaining()]
        state.update(round=self.number, workers=workers, taken=dict.fromkeys(workers, 0))
        return interleave(self)

    def install(seconds):
        def simulated(worker, asked):
            if asked.method != "sample":
                return request(worker, asked)
            if worker not in state.get("workers", ()):
                return 1e-3 * asked.arguments[0]
            state["taken"][worker] += 1
            where = state["round"], state["workers"].index(worker), state["taken"][worker]
            return 1e-3 * asked.arguments[0] * seconds(*where)

        monkeypatch.setattr(Worker, "request", simulated)
        monkeypatch.setattr(WorkloadRound, "interleave", counting)

    return install


def test_an_interval_is_students_on_logarithms():
    found = estimate([1.0, 2.0, 4.0])
    assert found.median == pytest.approx(2)
    assert found.high == pytest.approx(2 * 2 ** (4.302653 / 3**0.5))
    assert estimate([5.0]).low is None


def simulated_rounds(rng, rounds, cells=1):
    """Shared drift, 2% between processes, a spell in one round of six, and brief ones too."""
    drift, shape = rng.normal(0, 0.03, (1, rounds, 1)), (cells, rounds, SAMPLES)
    noise = rng.normal(0, 0.02, (cells, rounds, 1)) + rng.normal(0, 0.02, shape)
    is_slowed = (rng.random((1, rounds, 1)) < 1 / 6) | (rng.random(shape) < 1 / 5)
    return np.exp(drift + noise + is_slowed * rng.uniform(0.5, 1, shape)).tolist()


def test_intervals_cover_the_truth_95_times_in_100_in_spite_of_spells():
    rng = np.random.default_rng(0)
    found = [estimate(spells.medians(*simulated_rounds(rng, 4))) for _ in range(2000)]
    assert np.mean([each.low < 1 < each.high for each in found]) == pytest.approx(0.95, abs=0.02)
    assert np.mean([each.width < 0.15 for each in found]) > 0.75


@pytest.mark.parametrize(("slowdown", "least", "most"), [(1.0, 0, 0.05), (1.1, 0.8, 1)])
def test_twins_tie_and_a_slowdown_is_found_through_drift(slowdown, least, most):
    rng, named = np.random.default_rng(0), []
    for _ in range(1000):
        a, b = simulated_rounds(rng, 8, cells=2)
        ratio = spells.paired_ratio(b, a).scaled(slowdown)
        named.append(ratio.is_clearly_above_one() or ratio.inverted().is_clearly_above_one())
    assert least <= np.mean(named) <= most


def test_a_sure_gap_under_3_percent_is_a_tie():
    ratio = spells.paired_ratio([[1.020], [1.021], [1.019]], [[1]] * 3)
    assert ratio.low > 1 and not ratio.is_clearly_above_one()


@pytest.mark.parametrize(
    ("times", "kept"),
    [
        ([1, 1, 1, 2], [1, 1, 1]),
        ([1, 1, 1, 1.1], [1, 1, 1, 1.1]),
        ([1, 2, 1, 2.1], [1, 2, 1]),
        ([1, 1, 2], [1, 1, 2]),
    ],
)
def test_slow_processes_and_drift_are_not_taken_for_spells(times, kept):
    assert spells.medians([[time] for time in times]) == kept


def test_a_round_counts_though_most_of_its_samples_were_slowed():
    assert spells.medians([[1.9, 1.02, 1.4, 2.0, 1.0, 1.1, 1.04], [1.0] * 5]) == [1.02, 1.0]


def test_a_cost_that_comes_back_in_every_round_is_the_cells_own(cli, clock):
    clock(lambda round, _, taken: 11 if taken % 5 == 0 else 1)
    ran = cli("run linear-layer --framework numpy --repeats 2 --out r.json")
    assert 2.4e-3 < tribench.load("r.json").cells[0].step_seconds.median < 3.1e-3
    assert "uneven throughout in linear-layer small (numpy eager)" in ran.words


@pytest.mark.parametrize("slowest", [1.8, 3.1])
def test_a_machine_that_is_noisy_throughout_names_no_winner_between_twins(slowest):
    """Their means lie near a limit for uneven code, which only one of the two might pass."""
    rng, named = np.random.default_rng(0), []
    for _ in range(500):
        ratio = spells.paired_ratio(*rng.uniform(1, slowest, (2, 4, 27)).tolist())
        named.append(ratio.is_clearly_above_one() or ratio.inverted().is_clearly_above_one())
    assert np.mean(named) <= 0.05


@pytest.mark.parametrize("every", [7, 40, 300])
def test_a_sample_is_long_enough_to_hold_a_frequent_cost(every):
    numbers = itertools.count(1)
    size = warm_up(lambda n: sum(0.1 if next(numbers) % every == 0 else 1e-5 for _ in range(n)))
    assert size.steps >= 3 * every and size.steps * 0.1 / every < 3


@pytest.mark.parametrize("every", [3000, 6000, 9000])
@pytest.mark.parametrize("start", [0, 1200])
def test_a_cost_that_keeps_time_with_the_samples_counts_once(monkeypatch, every, start):
    """A lead-in and a sample are 3,000 steps, so the cost always falls in the same one of them."""
    numbers = itertools.count(start + 1)

    def clock(cell, steps):
        cell.compiled_in.append(False)
        return sum(1e-5 + 4e-5 * every * (next(numbers) % every == 0) for _ in range(steps))

    monkeypatch.setattr(HostedTrainer, "_clock", clock)
    workload = tribench.workload("linear-layer").workload
    make, process = partial(Trainer, workload=workload), Process("cpu", "float32", 1, False)
    cell = HostedTrainer(lambda: linear_layer, make, workload, runtime, process, "eager")
    rounds = [[cell.sample(2000, 1000, True) / 2000 for _ in range(6)] for _ in range(4)]
    assert spells.medians(rounds) == pytest.approx([5e-5] * 4)


@pytest.mark.parametrize(("slower", "firsts"), [(1.4, 2), (3, 1)])
def test_a_first_call_that_was_timed_once_decides_only_a_clear_finish(slower, firsts):
    cells = [cell for cell in tribench.load(PUBLISHED).cells if cell.name.startswith("least")]
    first, second = cells[0], copy.deepcopy(cells[0])
    second.rounds[0].first_call_seconds *= slower
    second.recipe_seconds = first.recipe_seconds.scaled(slower)
    assert first_to_finish([second, first]) == [first, second][:firsts]


@pytest.mark.parametrize(("slower", "firsts"), [(1.8, 2), (3, 1)])
def test_a_spell_in_the_only_round_names_no_first_finisher(slower, firsts):
    results = tribench.load(PUBLISHED)
    first = next(cell for cell in results.cells if cell.name.startswith("mlp"))
    del first.rounds[1:]
    results.cells = [first, second := copy.deepcopy(first)]
    second.rounds[0].samples = [slower * each for each in first.rounds[0].samples]
    summarise(results)
    assert len(first_to_finish(results.cells)) == firsts


def test_a_cell_that_fails_in_a_later_round_loses_its_times(cli, edited):
    flagged = "return loss * (2 if Path('r.json').exists() else 1),"
    path = edited("linear-layer", "numpy", "return loss,", flagged, "from pathlib import Path")
    assert cli("run --framework numpy --repeats 2 --out r.json --impl", path).status == 1
    shipped, mine = tribench.load("r.json").cells
    assert (len(shipped.rounds), mine.verdict, mine.rounds) == (2, "disagrees", [])


def test_a_wide_interval_is_a_range():
    assert quantities.timed(Estimate(1e-3, 0.95e-3, 1.05e-3)) == "1.00 ms ±5%"
    assert quantities.timed(Estimate(1e-3, 0.25e-3, 4e-3)) == "1.00 ms (0.250–4.00)"


def test_samples_in_a_spell_are_taken_again_and_all_are_kept(cli, clock, monkeypatch):
    monkeypatch.setattr(measuring, "monotonic", lambda: 0)  # so that its patience never runs out
    monkeypatch.setattr(measuring, "sleep", lambda seconds: None)
    clock(lambda round, _, taken: 2 if round == 1 and taken <= 7 else 1)
    (cell,) = cli(SMALL_RUN, "--out", "r.json").cells
    assert [len(each["samples"]) for each in cell["rounds"]] == [5, 10, 5, 5]
    assert cell["step_seconds"]["median"] == pytest.approx(1e-3)
    assert cell["step_seconds"]["high"] == pytest.approx(1.032e-3, rel=1e-3)  # for drift alone
    assert "7 of 25 samples" in wording.intervals(tribench.load("r.json"))


def test_only_a_slow_cell_is_sampled_again_and_not_for_ever(cli, clock):
    clock(lambda round, environment, _: 2 if round == environment == 1 else 1)
    ran = cli(SMALL_RUN, "--repeats", 2, *[f"--python=numpy={sys.executable}"] * 2)
    steady, slow = (len(cell["rounds"][1]["samples"]) for cell in ran.cells)
    assert steady == SAMPLES < slow <= SAMPLES + MOST_FURTHER_SAMPLES


def test_rounds_are_added_until_the_precision_is_reached(cli, clock):
    clock(lambda round, *_: 1.03 ** (-1) ** round)
    (cell,) = cli(SMALL_RUN, "--precision", "4").cells
    assert len(cell["rounds"]) == 7 and cell["step_seconds"]["high"] < 1.04e-3
    ran = cli("run linear-layer --framework numpy --precision 4 --time-limit 0.01")
    assert ran.status == 0 and "Not within ±4%: linear-layer small (numpy eager)" in ran.words


@pytest.mark.parametrize(
    ("factor", "change", "answer", "status"),
    [
        (lambda round: 1.4, "slower", "Yes.", 1),
        (lambda round: 1.0, "unchanged", "No.", 0),
        (lambda round: 1.09 ** (-1) ** round, "too noisy to tell", "Too noisy", 1),
    ],
)
def test_a_slower_second_environment_fails_the_run(cli, clock, factor, change, answer, status):
    clock(lambda round, environment, _: factor(round) if environment else 1)
    pythons = [f"--python=numpy={sys.executable}"] * 2
    ran = cli(SMALL_RUN, "--repeats", 3, "--out", "r.json", *pythons)
    assert [cell["change"] for cell in ran.cells] == [None, change] and ran.status == status
    cli("report r.json --out r.md")
    first_answer = Path("r.md").read_text("utf-8").splitlines()[2]
    assert first_answer.startswith(f"- **Is the second environment slower?** {answer}")


@pytest.mark.needs("jax")
@pytest.mark.new_processes
def test_the_time_to_a_trained_model_holds_the_compilers_start(cli):
    ran = cli("run linear-layer --framework jax --mode eager --mode compiled --quick --json")
    cells = ran.cells
    assert [bool(cell["rounds"][0]["compiler_start_seconds"]) for cell in cells] == [False, True]
    for cell in cells:
        (only,) = cell["rounds"]
        steps = (cell["recipe_steps"] - 1) * cell["step_seconds"]["median"]
        total = only["compiler_start_seconds"] + only["first_call_seconds"] + steps
        assert cell["recipe_seconds"] == {"median": pytest.approx(total), "low": None, "high": None}
    by_time = sorted(cells, key=lambda cell: cell["recipe_seconds"]["median"])
    assert [cell["recipe_rank"] for cell in by_time] == [1, 2]


@pytest.mark.needs("jax")
def test_both_dtypes_are_charged_the_same_start_of_the_compiler(edited):
    options = {"mode": "compiled", "dtype": ["float32", "float64"], "quick": True, "device": "cpu"}
    results = tribench.run(framework="jax", impl=edited("least-squares", "jax"), **options)
    starts = {(cell.label, cell.rounds[0].compiler_start_seconds) for cell in results.cells}
    assert results.ok and (len(results.cells), len(starts)) == (4, 2)


@pytest.mark.parametrize("step", [1e-7, 1e-4, 0.01])
def test_a_sample_is_sized_by_time_once_the_step_is_steady(step):
    slowness = iter([3, 2.5, 2, 1.5])
    steps = warm_up(lambda n: 5e-5 + n * step * next(slowness, 1)).steps
    assert steps * step == pytest.approx(SAMPLE_SECONDS, rel=0.3)


def test_other_work_brings_a_warning_and_no_refusal(monkeypatch):
    busy = iter(range(0, 1000, 50))
    monkeypatch.setattr(machine, "_busy_seconds", lambda: next(busy))
    results = tribench.run("linear-layer", framework="numpy", quick=True)
    assert results.ok and "busy" in results.warnings[0]


@pytest.mark.new_processes
def test_startup_measures_each_stage_cold(cli):
    ran = cli("run linear-layer --framework numpy --startup --repeats 2 --out r.json")
    assert "cold first call" in ran.out
    results = tribench.load("r.json")
    assert results.peak_flops[results.cells[0].hardware] > 0
    for each in results.cells[0].rounds:
        assert each.cold and each.import_seconds > 0 and each.peak_host_bytes > 10**7
