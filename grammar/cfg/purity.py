"""Guards for values that are stored and reused, which is sound only if meanings are pure."""

from __future__ import annotations

import enum
import io
import itertools
import pickle
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager
from decimal import Decimal
from fractions import Fraction
from functools import cached_property, partial
from types import FunctionType
from typing import Any

import numpy as np

from mentalese.grammar.cfg.keys import is_data, strict_key
from mentalese.grammar.cfg.meanings import Body, Lazy, Meaning
from mentalese.grammar.errors import LanguageError, LimitError, ModelError

MAX_ITEMS = 1_000_000  # of an iterator that a meaning returns
_REPEATED_CALLS = 50
_MAX_WATCHED = 5_000
_SCALARS = frozenset({int, float, bool, str, bytes, complex, range, type(None), Fraction, Decimal})


class RandomChoiceError(ModelError):
    """`pyro.sample` was called where a result must not vary."""


def no_random_choices() -> AbstractContextManager[Any]:
    """A block in which `pyro.sample` raises."""
    from pyro.poutine.messenger import Messenger

    class Refusal(Messenger):
        def _pyro_sample(self, site: dict[str, Any]) -> None:
            raise RandomChoiceError(
                f"{site['name']!r} was sampled where a result must not vary: "
                "only a meaning may call pyro.sample, and only under learn"
            )

    return Refusal()


def guarded(meanings: Mapping[str, Meaning], *, may_vary: bool = False) -> dict[str, Meaning]:
    """`meanings`, made to raise if they change a value or, unless `may_vary`, do not repeat."""
    guard = Guard()
    result = dict(meanings)
    for name, meaning in meanings.items():
        who = f"the meaning of {name}"
        if isinstance(meaning, Lazy):
            result[name] = Lazy(guard.around(who, meaning.function))
        elif callable(meaning):
            result[name] = guard.around(who, meaning, 0 if may_vary else _REPEATED_CALLS)
    return result


class _LentBody(Body):
    """A body whose results are shown to `note`, since a meaning could change those too."""

    def __init__(self, function: Callable[..., object], note: Callable[[object], object]) -> None:
        self.function, self._note = function, note

    def __call__(self, *values: object) -> object:
        return self._note(self.function(*values))


class Guard:
    """Takes a fingerprint of each value that could change, and compares it at every use.

    Copying the values instead would break those that are compared by identity.
    """

    def __init__(self) -> None:
        # By id: the value, so that its id is not reused, and its fingerprint if it can change.
        self._watched: dict[int, tuple[object, int | None]] = {}

    def around(
        self, who: str, function: Callable[..., Any], repeats: int = 0
    ) -> Callable[..., Any]:
        """`function`, guarded. Its first `repeats` calls are made twice, and must agree."""

        def call(*arguments: Any) -> Any:
            nonlocal repeats
            for argument in arguments:
                if type(argument) not in _SCALARS:
                    value = self._call_watching(who, function, arguments)
                    break
            else:
                value = function(*arguments)
                if type(value) not in _SCALARS:
                    value = self._kept(who, value)
            # A second call of a body would count twice against the budget of recursive calls.
            if repeats and not any(map(callable, arguments)):
                repeats -= 1
                again = self._call_watching(who, function, arguments)
                if is_data(value) and strict_key(again) != strict_key(value):
                    raise LanguageError(
                        f"{who} gave two results for the same arguments; "
                        "make random choices with pyro.sample"
                    )
            return value

        return call

    def _call_watching(self, who: str, function: Callable[..., Any], arguments: Any) -> Any:
        lent: list[tuple[object, int]] = []
        given = [self._lend(lent, argument) for argument in arguments]
        try:
            value = function(*given)
            return value if type(value) in _SCALARS else self._kept(who, value)
        finally:  # even if it raised, since an arithmetic error does not end the work
            if lent and any(fingerprint(argument) != before for argument, before in lent):
                raise LanguageError(
                    f"{who} changed an argument in place; "
                    "programs share their values, so make a new one"
                )

    def _lend(self, lent: list[tuple[object, int]], value: object) -> object:
        """Note `value` in `lent` if it can change. For a body, note whatever it returns."""
        if type(value) in _SCALARS:
            return value
        if isinstance(value, Body):
            return _LentBody(value.function, partial(self._lend, lent))
        if (before := self._first_fingerprint(value)) is not None:
            lent.append((value, before))
        return value

    def _kept(self, who: str, value: object) -> object:
        """A result as it can be shared: an iterator, which would be used up, becomes a tuple."""
        if type(value) is frozenset:
            return value
        if isinstance(value, Iterator):
            value = tuple(itertools.islice(value, MAX_ITEMS + 1))
            if len(value) > MAX_ITEMS:
                raise LimitError(f"{who} gave an iterator of more than {MAX_ITEMS:,} items")
        seen = id(value) in self._watched
        before = self._first_fingerprint(value)
        if seen and before is not None and before != fingerprint(value):
            raise LanguageError(
                f"{who} gave an earlier value, changed in place; "
                "programs share their values, so make a new one"
            )
        return value

    def _first_fingerprint(self, value: object) -> int | None:
        """The fingerprint that `value` had when first seen, or None if it cannot change."""
        if (known := self._watched.get(id(value))) is not None:
            return known[1]
        if isinstance(value, tuple | frozenset) and not hasattr(value, "__dict__"):
            fixed = _SCALARS.issuperset(map(type, value)) or all(
                type(part) in _SCALARS or self._first_fingerprint(part) is None for part in value
            )
        else:
            fixed = isinstance(value, enum.Enum | np.number | np.bool_ | Body)
        first = None if fixed else fingerprint(value)
        if len(self._watched) > _MAX_WATCHED:
            self._watched.clear()
        self._watched[id(value)] = value, first
        return first


def fingerprint(value: Any) -> int:
    """A number that changes if anything that `value` holds does."""
    if type(value) in (list, set) and _SCALARS.issuperset(map(type, value)):
        return hash(pickle.dumps(value))
    file = io.BytesIO()
    _Contents(file).dump(value)
    return hash(file.getvalue())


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
        if isinstance(value, FunctionType):
            return [cell.cell_contents for cell in value.__closure__ or ()], value.__defaults__
        recipe = [*value.__reduce_ex__(4), None, None, None]
    except (TypeError, ValueError, RuntimeError, pickle.PicklingError):
        return id(value)  # such as a module or a lock
    arguments, state, items, pairs = recipe[1:5]
    if isinstance(state, dict):
        kind = type(value)
        cached = [k for k in state if isinstance(getattr(kind, str(k), None), cached_property)]
        state = {key: part for key, part in state.items() if key not in cached} or None
    return arguments, state, list(items or ()), list(pairs or ())
