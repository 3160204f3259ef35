"""`fuse` on models that are not tribench's own."""

import itertools
import random
import re
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest

from tribench_shared.tuned import trial

X = np.random.default_rng(0).normal(size=(600, 4)).astype("float32")
Y = np.sin(X).sum(axis=1, keepdims=True)
BATCHES = np.random.default_rng(0).integers(0, 600, (5, 300))

pytestmark = pytest.mark.xdist_group("fuse")  # so that only one process imports the frameworks


@pytest.fixture
def own(framework):
    return import_module(f"own_models.in_{framework}")


def same(these, those):
    return all(np.array_equal(a, b) for a, b in zip(these, those, strict=True))


@pytest.mark.parametrize(("kind", "tuned"), [("narrow", "features first"), ("unusual LSTM", None)])
def test_it_trains_the_callers_model_as_plain_steps_would(own, kind, tuned):
    plain, optimizer = own.build(kind)
    expected = [float(own.step(plain, optimizer, X[r], Y[r])) for r in [*BATCHES, *BATCHES[:3]]]

    model, optimizer = own.build(kind)
    layers = own.layers(model)
    loop = own.fuse(model, optimizer, own.step, X, Y, BATCHES)
    losses = [*loop(3), *loop(0), *loop(4)]
    losses.append(float(own.step(model, optimizer, X[BATCHES[2]], Y[BATCHES[2]])))
    assert losses == pytest.approx(expected, rel=1e-5)
    for got, wanted in zip(own.weights(model), own.weights(plain), strict=True):
        np.testing.assert_allclose(got, wanted, atol=1e-5)
    assert own.layers(model) == layers
    assert tuned in loop.kernel if tuned else "LSTM" not in loop.kernel


def test_dropout_running_statistics_and_a_change_between_calls(own):
    model, optimizer = own.build("stateful")
    loop = own.fuse(model, optimizer, own.step, X, Y)
    losses = loop(60)
    assert losses[-1] < losses[0] / 2

    own.stop_learning(optimizer)
    before, losses = own.weights(model), loop(5)
    assert len(set(losses)) == 5  # each step draws a new mask
    assert same(own.weights(model)[:2], before[:2]) and not same(own.weights(model), before)


def test_where_the_loop_loses_its_trial_the_step_is_called_singly(own, framework, monkeypatch):
    if framework == "torch":
        pytest.skip("it has no loop but Python's")
    monkeypatch.setattr(trial, "seconds_each", lambda work, count: 1.0)
    monkeypatch.setattr(trial, "fastest", lambda ways: 1)
    plain, optimizer = own.build("narrow")
    expected = [float(own.step(plain, optimizer, X[rows], Y[rows])) for rows in BATCHES]
    loop = own.fuse(*own.build("narrow"), own.step, X, Y, BATCHES)
    assert [*loop(2), *loop(3)] == pytest.approx(expected, rel=1e-5)
    assert loop.kernel == "one call for each step"


@pytest.mark.parametrize(("second", "chosen"), [(0.95, 0), (0.8, 1), (2, 0)])
def test_a_trial_keeps_the_first_way_unless_another_is_clearly_faster(monkeypatch, second, chosen):
    monkeypatch.setattr(trial, "seconds_each", lambda work, count: 1e-3 * work(count))
    assert trial.fastest([lambda count: 1, lambda count: second]) == chosen


@pytest.mark.needs("torch")
@pytest.mark.parametrize("rows", [1030, 2048])
def test_a_tall_product_is_summed_in_blocks_with_no_row_lost(rows):
    import torch

    from tribench_torch.tuned.products import product

    x, residuals = torch.randn(rows, 20).double(), torch.randn(rows, 1).double()
    for a, b in ((x.T, residuals), (residuals.T, x)):
        torch.testing.assert_close(product(a, b), a @ b)


class Counter:
    steps = 0


