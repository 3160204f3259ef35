"""`tribench show`: the installed implementations, read as text."""

from collections.abc import Sequence

from tribench.errors import require_choice
from tribench.frameworks import REFERENCE, SHARED, frameworks, package_folder
from tribench.reports.listing import Listing, align, is_tuned
from tribench.results.provenance import sources_in
from tribench.tasks import tasks
from tribench.user_folder import is_path, model_files


def listing(task: str, names: Sequence[str] = (), tuned: bool = False) -> Listing:
    """A task's implementations side by side, for a terminal or a notebook.

    With `tuned`, it is the code behind `fused` instead, which is the same for every task.
    """
    if task not in tasks() and is_path(task) and not tuned:
        own_files = (f for f in model_files(task) if f.framework in (names or frameworks()))
        return align({f.name: (f.path.name, {f.path.name: f.source}) for f in own_files})
    require_choice("task", task, tasks())
    columns = {}
    for name in names or [name for name in frameworks() if name != REFERENCE]:
        require_choice("framework", name, frameworks())
        framework = frameworks()[name]
        own = f"{framework.folder.name}/{framework.task_file(task).name}"
        if own in (sources := sources_in(framework.folder)):
            columns[name] = own, sources
    if not tuned:
        return align(columns)
    packages = [*(sources for _, sources in columns.values()), sources_in(package_folder(SHARED))]
    files = {path: code for each in packages for path, code in each.items()}
    return Listing(["tuned"], {path: [code] for path, code in files.items() if is_tuned(path)})
