"""An exercise must be the student's own work."""

from tribench.frameworks import REFERENCE
from tribench.harness.live import LiveCell
from tribench.tasks import tasks
from tribench.user_code import UserImplementation
from tribench.workers.messages import CellFailure
from tribench.workers.user_file import MODULE

UNNAMED = ("<lambda>", "<genexpr>", "<listcomp>")  # within the shipped functions that are lent


def require_no_imported_answer(user: UserImplementation) -> None:
    for module in user.imports if user.is_exercise else ():
        if _holds_answers(module, user):
            raise CellFailure("error", f"the exercise imports {module}, which holds the answer")


def require_no_called_answer(live: LiveCell) -> None:
    """This builds the cell's model anew."""
    user = live.cell.implementation.user
    if not (user and user.is_exercise):
        return
    # An exercise from before task files had a loop imports no `script`, and is lent the loop.
    lent = live.hosted.describe().lent
    if lent and "tribench.script" in user.imports:
        raise CellFailure("error", f"the exercise has no `{'`, `'.join(lent)}` of its own")
    allowed = (*lent, *UNNAMED) if lent else ()
    method = live.cell.spec.settings.get("method")
    for module, function in sorted(live.hosted.functions_run()):
        is_solver = module.endswith((".careful_solver", ".exact_solver")) and method != "auto"
        is_solver |= (module, function) == (MODULE, "library") and method != "library"
        if is_solver or (_holds_answers(module, user) and function not in allowed):
            raise CellFailure("error", f"the exercise calls the answer: `{function}`, in {module}")


def _holds_answers(module: str, user: UserImplementation) -> bool:
    package, _, name = module.partition(".")
    is_task_file = package.startswith("tribench_") and name.replace("_", "-") in tasks()
    return is_task_file or (package == f"tribench_{REFERENCE}" and user.framework != REFERENCE)