def test_python_state_is_refused_by_name_and_nothing_is_lost(own):
    counter, history, numbers = Counter(), [], itertools.count()

    def counting(*arguments):
        counter.steps += 1
        return own.step(*arguments)

    def recording(*arguments):
        history.append(own.step(*arguments))
        return history[-1]

    steps = {
        "changes counter.steps": counting,
        r"changes history\[": recording,
        "numbers, an iterator": lambda *arguments: own.step(*arguments) + 0 * next(numbers),
        "two plain runs|differ in": lambda m, o, x, y: own.step(m, o, x, y + random.random()),
        "return its loss|reads a tensor's value": lambda *arguments: float(own.step(*arguments)),
    }
    model, optimizer = own.build("narrow")
    before = own.weights(model)
    for reason, step in steps.items():
        with pytest.raises(own.Refused, match=reason):
            own.fuse(model, optimizer, step, X, Y)(5)
        assert same(own.weights(model), before) and (counter.steps, history) == (0, [])

    fresh = own.build("narrow")
    for each in (fresh, (model, optimizer)):  # the optimiser is as new, too
        own.step(*each, X, Y)
    assert same(own.weights(model), own.weights(fresh[0]))


@pytest.mark.needs("torch")
def test_a_scheduler_is_refused_long_before_it_acts():
    import torch

    own = import_module("own_models.in_torch")
    model, optimizer = own.build("narrow")
    scheduler = torch.optim.lr_scheduler.StepLR(optimizer, step_size=1000)

    def step(*arguments):
        loss = own.step(*arguments)
        scheduler.step()
        return loss

    with pytest.raises(own.Refused, match=r"changes scheduler\."):
        own.fuse(model, optimizer, step, X, Y)(5)
    assert scheduler.last_epoch == 0


@pytest.mark.needs("torch")
def test_a_gradient_or_a_hook_that_is_added_between_calls_is_not_lost():
    import torch

    own = import_module("own_models.in_torch")

    def step(model, optimizer, x, y):
        loss = torch.nn.functional.mse_loss(model(torch.as_tensor(x)), torch.as_tensor(y))
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        return loss.detach()

    (plain, optimizer), fused = own.build("narrow"), own.build("narrow")
    loop = own.fuse(*fused, step, X, Y)
    for _ in range(2):
        expected = [float(step(plain, optimizer, X, Y)) for _ in range(3)]
        assert list(loop(3)) == pytest.approx(expected, rel=1e-5)
        for model in (plain, fused[0]):
            model(torch.as_tensor(X)).sum().backward()
    fused[0][0].weight.register_hook(lambda gradient: 0 * gradient)
    with pytest.raises(own.Refused, match="differ in"):
        loop(3)


UNUSED = np.random.default_rng(0)


@pytest.mark.needs("jax")
def test_an_edit_of_a_large_array_counts_and_a_namesake_of_an_attribute_does_not():
    own, scales = import_module("own_models.in_jax"), np.ones((600, 100), "float32")
    Counter.UNUSED = 0

    def step(model, optimizer, x, y):
        return own.step(model, optimizer, x, y) * scales[300, 50] + Counter.UNUSED

    loop = own.fuse(*own.build("narrow"), step, X, Y)
    assert loop(2).all()
    scales[300, 50] = 0
    assert not loop(2).any()


@pytest.mark.needs("jax")
def test_a_wrong_kernel_is_refused(monkeypatch):
    own = import_module("own_models.in_jax")
    transposes = import_module("tribench_jax.tuned.transposes")
    monkeypatch.setattr(
        transposes.Transposed,
        "__init__",
        lambda self, matrix: setattr(self, "original", matrix[::-1]),
    )
    with pytest.raises(own.Refused, match="compiled loop and the plain step differ"):
        own.fuse(*own.build("narrow"), own.step, X, Y)(5)


@pytest.mark.parametrize("batches", [[[0, 600]], [[-1]], [0, 1], [[0.5]]])
def test_rows_that_do_not_exist_are_refused(own, batches):
    with pytest.raises(ValueError, match="row numbers"):
        own.fuse(None, None, own.step, X, Y, batches)


@pytest.mark.needs("torch")
def test_the_example_in_the_docs():
    page = (Path(__file__).parents[1] / "docs" / "fuse.md").read_text("utf-8")
    (code,) = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    ran = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    first, last, kernel = ran.stdout.split(maxsplit=2)
    assert float(last) < float(first) / 20 and "features first" in kernel
