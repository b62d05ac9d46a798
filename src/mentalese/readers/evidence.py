"""Faults that no single cell shows, but the data as a whole does."""

import re
from collections.abc import Callable, Collection

import numpy as np

from mentalese.flags import AS_WRITTEN, option, with_flag
from mentalese.grammar.arrays import Ints
from mentalese.grammar.errors import DataError
from mentalese.grammar.sequences.alphabet import Alphabet, numbered_from_one
from mentalese.readers.table import Column, Table

_HARDLY_CHANCE = 0.001
_SELDOM_CHANCE = 0.15  # a lone 1234567 has 1/8


def check_numbering(table: Table, sequences: Collection[str], alphabet: Alphabet) -> None:
    """Refuse digits that never reach 0, in so much data that it is hardly chance."""
    if not alphabet.is_default or any("0" in sequence for sequence in sequences):
        return
    chance = 1.0
    for sequence in set(sequences):
        # Turned at random, a sequence that visits k of the n points misses 0 with chance 1 - k/n.
        chance *= 1 - len(set(sequence)) / len(alphabet)
        if chance < _HARDLY_CHANCE:
            break
    message = (
        f"{table.where(0)} and all after it: the point 0 never occurs, though points count from 0; "
        f"{with_flag(numbered_from_one(len(alphabet)))}; if a spreadsheet dropped leading zeros, "
        f"give {option('pad_to')}; {AS_WRITTEN}"
    )
    if chance < _HARDLY_CHANCE and not table.typed:
        raise DataError(message)
    if chance < (_HARDLY_CHANCE if table.typed else _SELDOM_CHANCE):
        table.warnings.append(message)


def odd_length(lengths: Ints, where: Callable[[int], str]) -> tuple[str, bool] | None:
    """A message on a sequence that stops short of its fellows, and whether it lacks one point."""
    counts = np.append(np.bincount(lengths), 0)
    longest = len(counts) - 2
    one_short = (counts[:-2] * 2 <= counts[1:-1]) & (counts[2:] == 0)
    odd = np.append(one_short, False)[lengths]
    lacks_one = bool(odd.any())
    all_but_one = lengths.min() == longest - 1 and counts[longest] > counts[longest - 1]
    if not lacks_one and (all_but_one or counts[longest] >= 0.8 * len(lengths)):
        odd = lengths < longest
    if not odd.any():
        return None
    at = int(odd.argmax())
    usual = lengths[at] + 1 if lacks_one else longest
    message = (
        f"{where(at)}: this sequence has {lengths[at]} points where {counts[usual]:,} others have "
        f"{usual}, so a click may be missing; complete or remove it; {AS_WRITTEN}"
    )
    return message, lacks_one


def check_row_and_column_numbers(column: Column, alphabet: Alphabet) -> None:
    """In a file with no header, the numbers of its columns or rows would pass for points."""

    def counts_up(texts: list[str]) -> bool:
        runs = [[str(first + at) for at in range(len(texts))] for first in (0, 1)]
        return len(texts) > 3 and texts in runs

    first, table = re.split("[,;]", column.texts[0]), column.table
    if len(column.codes) > 1 and (counts_up(first) or first == ["0"]):
        named = option("point_columns", f"{first[0]}:{first[-1]}")
        table.warnings.append(
            f"{table.where(0)} is read as a sequence; if it numbers the columns, give {named}; "
            f"{AS_WRITTEN}"
        )
    rows = column.texts if len(column.codes) <= len(alphabet) else []
    if counts_up([re.split("[,;]", row)[0] for row in rows]):
        table.warnings.append(
            f"{table.name}: the first column is read as points; if it numbers the rows, add a "
            f"header; {AS_WRITTEN}"
        )
