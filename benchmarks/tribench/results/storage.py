"""Results as JSON: written atomically, and read with every field checked."""

import json
import math
from dataclasses import MISSING, Field, fields, is_dataclass
from pathlib import Path
from types import UnionType
from typing import Any, Literal, Union, get_args, get_origin

from tribench.errors import InputError
from tribench.outputs import write_whole
from tribench.results.records import FORMAT, UNSAVED, Results
from tribench.results.summary import summarise


def to_json(results: Results) -> str:
    document = _plain(results)
    for workload in results.private_workloads:
        document["samples"][workload] |= {"x": [], "y": [], "trend": []}
        for cell in (cell for cell in document["cells"] if cell["workload"] == workload):
            cell["before"] = cell["after"] = []
    return json.dumps(document, indent=1, allow_nan=False) + "\n"


def save(results: Results, path: Path) -> None:
    write_whole(path, to_json(results).encode())


def load(path: str | Path) -> Results:
    try:
        document = json.loads(Path(path).read_bytes())
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is damaged, or is not JSON: {error}") from None
    version = document.get("format") if isinstance(document, dict) else None
    if not isinstance(version, int):
        raise InputError(f"{path} is not a tribench results file")
    if version > FORMAT:
        raise InputError(f"{path} has format {version}, from a newer tribench: upgrade to read it")
    try:
        results = _typed(Results, document, "")
        if version == 1:
            _drop_times_of_failed_cells(results)
        _require_sense(results)
    except ValueError as error:
        raise InputError(f"{path} is damaged: {error}") from None
    return results


def _saved_fields(kind: Any) -> list[Field[Any]]:
    return [each for each in fields(kind) if each.metadata != UNSAVED]


def _plain(value: Any) -> Any:
    if is_dataclass(value):
        return {each.name: _plain(getattr(value, each.name)) for each in _saved_fields(value)}
    if isinstance(value, dict):
        return {key: _plain(each) for key, each in value.items()}
    if isinstance(value, list):
        return list(map(_plain, value))
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _typed(kind: Any, value: Any, where: str) -> Any:
    origin, arguments = get_origin(kind), get_args(kind)
    if kind is Any:
        return value
    if origin in (UnionType, Union):  # something, or None
        return None if value is None else _typed(arguments[0], value, where)
    if origin is Literal:
        if value not in arguments:
            raise ValueError(f"{where.lstrip('.')} is not one of {', '.join(arguments)}")
        return value
    expected: Any = (
        dict if is_dataclass(kind) else (int, float) if kind is float else origin or kind
    )
    if not isinstance(value, expected):
        raise ValueError(f"{where.lstrip('.')} is of the wrong type")
    if origin is list:
        return [_typed(arguments[0], each, f"{where}[{i}]") for i, each in enumerate(value)]
    if origin is dict:
        return {key: _typed(arguments[1], each, f"{where}.{key}") for key, each in value.items()}
    if isinstance(kind, type) and is_dataclass(kind):
        given = {}
        for each in _saved_fields(kind):
            if each.name in value:
                given[each.name] = _typed(each.type, value[each.name], f"{where}.{each.name}")
            elif each.default is MISSING and each.default_factory is MISSING:
                raise ValueError(f"{f'{where}.{each.name}'.lstrip('.')} is missing")
        return kind(**given)
    return value


def _drop_times_of_failed_cells(results: Results) -> None:
    """Format 1 kept the earlier rounds of a cell that failed in a later one."""
    failed = [cell for cell in results.cells if cell.verdict != "agrees" and cell.rounds]
    for cell in failed:
        cell.rounds, cell.speedups = [], {}
        cell.step_seconds = cell.first_call_seconds = cell.recipe_seconds = None
        cell.ratio_to_fastest = cell.standing = cell.break_even_steps = None
    if failed:  # its rivals were ranked against it
        for cell in results.cells:
            cell.ratio_to_fastest = cell.standing = None
        _require_sense(results)
        summarise(results)


def _require_sense(results: Results) -> None:
    for cell in results.cells:
        times = [
            [*(r.samples or [0]), r.control_seconds, r.first_call_seconds] for r in cell.rounds
        ]
        if cell.machine not in results.environment.machines:
            raise ValueError(f"{cell.name} has an unknown machine")
        if not all(0 < seconds < math.inf for each in times for seconds in each):
            raise ValueError(f"{cell.name} has a time that is missing or not above zero")
        if cell.verdict != "agrees" and (cell.rounds or cell.step_seconds):
            raise ValueError(f"{cell.name} has a time, although it does not agree")
        derived = (cell.step_seconds, cell.first_call_seconds)
        if bool(cell.rounds) != all(derived) or (cell.recipe_seconds and not cell.rounds):
            raise ValueError(f"{cell.name} has only some of its times")
        if cell.rounds and not any(each.cold for each in cell.rounds):
            raise ValueError(f"{cell.name} has no first round")
        if (cell.losses or cell.after) and cell.workload not in results.samples:
            raise ValueError(f"samples.{cell.workload} is missing")
