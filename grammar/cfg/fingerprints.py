"""Telling whether a value of any type has changed.

Copying values, so that a change did no harm, would break those that are compared by identity.
"""

from __future__ import annotations

import enum
import io
import pickle
import sys
from collections.abc import Iterable, Iterator, MappingView
from decimal import Decimal
from fractions import Fraction
from functools import cached_property
from types import FunctionType, MappingProxyType
from typing import Any

import numpy as np

from mentalese.grammar.cfg.meanings import Body
from mentalese.grammar.errors import LanguageError

SCALARS = frozenset({int, float, bool, str, bytes, complex, range, type(None), Fraction, Decimal})
"""Types whose values never change, and hold nothing that can."""

_MAX_BYTES = 20_000_000  # of the values that one watch keeps alive, roughly
_BYTES_AN_ENTRY = 1_000


class Watch:
    """Remembers the fingerprints that values had when they were first seen."""

    def __init__(self, *values: object) -> None:
        # Both are by id, and hold the value so that its id is not reused.
        self.fixed: dict[int, object] = {}
        self._changeable: dict[int, tuple[object, int]] = {}
        self._values, self._bytes = values, 0
        for value in values:
            self.first_fingerprint(value)

    def __reduce__(self) -> tuple[type[Watch], tuple[object, ...]]:
        return Watch, self._values  # ids and fingerprints hold in one process only

    def has_changed(self, value: object) -> bool:
        if (known := self._changeable.get(id(value))) is not None:
            return known[1] != fingerprint(value)
        self.first_fingerprint(value)
        return False

    def first_fingerprint(self, value: object) -> int | None:
        """None stands for a value that cannot change."""
        if type(value) in SCALARS or id(value) in self.fixed:
            return None
        if (known := self._changeable.get(id(value))) is not None:
            return known[1]
        if self._bytes > _MAX_BYTES:
            self.fixed.clear()
            self._changeable.clear()
            self._bytes = 0
        if self._is_fixed(value):
            self.fixed[id(value)] = value
            self._bytes += _BYTES_AN_ENTRY + _rough_size(value)
            return None
        contents = _written(value)
        self._changeable[id(value)] = value, hash(contents)
        self._bytes += _BYTES_AN_ENTRY + len(contents)
        return hash(contents)

    def _is_fixed(self, value: object) -> bool:
        if isinstance(value, (tuple, frozenset)) and not hasattr(value, "__dict__"):
            return is_flat(value) or all(self.first_fingerprint(part) is None for part in value)
        return isinstance(value, (enum.Enum, np.number, np.bool_, Body))


def is_flat(items: Iterable[object]) -> bool:
    return SCALARS.issuperset(map(type, items))


def _rough_size(value: object) -> int:
    """The bytes of a value that cannot change, taking its items to be like the first."""
    if isinstance(value, (tuple, frozenset)) and value:
        return len(value) * sys.getsizeof(next(iter(value)))
    return 0


def fingerprint(value: object) -> int:
    """A number that changes if anything that `value` holds does."""
    return hash(_written(value))


def _written(value: Any) -> bytes:
    if type(value) in (list, set) and is_flat(value):
        return pickle.dumps(value)
    file = io.BytesIO()
    _Contents(file).dump(value)
    return file.getvalue()


class _Contents(pickle.Pickler):
    """Writes what any object holds. Pickle knows the way into most; nothing is ever read back."""

    def reducer_override(self, value: Any) -> Any:
        if value is tuple:
            return NotImplemented
        if isinstance(value, Iterator):
            raise LanguageError(
                f"an input or a value holds a {type(value).__name__}, which can be used only "
                "once; programs share their values, so make it a tuple"
            )
        # As a state, contents are written after the object itself, so they may lead back to it.
        return tuple, (), _contents(value)


def _contents(value: Any) -> object:
    if isinstance(value, type | Body):
        return id(value)
    if isinstance(value, np.ndarray) and type(value) is np.ndarray and not value.dtype.hasobject:
        return value.shape, value.dtype.str, value.tobytes()
    if type(value).__module__ == "torch" and hasattr(value, "tolist"):
        return value.tolist()
    try:
        # Pickle refuses functions and views of other objects.
        if isinstance(value, FunctionType):
            enclosed = [cell.cell_contents for cell in value.__closure__ or ()]
            return enclosed, value.__defaults__, value.__kwdefaults__, vars(value)
        if isinstance(value, memoryview):
            return value.tobytes()
        if isinstance(value, MappingProxyType):
            return list(value.items())
        if isinstance(value, MappingView) and isinstance(value, Iterable):
            return list(value)
        recipe = [*value.__reduce_ex__(4), None, None, None]
    except (TypeError, ValueError, RuntimeError, pickle.PicklingError):
        return id(value)  # such as a module or a lock
    arguments, state, items, pairs = recipe[1:5]
    if isinstance(state, dict):
        kind = type(value)
        cached = [k for k in state if isinstance(getattr(kind, str(k), None), cached_property)]
        state = {key: part for key, part in state.items() if key not in cached} or None
    return arguments, state, list(items or ()), list(pairs or ())
