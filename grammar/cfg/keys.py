"""When two values are the same, as hashable keys."""

from __future__ import annotations

import dataclasses
from collections.abc import Hashable, Mapping, Set
from decimal import Decimal
from typing import Any

import numpy as np

_NAN = object()
_TRUTHS = (bool, False), (bool, True)
_OWN_KEYS = frozenset({int, str})


def strict_key(value: Any) -> Hashable:
    """Equal only for values that no meaning can tell apart: 1, 1.0 and True differ, as do ±0.0.

    A value of an unknown class is judged by its own equality, or by identity if it has no hash.
    """
    kind: Any = type(value)
    if kind is int or kind is str:
        return value
    if kind is bool:
        return _TRUTHS[value]
    if kind is float:
        return (value,) if value and value == value else (float, repr(value))
    if (kind is tuple or kind is list) and _OWN_KEYS.issuperset(map(type, value)):
        return kind, tuple(value)
    if kind is tuple or kind is list or (isinstance(value, tuple) and hasattr(kind, "_fields")):
        return kind, tuple(map(strict_key, value))
    if kind is frozenset or kind is set:
        plain = _OWN_KEYS.issuperset(map(type, value))
        return kind, frozenset(value if plain else map(strict_key, value))
    if kind is dict:
        return kind, strict_key(list(value.items()))
    if kind is np.ndarray or isinstance(value, np.generic):
        content = strict_key(value.tolist()) if value.dtype.hasobject else value.tobytes()
        return kind, value.dtype, value.shape, content
    if kind is complex or kind is Decimal:
        return kind, repr(value)
    if kind.__module__ == "torch" and hasattr(value, "numpy"):
        return kind, strict_key(value.detach().numpy())
    if kind.__eq__ is not object.__eq__ and dataclasses.is_dataclass(value):
        return kind, strict_key([getattr(value, field.name) for field in dataclasses.fields(kind)])
    return kind, _hashable(value, by_equality=False)


def is_data(value: Any) -> bool:
    """Whether `value` is made only of things whose key does not rest on their identity."""
    if isinstance(value, tuple | list | Set):
        return all(map(is_data, value))
    if isinstance(value, np.ndarray):
        return not value.dtype.hasobject
    return type(value) in (int, float, bool, str) or isinstance(value, np.generic)


def loose_key(value: Any) -> Hashable:
    """Equal for values that a user would call the same answer.

    Numbers are compared by value, and NaN equals NaN. Lists, tuples and arrays are compared by
    their items; sets and ranges by their members.
    """
    if type(value) is int or type(value) is str:
        return value
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, float | complex):
        return value if value == value else _NAN
    if isinstance(value, tuple | list):
        return tuple(map(loose_key, value))
    if isinstance(value, Set | range):
        return frozenset(map(loose_key, value))
    if isinstance(value, Mapping):
        return Mapping, frozenset(map(loose_key, value.items()))
    return _hashable(value, by_equality=True)


def _hashable(value: Any, by_equality: bool) -> Hashable:
    try:
        hash(value)
    except (TypeError, ValueError):  # a writable memoryview raises the second
        return _Unhashable(value, by_equality)
    return value


@dataclasses.dataclass(eq=False)
class _Unhashable:
    """Stands for a value in a key, and keeps it alive so that its `id` is not reused."""

    value: object
    by_equality: bool

    def __hash__(self) -> int:
        return 0 if self.by_equality else id(self.value)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Unhashable) and (
            self.value is other.value or (self.by_equality and bool(self.value == other.value))
        )
