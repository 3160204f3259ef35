"""A user's own model against its ports: right ones agree, and each known slip is placed."""

import shutil
from functools import partial
from pathlib import Path

import numpy as np
import pytest

import tribench
from tribench.agreement.ports.pairing import Unpairable, pair
from tribench.own_models import Layer, Outline
from tribench.starters import write_folder

pytestmark = [pytest.mark.needs("torch", "tensorflow", "jax"), pytest.mark.unoptimised]
STACKS = Path(__file__).parents[1] / "benchmarks" / "studies" / "stacks"


def changed(source, *edits):
    """By pairs of old and new text. Where the old is empty, the new is added at the end."""
    for old, new in zip(edits[::2], edits[1::2], strict=True):
        assert old in source, old
        source = source.replace(old, new) if old else f"{source}\n{new}\n"
    return source


def example(folder, name="digits", keep=(), **ports):
    """Each port is the name of a file of the example, and then pairs of old and new text."""
    write_folder(folder, name)
    sources = {path.stem: path.read_text() for path in folder.glob("in_*.py")}
    for stem in sources.keys() - {"in_torch", *keep}:
        (folder / f"{stem}.py").unlink()
    sources["task"] = (folder / "task.py").read_text()
    for stem, (base, *edits) in ports.items():
        (folder / f"{stem}.py").write_text(changed(sources[base], *edits))
    return folder


def checked(folder, **options):
    results = tribench.check(str(folder), device="cpu", **options)
    return {cell.implementation: cell for cell in results.cells}


def places(cell):
    refused = (each for each in cell.check.differences if not each.is_accepted)
    return [(each.place, each.where, each.name) for each in refused]


@pytest.mark.parametrize(
    ("original", "seed"), [("in_torch.py", 0), ("in_keras.py", 1), ("in_flax.py", 5)]
)
def test_random_stacks_of_every_layer_agree_in_every_direction(tmp_path, original, seed):
    folder = shutil.copytree(STACKS, tmp_path / "stacks")
    with (folder / "task.py").open("a") as task:
        task.write(f"ORIGINAL = {original!r}\n")
    cells = checked(folder, set={"seed": seed, "depth": 11})
    assert [cell.reason for cell in cells.values()] == [None] * 3
    assert {cell.check.original for cell in cells.values()} == {original.removesuffix(".py")}


def test_every_slip_in_a_keras_port_is_listed_once_and_placed(tmp_path):
    slips = (
        *("momentum=0.9, epsilon=1e-5", "momentum=0.1"),
        *("layers.ZeroPadding2D(1),", "", "strides=2,", 'strides=2, padding="same",'),
        *("layers.Permute((3, 1, 2)),", ""),
        *('workload.settings["dropout"]', "0.5"),
        *('["learning_rate"])', '["learning_rate"], amsgrad=True)'),
        *("return PaperAdam(", "return keras.optimizers.Adam("),
        *(
            'Dense(10, name="head"),',
            'Dense(10, name="head"), layers.Softmax(), layers.Lambda(lambda x: x + 0),',
        ),
    )
    task = ("task", "\nACCEPTED =", "\n# ")
    cells = checked(
        example(tmp_path / "d", keep=["in_flax"], wrong=("in_keras", *slips), task=task)
    )
    wrong, flax = cells["wrong"], cells["in_flax"]
    assert places(wrong) == [
        ("layer", "norm", "norm epsilon"),
        ("layer", "conv2", "conv2"),
        ("between layers", "between conv2 and head", "between conv2 and head"),
        ("between layers", "between head and the loss", "predictions"),
        ("dropout", "after conv2", "dropout"),
        ("update", "the update", "optimiser epsilon"),
        ("update", "the update", "update"),
        ("running statistic", "norm", "norm momentum"),
        ("running statistic", "norm", "running variance"),
    ]
    for cause in (
        "norm: epsilon is 0.001 here and 1e-5 in the original",
        "padding is same here and (1, 1) in the original",
        "the same values in another order",
        "softmax",
        "rate is 0.5 here and 0.2",
        "before the bias correction",
        "amsgrad is True here",
    ):
        assert cause in wrong.reason
    assert "PaperAdam" in wrong.check.details

    # Nothing is accepted by default, and the line that is offered accepts just what it names.
    assert places(flax) == [("running statistic", "norm", "running variance")]
    assert "conv1.kernel" in flax.check.notes[0] and "initialisers" in flax.check.notes[0]
    line = flax.check.details.splitlines()[-1]
    folder = example(tmp_path / "e", task=("task", "", line), stock=("in_keras", *slips[-4:-2]))
    stock = checked(folder)["stock"]
    assert stock.verdict == "agrees"
    assert "optimiser epsilon" in stock.accepted and "running variance" in stock.accepted


