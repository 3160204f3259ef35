"""The statistics and the sampling, on simulated clocks. No test here depends on real speed."""

import numpy as np
import pytest

import tribench
from tribench.timing import machine
from tribench.timing.sampling import SAMPLE_SECONDS, warm_up
from tribench.timing.statistics import estimate, paired_ratio, single


def test_an_interval_is_students_on_logarithms():
    found = estimate([1.0, 2.0, 4.0])
    assert found.median == pytest.approx(2)
    assert found.high == pytest.approx(2 * 2 ** (4.302653 / 3**0.5))
    assert estimate([5.0]).low is None


def test_intervals_cover_the_truth_95_times_in_100():
    draws = np.exp(np.random.default_rng(0).normal(0, 0.04, (2000, 9)))
    for found in (
        [estimate(row[:3]) for row in draws],
        [single(row[0], row[1:].reshape(4, 2).tolist()) for row in draws],
    ):
        assert np.mean([each.low < 1 < each.high for each in found]) == pytest.approx(
            0.95, abs=0.015
        )


@pytest.mark.parametrize(
    ("slowdown", "rounds", "least", "most"), [(1.0, 3, 0, 0.05), (1.1, 6, 0.9, 1)]
)
def test_twins_tie_and_a_slowdown_is_found_through_drift(slowdown, rounds, least, most):
    rng, named = np.random.default_rng(0), []
    for _ in range(1000):
        a, b = np.exp(rng.normal(0, 0.3, rounds) + rng.normal(0, 0.03, (2, rounds)))
        ratio = paired_ratio(slowdown * b, a)
        named.append(ratio.is_clearly_above_one() or ratio.inverted().is_clearly_above_one())
    assert least <= np.mean(named) <= most


def test_a_sure_gap_under_3_percent_is_a_tie():
    ratio = paired_ratio([1.020, 1.021, 1.019], [1, 1, 1])
    assert ratio.low > 1 and not ratio.is_clearly_above_one()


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


def test_startup_measures_each_stage_cold(cli):
    ran = cli("run linear-layer --framework numpy --startup --repeats 2 --out r.json")
    assert "cold first call" in ran.out
    for each in tribench.load("r.json").cells[0].rounds:
        assert each.cold and each.import_seconds > 0 and each.peak_host_bytes > 10**7
