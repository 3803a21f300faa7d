"""Validation of the arguments of commands and `Dataset` methods. Each error names the parameter and its value."""

import reprlib
from collections.abc import Collection, Iterable, Mapping
from numbers import Integral
from os import PathLike
from pathlib import Path
from typing import Any

from kvqa_build.errors import KvqaError, format_suggestion

_MAX_INT64 = 2**63 - 1


def validate_integer(parameter: str, value: object, minimum: int, maximum: int = _MAX_INT64) -> int:
    """Return `value` as an `int`. Settings need this before they are saved: a seed of `None` would not decode."""
    if not (isinstance(value, Integral) and minimum <= int(value) <= maximum):
        has_upper_bound = maximum < _MAX_INT64 or (isinstance(value, Integral) and int(value) > maximum)
        bounds = f"from {minimum} to {maximum}" if has_upper_bound else f">= {minimum}"
        raise KvqaError(f"{parameter} must be an integer {bounds}, got {value!r}")
    return int(value)


def validate_number(parameter: str, value: Any) -> float:
    try:
        return float(value)
    except (TypeError, ValueError, OverflowError):
        raise KvqaError(f"{parameter} must be a number, got {value!r}") from None


def validate_choice(parameter: str, value: str, choices: Collection[str]) -> None:
    if not (isinstance(value, str) and value in choices):
        raise KvqaError(f"unknown {parameter} {value!r}; {format_suggestion(str(value), choices)}")


def validate_numbers(parameter: str, values: Any) -> tuple[float, ...]:
    if isinstance(values, str | bytes | Mapping) or not isinstance(values, Iterable):
        raise KvqaError(f"{parameter} must be a sequence of numbers, got {values!r}")
    return tuple(validate_number(f"{parameter}[{index}]", value) for index, value in enumerate(values))


def validate_mapping(parameter: str, value: Any) -> dict[str, Any]:
    """Return `value`, which may be a mapping, key-value pairs or None, as a new `dict`."""
    try:
        return dict(value or {})
    except (TypeError, ValueError):
        raise KvqaError(f"{parameter} must be a mapping, got {value!r}") from None


def validate_path(parameter: str, value: object) -> Path:
    if not isinstance(value, str | PathLike):
        raise KvqaError(f"{parameter} must be a path, got {reprlib.repr(value)}")
    return Path(value)


def validate_list(parameter: str, value: object) -> list[Any]:
    """Return strings or paths as a list. A single one is accepted too."""
    items = list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]
    if not all(isinstance(item, str | PathLike) for item in items):
        raise KvqaError(f"{parameter} must be a string, a path or a sequence of them, got {reprlib.repr(value)}")
    return items
