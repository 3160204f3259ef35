"""Small models written for one purpose each: pairing layers, and slips that are hard to see."""

from functools import partial
from pathlib import Path

import numpy as np
import pytest

from ports import changed, checked, places
from tribench.agreement.ports.pairing import Unpairable, pair
from tribench.own_models import Layer, Outline

pytestmark = [pytest.mark.needs("torch", "tensorflow", "jax"), pytest.mark.unoptimised]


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
