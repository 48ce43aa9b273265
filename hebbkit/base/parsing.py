"""Parameters, from the forms in which people type them."""

import ast
import math
import re
from collections.abc import Iterable, Mapping
from typing import Any

from hebbkit.base.errors import InputError, unknown

FEWEST_PARAMETERS = 5  # that a cell must set to count as a notebook's parameters cell
LONGEST_RANGE = 1000
_YES = ("true", "yes", "1")
_NO = ("false", "no", "0")


def items(name: str, value: object) -> list[str]:
    """Split `1,2`, `1 2`, `[1, 2]` or a real list."""
    if isinstance(value, Iterable) and not isinstance(value, str):
        value = ",".join(map(str, value))
    text = re.sub(r"\s+%", "%", str(value))
    parts = re.findall(r"[^\s,;\[\]()'\"]+", text)
    if not parts:
        raise InputError(f"{name} is empty. Give one value, or several with commas between them.")
    return parts


def number(text: object) -> float:
    try:
        return float(str(text))
    except ValueError:
        return math.nan


def names(kind: str, value: object, known: Iterable[str]) -> list[str]:
    """Case and punctuation do not matter: `CIFAR-10` is `cifar10`."""
    plain = {re.sub("[-_]", "", name): name for name in known}
    chosen = []
    for name in items(kind, value):
        key = re.sub("[-_]", "", name.lower())
        if key not in plain:
            raise unknown(kind, name, plain.values())
        chosen.append(plain[key])
    return list(dict.fromkeys(chosen))


def whole(name: str, value: object, low: int, high: int) -> int:
    parsed = number(value)
    if not (low <= parsed <= high and parsed.is_integer()):
        raise InputError(f"{name} must be a whole number from {low} to {high}, not {value}.")
    return int(parsed)


def wholes(name: str, value: object, low: int, high: int) -> list[int]:
    """A list in which `0-4` stands for five numbers."""
    numbers: list[int] = []
    for part in items(name, value):
        ends = [whole(name, end, low, high) for end in re.split(r"(?<=\d)-", part, maxsplit=1)]
        if not 0 <= ends[-1] - ends[0] < LONGEST_RANGE:
            raise InputError(f"{name} {part} must run upwards, over at most {LONGEST_RANGE} numbers.")
        numbers += range(ends[0], ends[-1] + 1)
    return sorted(set(numbers))


def flag(name: str, value: object) -> bool:
    text = str(value).strip().lower()
    if text not in _YES + _NO:
        raise InputError(f"{name} must be True or False, not {value}.")
    return text in _YES


def is_auto(value: object) -> bool:
    return str(value).strip().lower() == "auto"


def flag_or_auto(name: str, value: object) -> bool | None:
    """None stands for `auto`."""
    if is_auto(value):
        return None
    if str(value).strip().lower() not in _YES + _NO:
        raise InputError(f"{name} must be True, False or auto, not {value}.")
    return flag(name, value)


def check_names(given: Iterable[str], known: list[str]) -> None:
    for name in given:
        if name not in known:
            raise unknown("parameter", name, known)


def _names_set(source: str) -> list[str]:
    """The names that a cell sets and never reads, leaving out those that begin with an underscore."""
    try:
        cell = ast.parse(source)
    except SyntaxError:
        return []
    targets = [line.targets[0] for line in cell.body if isinstance(line, ast.Assign)]
    names = [node for node in ast.walk(cell) if isinstance(node, ast.Name)]
    read = {name.id for name in names if isinstance(name.ctx, ast.Load)}
    written = [target.id for target in targets if isinstance(target, ast.Name)]
    return [name for name in written if name not in read and not name.startswith("_")]


def check_notebook(namespace: Mapping[str, Any], known: list[str]) -> None:
    """Refuse a misspelt name in the latest run of the parameters cell, or among papermill's."""
    history = namespace.get("In", [])
    injected = [source for source in history if source.startswith("# Parameters\n")]
    typed = [source for source in history if source not in injected]
    typed = [source for source in typed if len(set(_names_set(source)) & set(known)) >= FEWEST_PARAMETERS]
    for source in typed[-1:] + injected[-1:]:
        check_names(_names_set(source), known)