def test_every_slip_in_a_flax_transformer_is_listed_once_and_placed(tmp_path):
    slips = (
        *("self.norm2 = nnx.LayerNorm(width, epsilon=1e-5,", "self.norm2 = nnx.LayerNorm(width,"),
        *(", approximate=False", "", "decode=False", "decode=False, dropout_rate=0.1"),
        *(', weight_decay=settings["weight_decay"]', ""),
        *("self.positions[...]", "jax.lax.stop_gradient(self.positions[...])", "", "import jax"),
    )
    stock = ("in_keras", "return PaperAdam(", "return keras.optimizers.AdamW(")
    folder = example(
        tmp_path / "r", "reversal", ["in_keras"], wrong=("in_flax", *slips), stock=stock
    )
    cells = checked(folder, set="epochs=1")
    assert [name for *_, name in places(cells["stock"])] == ["optimiser epsilon", "repeated tokens"]
    assert cells["in_keras"].reason is None
    assert "positions was paired by its shape" in cells["in_keras"].check.notes[-1]
    between = "between block.expand and block.shrink"
    assert places(cells["wrong"]) == [
        ("layer", "block.norm2", "norm epsilon"),
        ("between layers", between, between),
        ("dropout", "block.attention", "dropout"),
        ("gradient", "positions", "gradient"),
        ("update", "the update", "weight decay"),
    ]
    for cause in (
        "epsilon is 1e-6 here and 1e-5 in the original",
        "GELU by tanh here and exact GELU",
        "0.0001 (decoupled) here and 0.01 (decoupled)",
    ):
        assert cause in cells["wrong"].reason


ADAM = 'torch.optim.Adam(model.parameters(), lr=settings["learning_rate"]'
OWN_STEP = """
def train_step(model, optimizer, x, y):
    optimizer.zero_grad()
    value = loss(model(x), y)
    value.backward()
    optimizer.step()
    return value.detach()
"""
# The edits of the original, and then the one difference's name and part of its text.
TORCH_SLIPS = {
    "rate": ((ADAM, f"{ADAM} * 2"), "update", "learning rate is 0.006 here and 0.003"),
    "betas": ((ADAM, f"{ADAM}, betas=(0.9, 0.99)"), "update", "betas"),
    "amsgrad": ((ADAM, f"{ADAM}, amsgrad=True"), "update", "amsgrad is True"),
    "l2": ((ADAM, f"{ADAM}, weight_decay=1e-4"), "weight decay", "0.0001 (as L2) here and 0"),
    "frozen": (("model.parameters()", "list(model.parameters())[1:]"), "frozen", "conv1.kernel"),
    "summed": (("s, targets)", 's, targets, reduction="sum")'), "loss", "32 times as much"),
    "no_bias": (("4, 10)", "4, 10, bias=False)"), "bias", "head: no bias here"),
    "tanh": (
        ("relu(self.conv2", "tanh(self.conv2"),
        "between conv2 and head",
        "tanh here and ReLU",
    ),
    "left_on": (
        ("self.dropout(x.flatten(1))", "nn.functional.dropout(x.flatten(1), 0.2)"),
        "evaluation",
        "stays on",
    ),
    "clipped": (
        (
            "",
            OWN_STEP,
            "    optimizer.step()",
            "    nn.utils.clip_grad_norm_(model.parameters(), 1)\n    optimizer.step()",
        ),
        "clipping",
        "clipping",
    ),
    "uncleared": (("", OWN_STEP, "    optimizer.zero_grad()\n", ""), "schedule", "cleared"),
    "late_cut": (
        (
            "",
            OWN_STEP + "steps = []",
            "    optimizer.step()",
            "    optimizer.step()\n    steps.append(0)\n"
            "    optimizer.param_groups[0]['lr'] *= 0.1 if len(steps) == 150 else 1",
        ),
        "schedule",
        "steps 1",
    ),
    "smoothed": (
        (
            "",
            OWN_STEP,
            "= loss(model(x), y)",
            "= nn.functional.cross_entropy(model(x), y, label_smoothing=0.1)",
        ),
        "step",
        "its loss",
    ),
    "other_norm": (
        ("nn.BatchNorm2d(16)", "nn.GroupNorm(4, 16)"),
        "structure",
        "norm: the models part here",
    ),
}
# Each port costs a process, so slips in separate stages share one. They are in the stages' order.
TORCH_PORTS = [
    *("tanh-rate", "no_bias-betas", "amsgrad-left_on", "summed-l2", "frozen-late_cut"),
    *("clipped", "uncleared", "smoothed", "other_norm"),
]


