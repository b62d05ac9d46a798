"""Numbers for distinct values, and for distinct rows of such numbers."""

from __future__ import annotations

import itertools
import sys
from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np

from mentalese.grammar.arrays import Ints
from mentalese.grammar.cfg.fingerprints import SCALARS, is_flat
from mentalese.grammar.cfg.keys import strict_key
from mentalese.grammar.compiled import compiled
from mentalese.grammar.errors import LanguageError

_BYTES_AN_ENTRY = 150
_MEASURE_EVERY = 8
_CONTAINERS = (tuple, list, set, frozenset, dict)
_PARTS_MEASURED = 4


class ValueTable:
    """Gives equal numbers to values that no meaning can tell apart."""

    def __init__(self) -> None:
        self.values: list[Any] = []
        self.bytes = 0  # a rough figure, for the values and their keys
        self._numbers: dict[Hashable, int] = {}
        self._floats: dict[float, int] = {}  # the commonest values are spared making a key

    def number(self, value: object) -> int:
        count, kind = len(self.values), type(value)
        if kind is int or kind is str:
            number = self._numbers.setdefault(value, count)
        elif type(value) is float and value and value == value:
            number = self._floats.setdefault(value, count)
        else:
            number = self._numbers.setdefault(strict_key(value), count)
        if number == count:
            self.values.append(value)
            size = sys.getsizeof(value) if kind in SCALARS else 2 * _bytes_in(value)  # with its key
            self.bytes += size + _BYTES_AN_ENTRY
        return number

    def numbers(self, values: Iterable[Any]) -> Ints:
        known, floats, table, found = self._numbers, self._floats, self.values, []
        before = count = len(table)
        for value in values:
            if type(value) is float and value and value == value:
                number = floats.setdefault(value, count)
            elif type(value) is int:
                number = known.setdefault(value, count)
            else:
                number = known.setdefault(strict_key(value), count)
            if number == count:
                table.append(value)
                count += 1
            found.append(number)
        measured = sum(map(sys.getsizeof, table[before::_MEASURE_EVERY]))
        self.bytes += 2 * _MEASURE_EVERY * measured + _BYTES_AN_ENTRY * (count - before)
        return np.array(found, dtype=np.int32)

    def lookup(self, numbers: Ints) -> list[tuple[Any, ...]]:
        """The values of a matrix of numbers, row by row."""
        values = np.fromiter(self.values, dtype=object, count=len(self.values))
        return list(zip(*values[numbers.T].tolist(), strict=True))

    def check_unchanged(self) -> None:
        for number, value in enumerate(self.values):
            if type(value) in SCALARS or (type(value) in (tuple, frozenset) and is_flat(value)):
                continue
            if self._numbers.get(strict_key(value)) != number:
                raise LanguageError(
                    f"a meaning changed a {type(value).__name__} in place; "
                    "programs share their values, so return a new one"
                )


def _bytes_in(value: object, depth: int = 4) -> int:
    """A rough size. A few parts of a container stand for the rest."""
    size = sys.getsizeof(value)
    if type(value) in SCALARS or not depth:
        return size
    if hasattr(value, "nbytes"):
        return max(size, int(value.nbytes))
    held = value if isinstance(value, _CONTAINERS) else getattr(value, "__dict__", ())
    parts = itertools.islice(held.values() if isinstance(held, dict) else held, _PARTS_MEASURED)
    sizes = [_bytes_in(part, depth - 1) for part in parts]
    return size + len(held) * sum(sizes) // max(len(sizes), 1)


def distinct_rows(rows: Ints) -> tuple[Ints, Ints]:
    """The distinct rows in order of appearance, and the position of each row among them.

    `np.unique` gives the same by sorting, many times more slowly.
    """
    rows = np.ascontiguousarray(rows, dtype=np.int32)
    slots = np.full(1 << (2 * len(rows)).bit_length(), -1, dtype=np.int32)
    firsts, positions = _number_rows(rows, slots)
    return rows[firsts], positions


@compiled
def _number_rows(rows: Ints, slots: Ints) -> tuple[Ints, Ints]:
    firsts, positions = np.empty(len(rows), np.int32), np.empty(len(rows), np.int32)
    count = 0
    for row in range(len(rows)):
        digest = 0
        for column in range(rows.shape[1]):
            digest = (digest + rows[row, column] + 1) * 0x2545F4914F6CDD1D
            digest ^= digest >> 32
        slot = digest & (len(slots) - 1)
        while slots[slot] >= 0:
            earlier, column = firsts[slots[slot]], 0
            while column < rows.shape[1] and rows[earlier, column] == rows[row, column]:
                column += 1
            if column == rows.shape[1]:
                break
            slot = (slot + 1) & (len(slots) - 1)
        if slots[slot] < 0:
            slots[slot], firsts[count] = count, row
            count += 1
        positions[row] = slots[slot]
    return firsts[:count], positions
