"""Starts a worker under any Python, whether or not tribench is installed for it.

Run as a script, with the folders that hold tribench's packages as its arguments.
"""

import sys
from importlib.machinery import ModuleSpec, PathFinder
from typing import Any


class OwnPackages:
    """Finds tribench's packages, and nothing else that may lie in those folders."""

    @staticmethod
    def find_spec(name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name.startswith("tribench") and path is None:
            return PathFinder.find_spec(name, ROOTS)
        return None


if __name__ == "__main__":
    ROOTS = sys.argv[1:]
    sys.meta_path.insert(0, OwnPackages)

    from tribench.workers.serve import serve

    serve()
