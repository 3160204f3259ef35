"""A worker's trouble costs its own cell, and no process outlives the harness."""

import os
import signal
import subprocess
import sys
import tempfile
import time
import tomllib
import venv
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

import tribench
from tribench.frameworks import frameworks
from tribench.harness import user_checks
from tribench.planning import cells, gpu

posix = pytest.mark.skipif(sys.platform == "win32", reason="uses POSIX signals")
TROUBLE = """
import os, signal, time
_gradients, _calls = gradients, 0

def gradients(weights, x, y, settings):
    global _calls
    _calls += 1
    if settings["seed"] == 1 and x.dtype == "float32" and _calls > {after}:
        {trouble}
    return _gradients(weights, x, y, settings)
"""


@posix
@pytest.mark.parametrize(
    ("trouble", "after", "cause"),
    [
        ("os.kill(os.getpid(), signal.SIGSEGV)", 0, "SIGSEGV"),
        ("os.kill(os.getpid(), signal.SIGKILL)", 500, "out of memory"),
        ("bytearray(2**60)", 0, "out of memory"),
        ("os._exit(3)", 0, "status 3"),
        ("time.sleep(100)", 0, "hung"),
    ],
)
@pytest.mark.new_processes
def test_trouble_costs_one_cell(edited, trouble, after, cause):
    path = edited("linear-layer", "numpy", added=TROUBLE.format(trouble=trouble, after=after))
    options = {"set": {"seed": [1, 2]}, "quick": True, "worker_timeout": 4}
    results = tribench.run(framework="numpy", impl=path, **options)
    assert [cell.verdict for cell in results.cells] == ["agrees", "error", "agrees", "agrees"]
    assert cause in results.cells[1].reason and results.cells[1].step_seconds is None
    assert not psutil.Process().children(recursive=True)


@posix
@pytest.mark.needs("jax")
@pytest.mark.new_processes
def test_cells_that_shared_a_crashed_worker_start_again(edited, monkeypatch):
    monkeypatch.setattr(user_checks, "TIMED_STEPS", 0)  # following that far takes JAX ten seconds
    crash = """
import os, jax

def train_step(model, optimizer, x, y, step=train_step):
    if isinstance(x, jax.core.Tracer):
        os.abort()
    return step(model, optimizer, x, y)
"""
    path = edited("linear-layer", "jax", added=crash)
    options = {"mode": ["eager", "compiled"], "quick": True, "device": "cpu"}
    eager, compiled, _ = tribench.run(framework="numpy", impl=path, **options).cells
    assert "SIGABRT" in compiled.reason and len(eager.rounds[0].samples) >= 3