@pytest.fixture(scope="module")
def torch_ports(tmp_path_factory):
    ports = {
        port: ("in_torch", *(edit for slip in port.split("-") for edit in TORCH_SLIPS[slip][0]))
        for port in TORCH_PORTS
    }
    return checked(example(tmp_path_factory.mktemp("ports") / "digits", **ports))


@pytest.mark.xdist_group("torch_ports")
@pytest.mark.parametrize("port", TORCH_PORTS)
def test_one_slip_is_one_difference_with_its_cause(torch_ports, port):
    cell, slips = torch_ports[port], [TORCH_SLIPS[slip] for slip in port.split("-")]
    assert cell.verdict == "disagrees" and all(text in cell.reason for *_, text in slips)
    also = ["clipping"] * (port == "smoothed")  # another loss gives other gradients
    assert [name for *_, name in places(cell)] == [*also, *(name for _, name, _ in slips)]


@pytest.mark.xdist_group("torch_ports")
def test_models_that_part_are_shown_side_by_side(torch_ports):
    (parting,) = (x for x in torch_ports["other_norm"].check.details.splitlines() if x[0] == ">")
    assert parting.split() == [
        ">",
        "norm:",
        "batch",
        "norm",
        "(16,)",
        "norm:",
        "group",
        "norm",
        "(16,)",
    ]


@pytest.mark.parametrize(
    ("in_torch", "in_keras", "in_flax", "name"),
    [
        (
            "torch.optim.RMSprop(model.parameters(), 1e-3, alpha=0.9, eps=1e-7",
            "keras.optimizers.RMSprop(1e-3)",
            "optax.rmsprop(1e-3, eps=1e-7, eps_in_sqrt=False)",
            "optimiser epsilon",
        ),
        (
            "scheduled(torch.optim.SGD(model.parameters(), 0.1, momentum=0.9)",
            "keras.optimizers.SGD(\n"
            "keras.optimizers.schedules.PiecewiseConstantDecay([99], [0.1, 0.01]), 0.9)",
            "optax.sgd(optax.piecewise_constant_schedule(0.1, {100: 0.1}), 0.9)",
            "momentum schedule",
        ),
    ],
    ids=["RMSprop", "momentum"],
)
def test_what_keras_builds_in_is_named_as_such(tmp_path, in_torch, in_keras, in_flax, name):
    scheduled = """
def scheduled(optimizer):
    schedule = torch.optim.lr_scheduler.StepLR(optimizer, 100)
    optimizer.register_step_post_hook(lambda *_: schedule.step())
    return optimizer
"""
    cells = checked(
        example(
            tmp_path / "d",
            in_torch=("in_torch", ADAM, in_torch, "", scheduled),
            in_keras=("in_keras", 'PaperAdam(settings["learning_rate"])', in_keras),
            in_flax=("in_flax", 'optax.adam(settings["learning_rate"])', in_flax),
        )
    )
    assert cells["in_flax"].reason is None
    assert places(cells["in_keras"]) == [("update", "the update", name)]
    assert f'"{name}": ' in cells["in_keras"].check.details.splitlines()[-1]


def small_folder(**bodies):
    """A folder whose files have these layers, and the given end of `Model`'s source."""
    Path("own").mkdir()
    Path("own/task.py").write_text(
        "import numpy as np\nORIGINAL = 'original.py'\n"
        "def data(settings):\n    x = np.random.default_rng(0).normal(size=(16, 5, 4))\n"
        "    return x, x[:, 0]\n"
    )
    in_torch = """import torch
from torch import nn
FRAMEWORK = "torch"
loss = nn.functional.mse_loss
def optimizer(model, settings): return torch.optim.SGD(model.parameters(), 0.1)
"""
    in_keras = """import keras
FRAMEWORK = "tensorflow"
loss = keras.losses.MeanSquaredError()
def optimizer(model, settings): return keras.optimizers.SGD(0.1)
"""
    for name, body in bodies.items():
        Path(f"own/{name}.py").write_text((in_keras if "keras" in body else in_torch) + body)
    return Path("own")


