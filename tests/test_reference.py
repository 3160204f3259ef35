"""The reference judges everything else, so it is tested against methods that share nothing."""

from fractions import Fraction

import numpy as np
import pytest

from tribench.agreement.reference import NumpyReference
from tribench.options import Options
from tribench.planning.specs import specs
from tribench_numpy.exact_solver import auto
from tribench_numpy.optimizers import SGD, Adam


@pytest.mark.parametrize(
    ("task", "settings"),
    [
        ("linear-regression", "features=3"),
        ("linear-layer", "features=3 units=2"),
        ("mlp", "rows=30 hidden=4x2 activation=sigmoid"),
        ("mlp", "rows=30 hidden=4x2 activation=tanh"),
        ("mlp", "rows=30 hidden=7x6 activation=relu"),
        ("lstm", "hidden=3 window=4"),
        ("lstm", "hidden=2 layers=2 head=5"),
        ("lstm", "hidden=1 window=1"),
    ],
)
def test_gradients_match_central_differences(task, settings):
    (spec,) = specs(Options(set=tuple(settings.split()), dtype=("float64",)), [task])
    workload, rng = spec.build().workload, np.random.default_rng(1)
    reference = NumpyReference(workload)
    weights = {name: rng.normal(size=w.shape) for name, w in workload.weights.items()}
    x, y = workload.batch(0)

    def loss_at(name, index, shift):
        moved = {name: weights[name].copy()}
        moved[name][index] += shift
        return np.mean((reference.predict(weights | moved, x) - y) ** 2)

    _, gradients = reference.gradients(weights, x, y)
    assert gradients.keys() == weights.keys()
    for name, gradient in gradients.items():
        for index in np.ndindex(gradient.shape):
            slope = (loss_at(name, index, 1e-5) - loss_at(name, index, -1e-5)) / 2e-5
            assert gradient[index] == pytest.approx(slope, rel=1e-6, abs=1e-8)


@pytest.mark.parametrize("seed", range(5))
def test_the_exact_solver_matches_rational_elimination(seed):
    rng = np.random.default_rng(seed)
    x, y = rng.uniform(3, 9, (30, 1)) ** np.arange(9), rng.normal(size=(30, 1))
    both = np.vectorize(Fraction, otypes=[object])(np.hstack([x, y]))
    system = both[:, :-1].T @ both
    for i in range(9):
        system[i] = system[i] / system[i, i]
        for j in set(range(9)) - {i}:
            system[j] = system[j] - system[j, i] * system[i]
    np.testing.assert_allclose(auto(x, y)[:, 0], system[:, -1].astype(float), rtol=5e-16)


@pytest.mark.parametrize("make", [lambda: SGD(0.1, 0.9), lambda: Adam(0.1)])
def test_an_optimisers_error_bound_covers_any_gradients_within_it(make):
    rng, exact, disturbed = np.random.default_rng(0), make(), make()
    sizes = 10.0 ** rng.uniform(-10, 0, 5000)
    for _ in range(20):
        gradient = sizes * rng.normal(size=5000)
        other = gradient + 1e-6 * rng.choice([-1, 1], 5000)
        gap = abs(exact.update(gradient) - disturbed.update(other))
        assert np.all(gap <= exact.error_bound(1e-6) * (1 + 1e-6) + 1e-16)
