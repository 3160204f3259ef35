"""Results as JSON: written atomically, and read with every field checked."""

import json
import math
import os
from dataclasses import MISSING, asdict, fields, is_dataclass
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, get_args, get_origin

from tribench.errors import InputError
from tribench.results.records import FORMAT, VERDICTS, Results


def to_json(results: Results) -> str:
    return json.dumps(_finite(asdict(results)), indent=1, allow_nan=False) + "\n"


def save(results: Results, path: Path) -> None:
    """A reader, or a crash, finds either the old file or the new one, whole."""
    partial = path.with_name(f".{path.name}.partial")
    with partial.open("w", encoding="utf-8") as file:
        file.write(to_json(results))
        file.flush()
        os.fsync(file.fileno())
    partial.replace(path)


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
        _require_sense(results)
    except ValueError as error:
        raise InputError(f"{path} is damaged: {error}") from None
    return results


def _finite(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _finite(each) for key, each in value.items()}
    if isinstance(value, list):
        return list(map(_finite, value))
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _typed(kind: Any, value: Any, where: str) -> Any:
    origin, arguments = get_origin(kind), get_args(kind)
    if kind is Any or (value is None and NoneType in arguments and origin is UnionType):
        return value
    if origin is UnionType:
        return _typed(arguments[0], value, where)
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
        for each in fields(kind):
            if each.name in value:
                given[each.name] = _typed(each.type, value[each.name], f"{where}.{each.name}")
            elif each.default is MISSING and each.default_factory is MISSING:
                raise ValueError(f"{f'{where}.{each.name}'.lstrip('.')} is missing")
        return kind(**given)
    return value


def _require_sense(results: Results) -> None:
    for cell in results.cells:
        times = [
            [*(r.samples or [0]), r.control_seconds, r.first_call_seconds] for r in cell.rounds
        ]
        if cell.verdict not in VERDICTS or cell.machine not in results.environment.machines:
            raise ValueError(f"{cell.name} has an unknown verdict or machine")
        if not all(0 < seconds < math.inf for each in times for seconds in each):
            raise ValueError(f"{cell.name} has a time that is missing or not above zero")
        if cell.verdict != "agrees" and (cell.rounds or cell.step_seconds):
            raise ValueError(f"{cell.name} has a time, although it does not agree")
