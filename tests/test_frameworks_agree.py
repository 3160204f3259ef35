"""What every shipped implementation must pass, in real worker processes."""

import numpy as np
import pytest

import tribench
from studies.false_alarms import check_random
from studies.nist_digits import NIST


def failures(results):
    return [(cell.name, cell.reason) for cell in results.cells if cell.verdict != "agrees"]


def test_every_small_cell_follows_the_reference_in_float32(framework):
    results = tribench.check(framework=framework, dtype="float32", device="cpu")
    assert len(results.cells) == 14 and not failures(results)
    assert {cell.check.method for cell in results.cells} == {"solution", "trajectory"}
    assert max(cell.error for cell in results.cells) <= 1e-4

    kernels = {(cell.task, cell.mode): cell.kernel.split(", ")[0] for cell in results.cells}
    assert (kernels.pop(("mlp", "fused")), kernels.pop(("lstm", "fused"))) == (
        "features first",
        "unrolled LSTM",
    )
    assert {kernel for (_, mode), kernel in kernels.items() if mode != "fused"} == {"stock"}
    breaks = [cell.graph_breaks for cell in results.cells if cell.mode == "compiled"]
    assert min(breaks) > 0 if framework == "torch" else breaks == [0] * 5


def test_float64_is_really_float64(framework):
    results = tribench.check(framework=framework, dtype="float64", mode="eager")
    assert not failures(results)
    assert max(cell.error for cell in results.cells) <= 1e-10


def test_the_kernel_for_long_windows_with_two_layers(framework):
    settings = {"window": 6, "layers": 2, "hidden": 5, "head": 3}
    results = tribench.check(
        "lstm", framework=framework, mode="fused", dtype="float64", set=settings
    )
    assert not failures(results) and results.cells[0].error <= 1e-10
    assert results.cells[0].kernel.startswith(("scanned LSTM", "PyTorch's LSTM"))


@pytest.mark.needs("tensorflow")
def test_the_graph_without_xla_that_tensorflow_makes_for_cudnn(edited):
    path = edited("lstm", "tensorflow", "use_xla = not", "use_xla = False and not")
    options = {"framework": "numpy", "mode": "compiled", "dtype": "float32", "device": "cpu"}
    assert tribench.check(impl=path, set=["window=6", "epochs=1"], **options).ok


@pytest.mark.needs("torch")
@pytest.mark.parametrize(
    ("task", "settings", "kernel"),
    [
        ("lstm", "window=6", "PyTorch's LSTM as one operation, tuned products, one thread"),
        ("linear-layer", "rows=256 features=128 units=128", "tuned products"),  # 2**22 in a product
        ("lstm", "window=1", "unrolled LSTM, tuned products, one thread"),
    ],
)
def test_pytorchs_kernels_at_their_edges_in_float32(task, settings, kernel):
    options = {"framework": "torch", "mode": "fused", "dtype": "float32", "device": "cpu"}
    (cell,) = tribench.check(task, set=settings.split(), **options).cells
    assert (cell.verdict, cell.kernel) == ("agrees", kernel)


def test_auto_reaches_nists_certified_digits(framework):
    results = tribench.check(
        "least-squares", framework=framework, dataset=NIST, mode="eager", dtype="float64"
    )
    digits = [cell.check.certified_digits for cell in results.cells]
    assert not failures(results) and min(digits) >= 7 and np.mean(digits) >= 13


def test_a_compiler_does_not_regroup_the_exact_sums(framework):
    options = {"dataset": "nist-wampler5", "mode": "compiled", "dtype": "float64"}
    (cell,) = tribench.check("least-squares", framework=framework, device="cpu", **options).cells
    assert cell.check.certified_digits >= 13


def test_auto_solves_a_tall_float32_problem_that_the_textbook_formula_cannot(framework):
    settings = {"rows": 100_000, "degree": 7, "method": ["auto", "normal"]}
    options = {"dataset": "waves", "set": settings, "mode": "eager", "dtype": "float32"}
    auto, normal = tribench.check(
        "least-squares", framework=framework, device="cpu", **options
    ).cells
    assert auto.verdict == "agrees" and auto.error < 1e-6
    assert normal.verdict in ("disagrees", "error")


@pytest.mark.needs("torch")
def test_compiled_sgd_keeps_its_learning_rate_beside_a_matrix_product():
    settings = {"rows": 300, "features": 20, "batch_size": 50}
    results = tribench.check(
        "linear-regression",
        framework="torch",
        mode=["compiled", "fused"],
        dtype="float32",
        set=settings,
    )
    assert not failures(results)


@pytest.mark.needs("torch")
def test_random_workloads_raise_no_false_alarm():
    results = check_random(range(1000, 1040), ["torch"], ["eager"])
    assert len(results.cells) == 40
    assert {cell.verdict for cell in results.cells} <= {"agrees", "inconclusive"}
    assert len(failures(results)) <= 2


@pytest.mark.needs("torch", "tensorflow", "jax")
@pytest.mark.parametrize(
    ("task", "name", "mode"), [("lstm", "jax", "fused"), ("linear-layer", "torch", "eager")]
)
def test_the_peers_train_the_same_model(task, name, mode):
    results = tribench.run(task, peers=True, quick=True, framework=name, mode=mode, device="cpu")
    ours, keras = results.cells
    assert not failures(results) and keras.check.method == "final weights"
    assert ours.speedups.keys() == {f"Keras on {name}"}
