"""`tribench show`: the installed implementations, read as text."""

from collections.abc import Sequence

from tribench.errors import require_choice
from tribench.frameworks import REFERENCE, frameworks
from tribench.reports.listing import Listing, align
from tribench.results.provenance import sources_in
from tribench.tasks import tasks


def listing(task: str, names: Sequence[str] = ()) -> Listing:
    """A task's implementations side by side, for a terminal or a notebook."""
    require_choice("task", task, tasks())
    columns = {}
    for name in names or [name for name in frameworks() if name != REFERENCE]:
        require_choice("framework", name, frameworks())
        framework = frameworks()[name]
        own = f"{framework.folder.name}/{framework.task_file(task).name}"
        if own in (sources := sources_in(framework.folder)):
            columns[name] = own, sources
    return align(columns)
