"""A user's own model against its ports: right ones agree, and each known slip is placed."""

import shutil
from pathlib import Path

import pytest

from ports import changed, checked, places
from tribench.starters import write_folder

pytestmark = [pytest.mark.needs("torch", "tensorflow", "jax"), pytest.mark.unoptimised]
STACKS = Path(__file__).parents[1] / "benchmarks" / "studies" / "stacks"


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
