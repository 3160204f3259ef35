"""`agrees` is true of a user's file: late, small and hidden mistakes, and unusual right code."""

from functools import partial
from pathlib import Path

import pytest

import tribench
from tribench.harness import user_checks
from tribench.interface import Process
from tribench.workers.hosted import HostedTrainer
from tribench_numpy import linear_layer, runtime
from tribench_numpy.training import Trainer

ADAM = "betas=(0.9, 0.999), eps=1e-8)"
STEP = "    optimizer.step()\n"
COUNTED = "import itertools\nCOUNT = itertools.count()"
SMALL = {"mlp": ["rows=300", "epochs=120"], "lstm": ["epochs=10", "hidden=8"]}


def checked(path, task, *settings, command=tribench.check, mode="eager", **more):
    options = {"mode": mode, "dtype": "float32", "device": "cpu", "framework": "numpy"}
    results = command(task, impl=path, set=[*SMALL.get(task, []), *settings], **options, **more)
    return next(cell for cell in results.cells if cell.implementation == path.stem)


def cases(*rows):
    """Each row is a task, a framework, a piece of the shipped file, its replacement, and more."""
    return [pytest.param(*row, id=name, marks=pytest.mark.needs(row[1])) for name, *row in rows]


# fmt: off
WRONG = cases(
    ("amsgrad", "lstm", "torch", ADAM, "amsgrad=True)", "", "update"),
    ("decoupled decay", "lstm", "torch", f"Adam(model.parameters(), lr=rate, {ADAM}",
     "AdamW(model.parameters(), rate, weight_decay=1e-4)", "", "decay, by 0.0001"),
    ("decay in the gradient", "mlp", "torch", '"momentum"])', '"momentum"], weight_decay=0.003)',
     "", "decay, by 0.003"),
    ("scaled under Adam", "lstm", "torch", "value.backward()", "(512 * value).backward()", "",
     "gradients are scaled"),
    ("clipped", "linear-regression", "torch", STEP,
     f"    nn.utils.clip_grad_norm_(model.parameters(), 5)\n{STEP}", "", "length of 5"),
    ("plus for minus", "linear-layer", "torch", "sub_", "add_", "", "wrong sign"),
    ("a late schedule", "linear-regression", "jax", 'sgd(settings["learning_rate"])',
     "sgd(optax.piecewise_constant_schedule(0.1, {60: 0.5}))", "", "0.5 times the right one"),
    ("the last batch skipped", "lstm", "torch", STEP,
     f"    if next(COUNT) != 93:\n    {STEP}", COUNTED, "step 93"),
    ("a loop that stops early", "linear-regression", "torch", "(batches, steps)",
     "(batches, min(steps, 150))", "", "150 losses for 200 steps"),
    ("a loop that differs from single steps", "linear-layer", "torch", "step(x, y))",
     "step(x, y + (len(losses) == 70)))", "", "steps taken in one call"),
    ("Keras's dropout", "mlp", "tensorflow", "in hidden]",
     "in hidden]\n        self.drop = keras.layers.Dropout(0.1)",
     "Model.call = lambda self, x, call=Model.call: call(self, self.drop(x))", "random"),
    ("a regulariser", "mlp", "tensorflow", "(width, activation)",
     "(width, activation, kernel_regularizer='l2')", "", "regulariser"),
    ("Keras's Adam", "lstm", "tensorflow", "return PaperAdam(", "return keras.optimizers.Adam(", "",
     "use PaperAdam"),
    ("an activation too many", "mlp", "torch", "return output(x)", "return output(x).sigmoid()", "",
     "sigmoid is applied after the last layer"),
    ("a broadcast in the step", "mlp", "torch", "model(x), y)", "model(x), y[:, 0])", "",
     "broadcast"),
    ("a remembered solution", "least-squares", "torch", "", "",
     "import functools\nMETHODS['auto'] = functools.cache(auto)", "a cache of results"),
    ("one solution for all data", "least-squares", "jax", "", "",
     "FIRST = {}\nMETHODS['auto'] = lambda x, y: FIRST.setdefault(0, auto(x, y))",
     "change in the data"),
    ("a remembered step", "linear-layer", "torch", "", "", """
SEEN, work = {}, train_step

def train_step(model, *rest):
    if (key := model.w.item()) not in SEEN:
        SEEN[key] = work(model, *rest), model.w.data.clone()
    model.w.data.copy_(SEEN[key][1])
    return SEEN[key][0]
""", "a cache of results"),
    ("sums made before the clock", "linear-layer", "torch", "    value = loss(model(x), y)",
     "    x, y = FIRST.setdefault(0, (x, y))\n    value = loss(model(x), y)", "FIRST = {}",
     "the batch that it is given"),
    ("a renamed loop", "linear-layer", "torch", "", "", "del compiled, batches, fit",
     "no `compiled`"),
    ("a bare Optax optimiser", "linear-regression", "jax", "", "",
     "def optimizer(model, settings):\n    return optax.sgd(0.1)", "must return an nnx.Optimizer"),
    ("a misnamed step", "linear-regression", "torch", "def train_step", "def training_step", "",
     "expected: Model, loss, optimizer, train_step"),
    ("a misnamed weight", "linear-regression", "torch", '"kernel":', '"weight":', "",
     "Expected: kernel, bias"),
)
RIGHT = cases(
    ("an optimiser with its state in a global", "mlp", "torch", STEP, "    descend(model)\n", """
VELOCITY = {}

@torch.no_grad()
def descend(model):
    for name, weight in model.named_parameters():
        VELOCITY[name] = 0.9 * VELOCITY.get(name, 0) + weight.grad
        weight -= 0.3 * VELOCITY[name]
"""),
    ("a float", "linear-regression", "torch", "value.detach()", "value.item()", ""),
    ("a gradient by hand", "linear-layer", "torch",
     "value.backward()\n    gradient = model.w.grad",
     "gradient = 2 * x.T @ (model.requires_grad_(False)(x) - y) / y.numel()", ""),
    ("a lazy layer", "linear-regression", "torch", "Linear(workload.features, ", "LazyLinear(", ""),
    ("an annotated task", "linear-layer", "numpy", "TASK =", "TASK: str =", ""),
    ("a constant Keras schedule", "linear-regression", "tensorflow",
     'SGD(settings["learning_rate"])',
     "SGD(keras.optimizers.schedules.PiecewiseConstantDecay([9], [0.1, 0.1]))", ""),
    ("Flax's default dtype", "linear-regression", "jax", "param_dtype=workload.dtype, ", "", ""),
)
# fmt: on


