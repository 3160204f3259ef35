"""An exercise must be the student's own work."""

from tribench.frameworks import REFERENCE
from tribench.harness.live import LiveCell
from tribench.tasks import tasks
from tribench.user_code import UserImplementation
from tribench.workers.messages import CellFailure
from tribench.workers.user_file import MODULE

# Shipped functions that run for a file which has no loop or step of its own.
LENT = ("fit", "batches", "compiled", "train_step", "<lambda>", "<genexpr>", "<listcomp>")


def require_no_imported_answer(user: UserImplementation) -> None:
    if user.is_exercise and (answers := list(filter(_holds_answers, user.imports))):
        raise CellFailure("error", f"the exercise imports {answers[0]}, which holds the answer")


def require_no_called_answer(live: LiveCell) -> None:
    """This builds the cell's model anew."""
    user = live.cell.implementation.user
    if not (user and user.is_exercise):
        return
    method = live.cell.spec.settings.get("method")
    for module, function in sorted(live.hosted.functions_run()):
        is_solver = module.endswith(".careful_solver") and method != "auto"
        is_solver |= (module, function) == (MODULE, "library") and method != "library"
        if is_solver or (_holds_answers(module) and function not in LENT):
            raise CellFailure("error", f"the exercise calls the answer: `{function}`, in {module}")


def _holds_answers(module: str) -> bool:
    package, _, name = module.partition(".")
    is_task_file = package.startswith("tribench_") and name.replace("_", "-") in tasks()
    return is_task_file or package == f"tribench_{REFERENCE}"
