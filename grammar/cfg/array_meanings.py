"""Meanings written over many cases at once, as NumPy arrays."""

from __future__ import annotations

import dataclasses
import inspect
import operator
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mentalese.grammar.cfg.meanings import Body
from mentalese.grammar.errors import LanguageError

Array = NDArray[Any]


class ArrayMeaning:
    """A function of arrays. Called as any other meaning is, it makes arrays of one case."""

    def __init__(self, function: Callable[..., ArrayLike]) -> None:
        self.function = function
        with suppress(ValueError):  # some built-in functions have no signature
            self.__signature__ = inspect.signature(function)

    def __call__(self, *arguments: object) -> object:
        plain = [argument for argument in arguments if not isinstance(argument, Body)]
        arrays = [
            as_array([argument(member) for member in members_of(plain)])[None]
            if isinstance(argument, Body)
            else as_array([argument])
            for argument in arguments
        ]
        return as_values(self.of_arrays(arrays, 1))[0]

    def of_arrays(self, arrays: Sequence[Array], cases: int) -> Array:
        result = np.asarray(self.function(*arrays))
        if not arrays:
            return np.broadcast_to(result, (cases, *result.shape))
        if result.shape[:1] != (cases,):
            raise LanguageError(
                f"a meaning over arrays must return an entry for each of its {cases} case(s), "
                f"not an array of shape {result.shape}"
            )
        return result


def over_arrays(function: Callable[..., ArrayLike]) -> ArrayMeaning:
    """Make a meaning that `Episodes` can run on all inputs in one call.

    Parameters
    ----------
    function : callable
        It gets an array for each nonterminal, with an entry for each case, and returns such an
        array. Tuples come as rows, and dicts, named tuples and dataclasses as records. A child that
        binds a variable comes with a column for each member of the first child that binds none.

    Returns
    -------
    ArrayMeaning
        A meaning for `Grammar`. Everything else runs it on one case at a time.

    Examples
    --------
    >>> some_even = mt.Grammar(
    ...     's: "some(" set "," bind{n, b} ")"\\nb: "even(" n ")"\\nset: "S"\\nn: VAR',
    ...     meanings={
    ...         "s": mt.over_arrays(lambda members, body: body.any(axis=1)),
    ...         "b": mt.over_arrays(lambda n: n % 2 == 0),
    ...         "set": mt.INPUT,
    ...     },
    ... )
    >>> some_even.evaluate("some(S,n1.even(n1))", (1, 4))
    True
    """
    if not callable(function):
        raise LanguageError(f"over_arrays takes a function, not {function!r}")
    return ArrayMeaning(function)


def members_of(plain_arguments: Sequence[object]) -> Collection[object]:
    """What the variable of a binding meaning over arrays ranges over."""
    if not plain_arguments or not isinstance(plain_arguments[0], Collection):
        raise LanguageError(
            "in a meaning over arrays, a bound variable ranges over the first child that binds "
            'none, which must be a collection, as in "some(" set "," bind{x, s} ")"'
        )
    return plain_arguments[0]


def as_array(values: Sequence[Any]) -> Array:
    """An entry for each value. What NumPy cannot hold without changing it stays an object."""
    if not values:
        return np.zeros(0, dtype=bool)
    if len(set(map(type, values))) > 1:
        return _objects(values)
    if names := _field_names(values[0]):
        if any(_field_names(value) != names for value in values):
            return _objects(values)
        get: Any = operator.getitem if isinstance(values[0], Mapping) else getattr
        columns = [_scalars([get(value, name) for value in values]) for name in names]
        return np.rec.fromarrays(
            columns, [(n, c.dtype) for n, c in zip(names, columns, strict=True)]
        )
    if isinstance(values[0], tuple | list) and len(set(map(len, values))) == 1:
        return _scalars([item for value in values for item in value]).reshape(len(values), -1)
    if isinstance(values[0], np.ndarray) and len({value.shape for value in values}) == 1:
        return np.stack(values)
    return _scalars(values)


def as_values(array: Array) -> list[object]:
    """Python's own values. A row becomes a tuple."""
    return array.tolist() if array.ndim == 1 else [tuple(as_values(row)) for row in array]


def _field_names(value: object) -> list[str]:
    if isinstance(value, Mapping):
        return sorted(value) if all(isinstance(key, str) for key in value) else []
    if dataclasses.is_dataclass(value):
        return [field.name for field in dataclasses.fields(value)]
    return list(getattr(value, "_fields", ()))


def _scalars(values: Sequence[object]) -> Array:
    kinds = set(map(type, values))
    if kinds <= {int, float} or (len(kinds) == 1 and np.isscalar(values[0])):
        return np.array(values)
    return _objects(values)


def _objects(values: Sequence[object]) -> Array:
    return np.fromiter(values, dtype=object, count=len(values))