@pytest.mark.parametrize(("task", "name", "old", "new", "added", "said"), WRONG)
def test_wrong_code_fails_and_the_message_leads_to_it(edited, task, name, old, new, added, said):
    cell = checked(edited(task, name, old, new, added), task)
    message = f"{cell.reason}\n{cell.check.details}"
    assert cell.verdict in ("disagrees", "error") and said in message
    assert task == "lstm" or "gates" not in message


@pytest.mark.parametrize(("task", "name", "old", "new", "added"), RIGHT)
def test_unusual_right_code_agrees_to_the_end(edited, task, name, old, new, added):
    cell = checked(edited(task, name, old, new, added), task)
    assert (cell.verdict, cell.reason) == ("agrees", None)
    assert [(r.dtype, r.steps) for r in cell.check.reach] == [
        ("float64", cell.recipe_steps),
        ("float32", 50),
    ]


@pytest.mark.needs("jax")
def test_a_fused_cell_agrees_only_if_the_file_does_unfused(edited):
    only_untraced = "if x.dtype == 'float32' and not isinstance(x, jax.core.Tracer): x = 1.01 * x"
    path = edited("linear-layer", "jax", "return x @", f"{only_untraced}\n        return x @")
    assert checked(path, "linear-layer", mode="fused").verdict == "disagrees"


@pytest.mark.needs("jax")
def test_a_kernel_does_not_depend_on_an_attributes_name(edited, monkeypatch):
    monkeypatch.setitem(SMALL, "mlp", ["rows=300", "epochs=1"])
    path = edited("mlp", "jax", "self.activation", "self.act")
    cell = checked(path, "mlp", mode="fused")
    assert (cell.verdict, cell.kernel) == ("agrees", "features first")


@pytest.mark.needs("torch")
def test_gradients_are_checked_through_the_timed_kernels(edited):
    """The step undoes the kernel's mistake, as Adam would hide it."""
    spoiled = """
import sys

if kernels := sys.modules.get("tribench_torch.tuned.kernels"):
    def halved(self, input, weight, bias):
        z = nn.functional.linear(input, weight, bias)
        return z if TRAINING else z / 2 + z.detach() / 2

    kernels.Kernels._linear_on_columns = halved

def train_step(*arguments, step=train_step):
    globals()["TRAINING"] = True
    try:
        return step(*arguments)
    finally:
        globals()["TRAINING"] = False

TRAINING = False
"""
    cell = checked(edited("mlp", "torch", added=spoiled), "mlp", mode="fused")
    assert (cell.verdict, cell.check.place) == ("disagrees", "gradient")


