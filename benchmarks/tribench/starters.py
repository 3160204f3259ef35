"""`tribench new`: writes the files that users edit, as working copies or as exercises."""

import ast
from collections.abc import Iterator
from pathlib import Path

from tribench.errors import InputError, require_choice
from tribench.frameworks import REFERENCE, frameworks, package_folder
from tribench.outputs import require_free, write_whole
from tribench.tasks import tasks
from tribench.user_folder import TASK_FILE

FUNCTIONS = {"forward": ("forward", "call", "__call__"), "update": ("train_step",)}
# Added to a prompt where the answer has this word, which only one framework uses.
ADVICE = {
    "backward()": "backward() adds to each weight's .grad, so clear the old gradients first",
    "no_grad()": "Update inside torch.no_grad(), or autograd records that too",
    "GradientTape": "A tf.GradientTape gives gradients only of what was computed inside it",
    "PaperAdam": "For Adam use PaperAdam, imported above: Keras's own adds epsilon before the bias "
    "correction, so it takes other steps than the paper's, PyTorch's and Optax's",
    "value_and_grad": "nnx.value_and_grad differentiates a function from the model to its loss",
    "nnx.Optimizer": "Wrap Optax's in nnx.Optimizer(model, ..., wrt=nnx.Param)",
    "time_loop": "time_loop(rnn.cell, x) runs one of the layers in self.lstm",
}


def write_implementation(task: str, framework: str, path: Path, exercise: bool = False) -> None:
    """A copy of the shipped file that says what it implements."""
    require_choice("task", task, tasks())
    require_choice("framework", framework, frameworks())
    if exercise and framework == REFERENCE:
        raise InputError(f"{REFERENCE} is the reference, and has no exercises; choose a framework")
    if path.stem in ("torch", "tensorflow", "keras", "jax", "flax", "optax", "numpy", "tribench"):
        raise InputError(
            f"{path.name} would be imported in place of {path.stem}; choose another name"
        )
    source = frameworks()[framework].task_file(task).read_text("utf-8")
    for answer, blank in blanks(task, source) if exercise else ():
        source = source.replace(answer, blank)
    head, _, body = source.partition("\n\n\n")
    declaration = f'TASK = "{task}"\nFRAMEWORK = "{framework}"' + "\nEXERCISE = True" * exercise
    require_free([path], otherwise="choose another name")
    write_whole(path, f"{head}\n\n{declaration}\n\n\n{body}".encode())


def write_folder(path: Path, example: str) -> None:
    """A copy of one of the example folders."""
    examples = package_folder("tribench_examples")
    require_choice(
        "example", example, sorted(p.parent.name for p in examples.glob(f"*/{TASK_FILE}"))
    )
    sources = {path / file.name: file for file in (examples / example).glob("*.py")}
    require_free(sources, otherwise="choose another folder")
    for target, source in sources.items():
        write_whole(target, source.read_bytes())


def blanks(task: str, source: str) -> Iterator[tuple[str, str]]:
    """Each part of a shipped file that an exercise leaves open, and the line that replaces it."""
    lines, prompts = source.splitlines(keepends=True), tasks()[task].blanks
    functions = [node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.FunctionDef)]
    for number, (part, prompt) in enumerate(prompts.items(), 1):
        function = next(node for node in functions if node.name in FUNCTIONS.get(part, (part,)))
        start, indent = function.body[0].lineno - 1, " " * function.body[0].col_offset
        while lines[start - 1].lstrip().startswith("#"):
            start -= 1
        answer = "".join(lines[start : function.end_lineno])
        advice = [text for word, text in ADVICE.items() if word in answer]
        whole = ". ".join([f"Blank {number} of {len(prompts)}: {prompt}", *advice])
        yield answer, f'{indent}raise NotImplementedError("{whole}")\n'