def torch_model(layers, forward):
    return f"""
class Model(nn.Module):
    def __init__(s, workload):
        super().__init__()
        {layers}
    def forward(s, x):
        {forward}
"""


@pytest.mark.parametrize("kind", ["GRU", "LSTM"])
def test_gates_are_reordered_and_a_second_bias_is_found(kind):
    port = f"def Model(workload): return keras.Sequential([keras.layers.{kind}(4, name='cell')])\n"
    as_they_lie = """
def weights(model):
    kernel, recurrent, bias = model.weights
    return {"rnn.weight_ih_l0": keras.ops.transpose(kernel)}
"""
    original = torch_model(
        f"s.rnn = nn.{kind}(4, 4, batch_first=True)", "return s.rnn(x)[0][:, -1]"
    )
    more = {"mapped": port + as_they_lie} if kind == "GRU" else {}
    cells = checked(small_folder(original=original, port=port, **more))
    if kind == "LSTM":
        assert places(cells["port"]) == [("layer", "cell", "second bias")]
        assert "freeze" in cells["port"].check.details
    else:
        assert cells["port"].verdict == "agrees"
        assert places(cells["mapped"])[0] == ("layer", "cell", "cell")


def test_branches_are_paired_in_any_order_and_equal_shapes_are_never_guessed():
    layers = "s.q, s.k, s.v, s.a, s.b = (nn.Linear(4, 4) for _ in range(5))"
    attend = "h = (q @ k.mT).softmax(-1) @ v; "
    in_order = (
        f"q, k, v = s.q(x), s.k(x), s.v(x); {attend}return (s.a(h) * s.b(x.sin()).tanh())[:, 0]"
    )
    turned = (
        f"v, q, k = s.v(x), s.q(x), s.k(x); {attend}return (s.b(x.sin()).tanh() * s.a(h))[:, 0]"
    )

    def with_two(first, second):
        bare = f"; s.{first}, s.{second} = (nn.Parameter(torch.randn(4)) for _ in range(2))"
        return torch_model(layers + bare, f"x = x * s.{first} + s.{second}; {{}}")

    named = "def weights(model): return {'gain': model.c, 'shift': model.d}"
    cells = checked(
        small_folder(
            original=with_two("gain", "shift").format(in_order),
            turned=with_two("gain", "shift").format(turned),
            unnamed=with_two("c", "d").format(in_order),
            named=with_two("c", "d").format(in_order) + named,
        )
    )
    assert [cells[name].reason for name in ("turned", "named")] == [None, None]
    assert "cannot be paired by their shapes: c (4,), d (4,) here" in cells["unnamed"].reason


def assert_reasons(cell, *expected):
    """Each is a part of one refused difference's place and cause, and there are no others."""
    assert cell.verdict == ("disagrees" if expected else "agrees"), cell.reason
    lines = [f"{d.where}: {d.cause}" for d in cell.check.differences if not d.is_accepted]
    assert len(lines) == len(expected), lines
    assert all(part in line for part, line in zip(expected, lines, strict=True)), lines


def checked_sources(folder, **sources):
    for name, source in sources.items():
        (folder / f"{name}.py").write_text(source)
    return checked(folder)