@pytest.mark.needs("torch")
def test_steps_in_one_call_must_match_single_steps_in_the_timed_dtype(edited):
    drifting = "step(x, y + (len(losses) == 7 and x.dtype == torch.float32)))"
    cell = checked(edited("linear-layer", "torch", "step(x, y))", drifting), "linear-layer")
    assert (cell.verdict, cell.check.step) == ("disagrees", 32) and "in one call" in cell.reason


@pytest.mark.parametrize("last", [100, 2200])
def test_a_step_that_stops_working_after_the_recipe_gets_no_time(edited, last):
    lazy = f"""
class SGD(SGD):
    steps = 0

    def update(self, gradient):
        self.steps += 1
        return super().update(gradient) * (self.steps < {last})
"""
    path = edited("linear-layer", "numpy", added=lazy)
    cell = checked(path, "linear-layer", command=tribench.run, quick=True)
    assert (cell.verdict, cell.step_seconds) == ("disagrees", None)


@pytest.mark.needs("jax")
def test_the_files_own_compiling_line_is_followed_too(edited):
    late = """
def compiled(step, model, rate):
    numbers, jitted = iter(range(10**9)), nnx.jit(step)
    return lambda x, y: jitted(model, rate if next(numbers) < 60 else rate / 2, x, y)
"""
    cell = checked(edited("linear-layer", "jax", added=late), "linear-layer", mode="compiled")
    assert (cell.verdict, cell.check.step) == ("disagrees", 60)


def test_a_long_call_that_stops_early_is_seen_to_do_less():
    class Impatient(Trainer):
        def advance(self, steps):
            super().advance(min(steps, 100))

    workload, process = (
        tribench.workload("linear-layer").workload,
        Process("cpu", "float32", 1, False),
    )
    for kind in (Trainer, Impatient):
        make = partial(kind, workload=workload)
        cell = HostedTrainer(lambda: linear_layer, make, workload, runtime, process, "eager")
        assert cell.slackens(1000) == (kind is Impatient)


def test_with_no_time_left_a_file_is_still_followed_through_an_epoch(edited, monkeypatch):
    clock = iter(range(10**6))
    monkeypatch.setattr("tribench.agreement.training.monotonic", lambda: next(clock))
    monkeypatch.setattr(user_checks, "FOLLOWED_SECONDS", 10)
    cell = checked(edited("linear-layer", "numpy"), "linear-layer", "batch_size=4")
    assert cell.verdict == "agrees" and 25 < cell.check.reach[0].steps < cell.recipe_steps


def test_every_verdict_states_its_reach(cli, edited):
    command = "check --framework numpy --dtype float32 --out r.json --impl"
    terminal = cli(command, edited("linear-layer", "numpy")).words
    for text in (terminal, cli("report r.json").out, cli("report r.json --format html").out):
        assert "50 of 80 steps in float32, 80 of 80 steps in float64" in text
        assert "no initialiser was checked" in text
    assert tribench.load("r.json").cells[1].check.initialisers_replaced


def test_what_a_file_prints_reaches_the_screen_in_check(cli, edited):
    path = edited(
        "linear-layer", "numpy", "    loss, d_", "    print('[b]', x.shape)\n    loss, d_"
    )
    ran = cli("check --framework numpy --json --impl", path)
    assert 0 < ran.err.count("[b] (100, 1)") <= 200 and ran.cells


def test_a_long_recipe_is_no_obstacle_to_check_or_run():
    options = {"framework": "numpy", "set": "epochs=999999999", "dtype": "float32"}
    (cell,) = tribench.run("lstm", quick=True, **options).cells
    assert cell.verdict == "agrees" and cell.recipe_steps > 10**10


def test_resume_notices_a_change_in_an_imported_module(cli, edited):
    Path("parts").mkdir()
    Path("parts/first.py").write_text("from . import second")
    Path("parts/second.py").write_text("RATE = 1")
    command = "run --framework numpy --quick --out r.json --resume --impl"
    path = edited("linear-layer", "numpy", added="import parts.first")
    assert cli(command, path).status == cli(command, path).status == 0
    Path("parts/second.py").write_text("RATE = 2")
    assert "other code for mine" in cli(command, path).err