@posix
@pytest.mark.parametrize("stop", ["SIGINT", "SIGTERM", "SIGKILL"])
def test_no_process_is_left_behind(edited, stop):
    hang = """
import ctypes, pathlib, subprocess, sys
subprocess.Popen([sys.executable, "-c", "import time; time.sleep(100)"])
pathlib.Path("started").touch()
(ctypes.PyDLL if sys.platform == "linux" else ctypes.CDLL)(None).sleep(100)  # holding the GIL
"""
    path = edited("linear-layer", "numpy", added=hang)
    command = [sys.executable, "-m", "tribench", "check", "--framework", "numpy", "--impl", path]
    harness = psutil.Popen(
        command,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    while not Path("started").exists():
        assert harness.poll() is None
        time.sleep(0.05)
    family = harness.children(recursive=True)
    harness.send_signal(getattr(signal, stop))
    assert "Traceback" not in harness.communicate()[1]
    _, left = psutil.wait_procs(family, timeout=3)
    assert len(family) == 2 and not [p for p in left if p.status() != psutil.STATUS_ZOMBIE]


@pytest.mark.new_processes
def test_chatter_goes_to_the_log(edited, capfd):
    noisy = edited("linear-layer", "numpy", added="import os; os.write(1, b'hello'); print('you')")
    assert tribench.check(framework="numpy", impl=noisy, out="r.json", progress=False).ok
    assert capfd.readouterr() == ("", "")
    assert "helloyou" in Path("r.json.log").read_text()


def test_a_temporary_log_is_kept_only_when_it_is_needed(edited, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    assert tribench.check("linear-layer", framework="numpy").ok
    assert not list(tmp_path.glob("*.log"))
    broken = edited("linear-layer", "numpy", added="print('last words'); 1 / 0")
    assert not tribench.check(framework="numpy", impl=broken).ok
    (log,) = tmp_path.glob("*.log")
    assert "last words" in log.read_text()


@pytest.fixture(scope="module")
def numpy_only(tmp_path_factory):
    """An environment with neither tribench nor any framework."""
    folder = tmp_path_factory.mktemp("environment")
    venv.create(folder, symlinks=True)
    packages = next(folder.rglob("site-packages"))
    for path in Path(psutil.__file__).parents[1].glob("numpy*"):
        (packages / path.name).symlink_to(path)
    return folder


@posix
def test_a_missing_framework_is_skipped_with_its_install_command(cli, numpy_only):
    command = f"check linear-layer --framework jax --python jax={numpy_only} --json"
    ran = cli(command, "--framework", "numpy")
    assert ran.status == 0 and ran.cells[0]["verdict"] == "skipped"
    assert "pip install jax flax optax" in ran.cells[0]["reason"]
    assert cli(command).status == 1  # nothing ran


@posix
def test_an_environment_with_an_old_python_is_refused(cli, tmp_path):
    """A .pth file makes a new environment report an old version."""
    venv.create(tmp_path / "old", symlinks=True)
    packages = next(tmp_path.rglob("site-packages"))
    (packages / "old.pth").write_text("import sys; sys.version_info = (3, 11, 7)", "utf-8")
    ran = cli("run --python jax=old")
    assert ran.status == 2 and "old must be Python 3.12 or later" in ran.err


@posix
@pytest.mark.new_processes
def test_two_environments_of_one_framework_take_turns(numpy_only):
    pythons = [f"numpy={numpy_only}", f"numpy={sys.executable}"]
    results = tribench.run("linear-layer", framework="numpy", python=pythons, quick=True)
    assert results.ok and [cell.label for cell in results.cells] == ["numpy#1", "numpy#2"]
    assert any(cell.ratio_to_fastest for cell in results.cells)


@pytest.mark.needs("torch")
@pytest.mark.new_processes
def test_without_a_compiler_only_the_compiled_cells_are_skipped(monkeypatch):
    monkeypatch.setenv("CXX", "no-such-compiler")
    results = tribench.check("linear-layer", framework="torch", dtype="float32", device="cpu")
    assert [cell.verdict for cell in results.cells] == ["agrees", "skipped", "skipped"]
    assert "C++ compiler" in results.cells[1].reason
    assert tribench.train("linear-layer", framework="torch", device="cpu").cells[0].mode == "eager"


@pytest.mark.parametrize(
    ("name", "variable"),
    [
        pytest.param("torch", "TORCHDYNAMO_DISABLE", marks=pytest.mark.needs("torch")),
        pytest.param("jax", "JAX_DISABLE_JIT", marks=pytest.mark.needs("jax")),
    ],
)
@pytest.mark.new_processes
def test_a_silent_fall_back_to_eager_is_an_error(monkeypatch, name, variable):
    monkeypatch.setenv(variable, "1")
    results = tribench.check("linear-layer", framework=name, mode="compiled", dtype="float32")
    assert {cell.verdict for cell in results.cells} == {"error"}


@pytest.mark.needs("torch")
def test_a_branch_on_a_value_is_a_graph_break_and_is_refused_by_fuse(edited):
    path = edited("linear-layer", "torch", "x @ self.w", "x @ self.w if x.max() > 0 else x")
    options = {"framework": "torch", "dtype": "float32", "device": "cpu"}
    _, shipped, _, eager, compiled, fused = tribench.check(impl=path, **options).cells
    assert (eager.verdict, compiled.verdict, fused.verdict) == ("agrees", "agrees", "skipped")
    assert compiled.graph_breaks > shipped.graph_breaks and "reads a tensor's value" in fused.reason


@pytest.mark.needs("jax")
def test_compiling_inside_the_clock_is_an_error(edited):
    path = edited("linear-layer", "jax", "x @ self.w", "nnx.jit(lambda x: x + 0)(x) @ self.w")
    cell = tribench.run(framework="numpy", impl=path, mode="eager", quick=True).cells[0]
    assert cell.verdict == "error" and "inside the clock" in cell.reason


@pytest.mark.needs("tensorflow")
@pytest.mark.parametrize(
    ("mode", "old", "new"),
    [
        ("eager", "return x @ self.w", "return tf.function(lambda x: x + 0)(x) @ self.w"),
        (
            "compiled",
            "tf.function(partial(step, model, learning_rate), jit_compile=True)",
            "PER_VALUE(step, model, learning_rate)",
        ),
    ],
)
def test_tracing_or_xla_compiling_again_for_each_step_is_an_error(edited, mode, old, new):
    per_value = """
def PER_VALUE(step, *objects):
    import itertools

    numbers = itertools.count(1)
    run = tf.function(lambda x, y, n: step(*objects, x, y) + tf.zeros(n)[0], jit_compile=True)
    return lambda x, y: run(x, y, tf.constant([next(numbers)]))
"""
    path = edited("linear-layer", "tensorflow", old, new, added=per_value)
    options = {"mode": mode, "dtype": "float32", "device": "cpu"}
    cell = tribench.check(framework="numpy", impl=path, **options).cells[0]
    assert cell.verdict == "error" and "inside the clock" in cell.reason


@pytest.mark.needs("jax")
@pytest.mark.new_processes
def test_broken_tuned_code_costs_only_the_fused_cells(tmp_path, monkeypatch):
    failing_import = "import sys; sys.modules['tribench_jax.tuned.transposes'] = None"
    Path("sitecustomize.py").write_text(failing_import)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    cells = tribench.check("linear-layer", framework="jax", dtype="float32", device="cpu").cells
    assert [cell.verdict for cell in cells] == ["agrees", "agrees", "skipped"]
    assert "the tuned code does not work with jax" in cells[2].reason


def test_only_fused_changes_the_process(edited, framework):
    watching = """
import os, sys
assert not [name for name in sys.modules if "tribench" in name and "tuned" in name]
assert not [name for name in os.environ if name.startswith(("MALLOC_", "XLA_FLAGS"))]
"""
    path = edited("least-squares", framework, added=watching)
    options = {"mode": "compiled", "set": "method=qr", "dtype": "float64", "device": "cpu"}
    assert tribench.check(framework="numpy", impl=path, **options).ok


@pytest.mark.needs("tensorflow")
@pytest.mark.new_processes
def test_keras_runs_on_tensorflow_whatever_the_user_has_set(monkeypatch):
    monkeypatch.setenv("KERAS_BACKEND", "jax")
    assert tribench.check("linear-layer", framework="tensorflow", mode="eager", dtype="float32").ok


@pytest.mark.skipif(cells.has_gpu_driver(), reason="needs a machine without a GPU")
def test_an_absent_gpu_is_an_error_even_where_there_is_a_driver(cli, monkeypatch, framework):
    command = f"check linear-layer --framework {framework} --mode eager --dtype float32"
    assert cli(command, "--device", "gpu").status == 2
    monkeypatch.setattr(cells, "has_gpu_driver", lambda: True)
    ran = cli(command, "--device", "gpu")
    assert ran.status == 2 and "sees no GPU" in ran.err


def test_every_worker_gets_the_thread_count(edited):
    path = edited(
        "linear-layer", "numpy", added="import os; assert os.getenv('OMP_NUM_THREADS') == '3'"
    )
    results = tribench.check(framework="numpy", impl=path, threads=3, dtype="float32")
    assert results.ok and {cell.threads for cell in results.cells} == {3}


def test_tf32_is_refused_on_a_gpu_that_would_ignore_it(cli, monkeypatch):
    def turing(major, attribute, device):
        major.contents.value = 7

    driver = SimpleNamespace(cuInit=lambda flags: 0, cuDeviceGetAttribute=turing)
    monkeypatch.setattr(gpu, "_driver", lambda: driver)
    ran = cli("check --device gpu --tf32")
    assert ran.status == 2 and "Ampere" in ran.err


@pytest.mark.needs("jax")
@pytest.mark.new_processes
def test_a_framework_that_is_too_old_is_skipped_with_its_upgrade_command(tmp_path, monkeypatch):
    Path("flax-0.11.2.dist-info").mkdir()
    Path("flax-0.11.2.dist-info/METADATA").write_text("Name: flax\nVersion: 0.11.2\n")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    cell = tribench.check("linear-layer", framework="jax", mode="eager").cells[0]
    assert cell.verdict == "skipped" and "flax 0.11.2 is too old: pip install --up" in cell.reason


def test_the_oldest_versions_are_those_that_pip_is_told():
    project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text("utf-8"))
    for name, extra in project["project"]["optional-dependencies"].items():
        if name in frameworks():
            assert set(frameworks()[name].requires) <= {each.split(",")[0] for each in extra}
