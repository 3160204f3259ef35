"""Classic mistakes, planted in working files. The tests use them, and so does docs/mistakes.md.

python benchmarks/studies/mistakes.py > docs/mistakes.md
"""

import difflib
import textwrap
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import tribench
from tribench.results.records import CellResult
from tribench.starters import write_implementation


@dataclass(frozen=True)
class Mistake:
    title: str
    task: str
    framework: str
    right: str
    wrong: str
    place: str
    step: int
    fix: str
    settings: tuple[str, ...] = ()
    dtype: str = "float32"

    def plant(self, path: Path) -> Path:
        write_implementation(self.task, self.framework, path)
        source = path.read_text("utf-8")
        assert self.right in source, f"the shipped file no longer has {self.right!r}"
        path.write_text(source.replace(self.right, self.wrong), "utf-8")
        return path


SKIPPING = """wanted = optimizer.step[...] != 3
    optimizer.update(model, jax.tree.map(lambda g: g * wanted, gradients))"""
SWAPPED = """h = c = x.new_zeros(len(x), self.lstm.hidden_size)
        kernel, recurrent, bias, _ = self.lstm.all_weights[0]
        for value in x.unbind(1):
            i, g, f, o = (value @ kernel.T + h @ recurrent.T + bias).chunk(4, 1)
            c = f.sigmoid() * c + i.sigmoid() * g.tanh()
            h = o.sigmoid() * c.tanh()
        x = h"""

# fmt: off
MISTAKES = [
    Mistake(
        "A (n,) target broadcast against (n, 1)", "linear-layer", "torch",
        "predictions - targets", "predictions - targets.squeeze()", "loss", 0,
        "(n, 1) minus (n,) is (n, n): every prediction meets every target, and the model learns "
        "the mean. Give both the same shape.",
    ),
    Mistake(
        "A halved loss", "linear-regression", "jax",
        "return optax.squared_error(", "return optax.l2_loss(", "loss", 0,
        "`optax.l2_loss` is half the square, which also halves the learning rate. "
        "Use `optax.squared_error`.",
    ),
    Mistake(
        "A sum for a mean", "linear-regression", "torch",
        "(predictions, targets)", '(predictions, targets, reduction="sum")', "loss", 0,
        "The factor is the number of rows in the batch. Take the mean.",
    ),
    Mistake(
        "Gradients not cleared", "linear-regression", "torch",
        "    optimizer.zero_grad()  # backward() adds to the gradients that are there\n", "",
        "update", 1,
        "`backward()` adds to `.grad`, so the first step is right and the second is not. "
        "Call `optimizer.zero_grad()` first.",
    ),
    Mistake(
        "Nesterov for plain momentum", "mlp", "torch",
        'settings["momentum"])', 'settings["momentum"], nesterov=True)', "update", 0,
        "Nesterov's first step is 1 + momentum times as long. Leave `nesterov` off.",
    ),
    Mistake(
        "Keras's stock Adam", "lstm", "tensorflow",
        "return PaperAdam(", "return keras.optimizers.Adam(", "update", 0,
        "Keras adds epsilon before the bias correction, and no constant makes up for that. "
        "Use `PaperAdam`.",
    ),
    Mistake(
        "Epsilon 1e-7 for 1e-8", "lstm", "torch", "eps=1e-8", "eps=1e-7", "update", 0,
        "1e-7 is Keras's default; PyTorch and Optax have 1e-8. Pass every hyperparameter.",
    ),
    Mistake(
        "PyTorch's second LSTM bias left trainable", "lstm", "torch",
        ".requires_grad_(False)", "", "update", 0,
        "Both biases get the same gradient, so their sum moves twice as far. "
        "Zeroing `bias_hh` is not enough: freeze it too.",
    ),
    Mistake(
        "Two LSTM gates swapped", "lstm", "torch",
        "x, _ = self.lstm(x)  # (batch, time, features)\n        x = x[:, -1]", SWAPPED,
        "forward pass", 0,
        "All three frameworks order the gates input, forget, cell, output: `i, f, g, o`.",
    ),
    Mistake(
        "The recurrence run across the batch", "lstm", "torch",
        ", batch_first=True", "", "forward pass", 0,
        "`nn.LSTM` takes time as its first axis unless it is given `batch_first=True`.",
    ),
    Mistake(
        "A square weight not transposed", "linear-layer", "torch",
        "x @ self.w", "nn.functional.linear(x, self.w)", "forward pass", 0,
        "`linear` wants (outputs, inputs), and a square matrix hides that from the shape check. "
        "Pass `self.w.T`, and test with sizes that all differ.",
        settings=("features=4", "units=4"),
    ),
    Mistake(
        "float32 where float64 was asked", "linear-regression", "jax",
        "param_dtype=workload.dtype, ", "", "forward pass", 0,
        "Flax makes float32 weights even when the input is float64, and promotion hides it in "
        "the output. Pass `param_dtype`.",
        dtype="float64",
    ),
    Mistake(
        "Batches off by one", "lstm", "torch",
        "in workload.schedule()", "in islice(workload.schedule(), 1, None)", "loss", 0,
        "Steps count from 0: step 0 trains on `batches[0]`.",
    ),
    Mistake(
        "A step skipped", "linear-regression", "jax",
        "optimizer.update(model, gradients)", SKIPPING, "update", 3,
        "Every step must update. After convergence this would be invisible, which is why the "
        "check looks at the first steps.",
    ),
]
# fmt: on

INTRODUCTION = """# Fourteen mistakes, and what the check says

Each of these trains without an error message, and most still converge. To try one, run
`tribench new TASK FRAMEWORK mine.py`, make the change, and run the command shown. Steps count
from 0. `benchmarks/studies/mistakes.py` makes this page from real runs."""


def check(mistake: Mistake, path: Path) -> CellResult:
    results = tribench.check(
        mistake.task,
        impl=mistake.plant(path),
        framework="numpy",  # the quickest shipped code to have beside it
        mode="eager",
        dtype=mistake.dtype,
        set=mistake.settings,
        progress=False,
    )
    return next(cell for cell in results.cells if cell.implementation == path.stem)


def section(mistake: Mistake, folder: Path) -> str:
    cell = check(mistake, folder / "mine.py")
    write_implementation(mistake.task, mistake.framework, folder / "right.py")
    right, wrong = ((folder / name).read_text().splitlines() for name in ("right.py", "mine.py"))
    changes = list(difflib.unified_diff(right, wrong, n=0, lineterm=""))[2:]
    diff = "\n".join(line for line in changes if line[1:].strip() and not line.startswith("@@"))
    said = "\n".join([*textwrap.wrap(cell.reason or "", 88), cell.check.details]).strip()
    settings = "".join(f" --set {setting}" for setting in mistake.settings)
    command = f"tribench check --impl mine.py --mode eager --dtype {mistake.dtype}{settings}"
    return (
        f"## {mistake.title}\n\nIn `{mistake.task}`, `{mistake.framework}`:\n\n"
        f"```diff\n{diff}\n```\n\n"
        f"```\n$ {command}\n{cell.verdict}: {said}\n```\n\n"
        f"**Fix.** {mistake.fix}"
    )


if __name__ == "__main__":
    print(INTRODUCTION)
    for each in MISTAKES:
        with TemporaryDirectory() as scratch:
            print("\n" + section(each, Path(scratch)))