BLOCK = """
import torch
from torch import nn
from torch.nn import functional as F
FRAMEWORK = "torch"
loss = F.mse_loss
class Model(nn.Module):
    def __init__(s, workload):
        super().__init__()
        s.a, s.b, s.head = nn.Linear(4, 6), nn.Linear(6, 4), nn.Linear(4, 2)
        s.attention = nn.MultiheadAttention(4, 2, dropout=0.1, batch_first=True)
        s.drop = nn.Dropout(0.2)
        for layer in (s.a, s.b):
            nn.init.normal_(layer.weight, std=0.02), nn.init.zeros_(layer.bias)
    def forward(s, x):
        x = x + s.b(F.gelu(s.a(s.drop(x))))
        x = s.attention(x, x, x)[0]
        return s.head(s.drop(x.relu()))
def optimizer(model, settings): return torch.optim.Adam(model.parameters())
def train_step(model, optimizer, x, y):
    optimizer.zero_grad()
    value = loss(model(x), y)
    value.backward()
    nn.utils.clip_grad_norm_(model.parameters(), 1)
    optimizer.step()
    return value.detach()
"""
BLOCK_TASK = """
import numpy as np
ORIGINAL = "original.py"
ACCEPTED = {"runing variance": 0.1, "second bias": 1}
def data(settings):
    x = np.random.default_rng(0).normal(size=(8, 5, 4))
    return x, x[..., :2]
"""
# A port's edits of that block, and then what must be said of it.
BLOCK_PORTS = {
    "right": (
        (
            *("s.drop(x.relu())", "s.drop(x.mT).relu().mT"),
            *("loss(model(x), y)", "loss(checkpoint(model, x, use_reentrant=False), y)"),
            *("", "from torch.utils.checkpoint import checkpoint"),
        ),
    ),
    "forked": (
        (
            *("x = x + s.b(F.gelu(s.a(s.drop(x))))", "x = s.drop(x); x = x + s.b(F.gelu(s.a(x)))"),
            # With no settings to read, and under clipping, only the numbers can show it.
            *("torch.optim.Adam(model.parameters())", "{0: Adam(model.parameters(), amsgrad=1)}"),
            *("optimizer.", "optimizer[0].", "", "from torch.optim import Adam"),
        ),
        "before attention: dropout reaches other values",
        "the update: it differs only once gradients shrink again: see amsgrad",
    ),
    "unlike": (
        (
            *("F.gelu(s.a(s.drop(x)))", "F.gelu(s.a(s.drop(s.drop(x))), approximate='tanh')"),
            *("s.drop(x.relu())", "F.alpha_dropout(x.relu(), 0.2, s.training)"),
        ),
        "between a and b: the activation is GELU by tanh here and exact GELU in the original, with",
        "before the first layer: dropout is applied twice here and once in the original",
        "after attention: dropout is alpha here and plain in the original",
    ),
    "left_evaluating": (
        ("    return value", "    model.attention.eval()\n    return value"),
        "the step: the model's dropout does not all run here",
    ),
    "evaluating": (
        ("value = loss(model(x), y)", "value = loss(model.eval()(F.dropout(x, 0.5)), y)"),
        "the step: the model's dropout does not all run here",
        "the step: the step adds dropout of its own here",
    ),
    "repeated": (
        (
            *("x = s.attention(x, x, x)[0]", "for _ in 1, 2: x = s.attention(x, x, x)[0]"),
            *("F.gelu(s.a(s.drop(x)))", "F.gelu(s.a(s.drop(x))) + 1e-5"),
        ),
        "between a and b: the values differ: see any activation, scale",
        "attention is called twice here and once in the original",
    ),
    "nan": (("x.relu()", "x.log()"), "between attention and head: it gives NaN"),
    "nan_later": (
        (
            *("s.a(s.drop(x))", "s.a(s.drop(x)) + (0 * s.a.bias).sqrt()"),
            *("    optimizer.step()", "    model.a.bias.grad /= 0\n    optimizer.step()"),
        ),
        "a.bias: it gives NaN",
        "the update: it gives NaN or infinite weights here",
    ),
    "tuple": (("def train_step", "def unused", "parameters())\n", "parameters()), None\n"),),
}


@pytest.fixture(scope="module")
def block_ports(tmp_path_factory):
    ports = {name: changed(BLOCK, *edits) for name, (edits, *_) in BLOCK_PORTS.items()}
    folder = tmp_path_factory.mktemp("block")
    return checked_sources(folder, task=BLOCK_TASK, original=BLOCK, **ports)


@pytest.mark.xdist_group("block_ports")
@pytest.mark.parametrize("port", [name for name in BLOCK_PORTS if name != "tuple"])
def test_slips_that_a_plain_pass_hides_are_found_and_named(block_ports, port):
    assert_reasons(block_ports[port], *BLOCK_PORTS[port][1:])


@pytest.mark.xdist_group("block_ports")
def test_a_misspelt_name_and_an_optimiser_in_parts_get_hints(block_ports):
    (note,) = (n for cell in block_ports.values() for n in cell.check.notes if "ACCEPTED" in n)
    assert '"runing variance" in' in note and 'did you mean "running variance"' in note
    assert "gives a tuple, so the file needs a `train_step" in block_ports["tuple"].reason


