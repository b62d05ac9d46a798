"""A rule's table from its children's, by a meaning over arrays."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from mentalese.grammar.arrays import Flags, Ints
from mentalese.grammar.cfg.array_meanings import (
    Array,
    ArrayMeaning,
    as_array,
    as_values,
    members_of,
)
from mentalese.grammar.cfg.keys import loose_key
from mentalese.grammar.errors import LanguageError
from mentalese.grammar.truth_tables.cases import NO_VALUE, UNKNOWN, Table, to_numbers, to_table
from mentalese.grammar.truth_tables.plain_steps import BindingStep, Step

_CHECKED_CALLS = 3
_MOST_CASES_HELD = 2_000_000


class _Group(NamedTuple):
    """Cases whose collections are equally long: those, and each body's cases by member."""

    cases: Ints
    collections: Array
    places: Mapping[int, Ints]


class ArrayStep:
    """Whatever arrays cannot hold, such as an undefined value, is left to the `plain` step."""

    def __init__(self, meaning: ArrayMeaning, plain: Step) -> None:
        self._meaning, self._plain, self._values = meaning, plain, plain.cases.values
        self._calls = 0
        self._groups: dict[Table, list[_Group] | None] = {}

    def __call__(self, *children: Table) -> Table:
        plain = self._plain
        sizes = plain.sizes if isinstance(plain, BindingStep) else [plain.size] * len(children)
        columns = [to_numbers(*pair) for pair in zip(children, sizes, strict=True)]
        if not plain.size or any(map(_has_gaps, columns)):
            return plain(*children)
        try:
            if isinstance(plain, BindingStep):
                return self._bind(plain, children, columns)
            return to_table(self._entries([self._array(column) for column in columns]))
        except (ArithmeticError, IndexError):  # perhaps only in cases that no program reaches
            return plain(*children)
        except Exception as error:
            error.add_note(f"raised by the meaning of {plain.rule.name}, which was given arrays")
            raise

    def _bind(self, plain: BindingStep, children: tuple[Table, ...], columns: list[Ints]) -> Table:
        first = next((at for at in range(len(children)) if at not in plain.inner), None)
        if first is None:
            return plain(*children)
        if children[first] not in self._groups:
            if len(self._groups) * plain.size > _MOST_CASES_HELD:
                self._groups.clear()
            self._groups[children[first]] = self._by_length(plain, columns[first])
        groups = self._groups[children[first]]
        if groups is None:
            return plain(*children)
        whole = {at: self._array(column) for at, column in enumerate(columns) if at != first}
        entries = np.empty(plain.size, dtype=np.int32)
        for cases, collections, places in groups:
            arrays = [
                # Each member's values lie together in memory, so that sums over them are quick.
                array[places[at]].swapaxes(0, 1) if at in places else array[cases]
                for at, array in whole.items()
            ]
            entries[cases] = self._entries([*arrays[:first], collections, *arrays[first:]])
        return to_table(entries)

    def _by_length(self, plain: BindingStep, column: Ints) -> list[_Group] | None:
        """None if a member is outside the domain."""
        collections = [members_of([self._values[number]]) for number in column.tolist()]
        keys = [[(self._values.number(member),) for member in one] for one in collections]
        lengths, groups = np.array([len(one) for one in keys]), []
        for length in np.unique(lengths):
            cases, places = np.flatnonzero(lengths == length), {}
            for at, inner in plain.inner.items():
                found = [[inner[case].get(key, -1) for key in keys[case]] for case in cases]
                places[at] = np.array(found, dtype=np.intp).T.copy()
                if (places[at] < 0).any():
                    return None
            shared = as_array([collections[case] for case in cases])
            shared.flags.writeable = False
            groups.append(_Group(cases, shared, places))
        return groups

    def _array(self, column: Ints) -> Array:
        if column.dtype == np.uint8:
            return column.view(bool)
        distinct, which = np.unique(column, return_inverse=True)
        return as_array([self._values[number] for number in distinct.tolist()])[which]

    def _entries(self, arrays: list[Array]) -> Ints | Flags:
        self._calls += 1
        if self._calls <= _CHECKED_CALLS:
            self._check_cases_are_apart(arrays)
        result = self._meaning.of_arrays(arrays, len(arrays[0]))
        if result.dtype == bool and result.ndim == 1:
            return result
        return np.array([self._values.number(value) for value in as_values(result)], np.int32)

    def _check_cases_are_apart(self, arrays: list[Array]) -> None:
        count = len(arrays[0])
        together = self._meaning.of_arrays([array.copy() for array in arrays], count)
        for case in range(0, count, 1 + count // 8):
            alone = self._meaning.of_arrays([array[[case]] for array in arrays], 1)
            if alone.dtype.kind == "f":
                same = np.allclose(alone, together[[case]], equal_nan=True)
            else:
                same = loose_key(alone) == loose_key(together[[case]])
            if not same:
                raise LanguageError(
                    f"the meaning of {self._plain.rule.name} gives a case one value alone and "
                    "another among others; the first axis runs over cases, and must not be mixed"
                )


def _has_gaps(column: Ints) -> bool:
    return column.dtype != np.uint8 and bool(((column == NO_VALUE) | (column == UNKNOWN)).any())
