import numpy as np
import pytest

from tribench.errors import InputError
from tribench.options import Options
from tribench.planning.cells import plan
from tribench.planning.specs import specs
from tribench.tasks import tasks
from tribench_datasets import DATASETS, Table


def problem(task, *settings):
    return specs(Options(set=settings), [task])[0].build()


def test_the_default_plan_has_42_cpu_cells():
    assert len({cell.name for cell in plan(Options(device=("cpu",)))}) == 42


def test_shipped_data_is_as_published():
    assert DATASETS["airline"].load().y.sum() == 40363
    phones = DATASETS["phone-demand"].load(rows=10_000)
    assert [*phones.x[0], *phones.y[0]] == [76440, 63, 2, 94182]
    assert [*phones.x[-1], *phones.y[-1]] == [18894, 19, 4, 23056]


@pytest.mark.parametrize("task", tasks())
def test_the_size_known_beforehand_is_the_size_built(task):
    (spec,) = specs(Options(), [task])
    workload = spec.build().workload
    assert (spec.cost.rows, spec.steps) == (len(workload.x), workload.steps)
    assert spec.batch_rows == workload.batch_size


def test_batches_are_a_stream_of_whole_shuffles():
    batches = problem("lstm").workload.batches
    assert batches.shape == (11_625, 8)
    epochs = batches.reshape(1000, 93)
    assert (np.sort(epochs) == np.arange(93)).all()
    assert (epochs[0] != epochs[1]).any()


def test_a_last_batch_is_filled_from_the_next_shuffle():
    batches = problem("linear-regression", "rows=10", "batch_size=4", "epochs=1").workload.batches
    assert batches.shape == (3, 4)
    assert set(batches.ravel()) == set(range(10))


def test_the_test_months_do_not_reach_the_training_data():
    spec = specs(Options(), ["lstm"])[0]
    table = spec.dataset.load()
    before = spec.task.build(table, spec.settings, "float64").workload
    table.y[96:] *= 5
    after = spec.task.build(table, spec.settings, "float64").workload
    assert np.array_equal(before.x, after.x) and np.array_equal(before.y, after.y)


def test_dependent_columns_are_named():
    x = np.random.default_rng(0).normal(size=(20, 4))
    x[:, 3] = 1e6 * (x[:, 0] - 2 * x[:, 1])
    (spec,) = specs(Options(set=("degree=1",)), ["least-squares"])
    with pytest.raises(InputError, match=r"dependent, to within rounding: a, b, d\."):
        spec.task.build(Table(x, x[:, :1], tuple("abcd"), "y"), spec.settings, "float32")


def test_a_sweep_applies_only_to_tasks_with_the_setting():
    found = specs(Options(set=("window=2,5", "seed=1")), ["mlp", "lstm"])
    assert [spec.name for spec in found] == [
        "mlp small seed=1",
        "lstm small window=2 seed=1",
        "lstm small window=5 seed=1",
    ]