TOKENS_TASK = """
import numpy as np
ORIGINAL = "original.py"
def data(settings):
    x = np.random.default_rng(0).integers(0, 5, (8, 7))
    return x, x[:, :1] % 2 * 1.0
"""
TOKENS_IN_KERAS = """
import keras
from keras import layers
FRAMEWORK = "tensorflow"
def Model(workload):
    return keras.Sequential([
        keras.Input((7,)),  # which turns the tokens into floats
        layers.Embedding(5, 4, name="embed"),
        layers.SpatialDropout1D(0.2),
        layers.GRU(4, return_sequences=True, name="gru"),
        layers.Conv1D(3, 3, 2, "same", name="conv"),
        layers.GlobalAveragePooling1D(),
        layers.Dense(1, "sigmoid", name="head"),
    ])
def loss(p, y): return keras.losses.BinaryCrossentropy()(y, p)
def optimizer(model, settings): return keras.optimizers.SGD(0.1)
"""
TOKENS_IN_TORCH = """
import torch
from torch import nn
FRAMEWORK = "torch"
class Model(nn.Module):
    def __init__(s, workload):
        super().__init__()
        s.embed, s.drop = nn.Embedding(5, 4), nn.Dropout1d(0.2)
        s.gru, s.conv = nn.GRU(4, 4, batch_first=True), nn.Conv1d(4, 3, 3, 2, padding=1)
        s.head = nn.Linear(3, 1)
    def forward(s, x):
        x = s.gru(s.drop(s.embed(x).mT).mT)[0]
        return s.head(s.conv(x.mT).mean(-1))
loss = nn.functional.binary_cross_entropy_with_logits
def optimizer(model, settings): return torch.optim.SGD(model.parameters(), 0.1)
"""
LOGITS = "between head and the loss: the activation is none here and sigmoid in the original, but"


def test_ports_of_a_keras_model_of_tokens_get_the_true_causes(tmp_path):
    torch_port, keras_port = partial(changed, TOKENS_IN_TORCH), partial(changed, TOKENS_IN_KERAS)
    cells = checked_sources(
        tmp_path,
        task=TOKENS_TASK,
        original=TOKENS_IN_KERAS,
        logits=TOKENS_IN_TORCH,
        padded=torch_port("Embedding(5, 4", "Embedding(5, 4, 0", "Dropout1d", "Dropout"),
        reflected=torch_port("padding=1", "padding=1, padding_mode='reflect'"),
        masked=keras_port(
            *('name="embed"', 'name="embed", mask_zero=True'),
            *('name="conv"', 'name="conv", kernel_constraint="max_norm"'),
            *("SpatialDropout1D", "GaussianDropout"),
        ),
        reset=keras_port('name="gru"', 'name="gru", reset_after=False'),
    )
    assert_reasons(cells["logits"], f"{LOGITS} the losses match")
    assert_reasons(
        cells["padded"],
        LOGITS,
        "dropout is plain here and spatial (one draw for 7 values) in the original",
        "embed.table: padding_idx is 0 here and None in the original",
    )
    assert_reasons(cells["reflected"], "conv: padding_mode is reflect here and zeros in", LOGITS)
    assert "padding is" not in cells["reflected"].reason  # (1,) is the same as "same" here
    assert_reasons(
        cells["masked"],
        "mask_zero is True here and False in the original",
        "dropout is Gaussian here and spatial",
        "the update: the weights' constraint is MaxNorm here and none in the original",
    )
    assert_reasons(cells["reset"], "gru: reset_after is False here and True in the original")

    # The line that is offered accepts the logits, and hides nothing else.
    (folder := tmp_path / "accepting").mkdir()
    cells = checked_sources(
        folder,
        task=TOKENS_TASK + cells["logits"].check.details.splitlines()[-1],
        original=TOKENS_IN_KERAS,
        logits=TOKENS_IN_TORCH,
        flipped=torch_port("x = s.gru(", "x = x if s.training else x.flip(1); x = s.gru("),
    )
    assert_reasons(cells["logits"])
    assert_reasons(cells["flipped"], "they differ in evaluation mode")


def test_a_shared_layer_is_named_where_the_port_has_two():
    def outline(*calls):
        kernel = {"kernel": np.arange(4).reshape(2, 2)}
        layers = [Layer(f"dense{i}", "dense", kernel, calls=n) for i, n in enumerate(calls)]
        return Outline(layers, {}, {}, {}, np.zeros(4), np.ones(4, bool), {})

    with pytest.raises(Unpairable) as raised:
        pair(outline(2), outline(1, 1))
    assert "in the original, dense0 is called twice" in raised.value.difference.cause
