"""One test for each cell: it must agree, and then its samples go to pytest-benchmark."""

from itertools import cycle

import pytest

from tribench.reports.wording import heading
from tribench.timing.spells import counted


class ReplayClock:
    """The samples were taken in a worker; this clock shows them to pytest-benchmark."""

    now = 0.0

    @classmethod
    def read(cls):
        return cls.now

    @classmethod
    def set(cls, seconds=0.0):
        cls.now = seconds


@pytest.mark.benchmark(timer=ReplayClock.read)
def test_step(cell, results, benchmark):
    result = results[cell.name]
    if result.verdict == "skipped":
        pytest.skip(result.reason)
    if result.verdict != "agrees":
        pytest.fail(
            "\n".join(
                [f"{result.verdict}: {result.reason}", result.check.details, result.full_error]
            ),
            pytrace=False,
        )

    benchmark.group = heading(result)
    facts = ("framework", "implementation", "kernel", "mode", "device", "tf32", "threads", "error")
    benchmark.extra_info.update({fact: getattr(result, fact) for fact in facts})
    benchmark.extra_info["first_call_seconds"] = result.first_call_seconds.median
    benchmark.extra_info["checked"] = result.reach_in_words
    if result.accepted:
        benchmark.extra_info["accepted"] = result.accepted
        benchmark.name += " ‡"
    benchmark.params = {"cell": cell.name}  # the cell itself holds paths of this machine
    samples = [sample for each in counted(result.samples) for sample in each]
    replay = cycle(samples)
    benchmark.pedantic(
        lambda: ReplayClock.set(next(replay)), setup=ReplayClock.set, rounds=len(samples)
    )
