"""Faults that no single cell shows, but the data as a whole does."""

import math
from collections.abc import Callable, Collection

import numpy as np

from mentalese.flags import AS_WRITTEN, option, with_flag
from mentalese.grammar.arrays import Ints
from mentalese.grammar.errors import DataError
from mentalese.grammar.sequences.alphabet import Alphabet, numbered_from_one
from mentalese.readers.table import Table

_HARDLY_CHANCE = 0.001
_SELDOM_CHANCE = 0.15  # a lone 1234567 has 1/8


def check_numbering(table: Table, sequences: Collection[str], alphabet: Alphabet) -> None:
    """Refuse digits that never reach 0, in so much data that it is hardly chance."""
    if not alphabet.is_default or any("0" in sequence for sequence in sequences):
        return
    # Turned at random, a sequence that visits k of the n points misses 0 with chance 1 - k/n.
    chance = math.prod(1 - len(set(sequence)) / len(alphabet) for sequence in set(sequences))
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
