"""A number for every distinct substring of some sequences, so that a demand is one integer."""

from typing import NamedTuple

import numpy as np

from mentalese.grammar.arrays import Ints
from mentalese.grammar.compiled import compiled


class Substrings(NamedTuple):
    """`number[p, n]` names the n points of `text` from position p; 0 names the empty string.

    `position` and `length` say where one copy of each substring stands.
    """

    text: Ints
    number: Ints
    position: Ints
    length: Ints


def intern(text: Ints, ends: Ints, points: int) -> Substrings:
    """Number the substrings of the sequences that lie end to end in `text`."""
    lengths = np.diff(ends, prepend=0)
    most = int((lengths * (lengths + 1) // 2).sum()) + 1
    substrings = Substrings(
        text,
        np.zeros((len(text) + 1, int(lengths.max()) + 1), dtype=np.int32),
        np.zeros(most, dtype=np.int32),
        np.zeros(most, dtype=np.int32),
    )
    _fill(*substrings, ends, np.zeros((most, points), dtype=np.int32))
    return substrings


@compiled
def _fill(text: Ints, number: Ints, position: Ints, length: Ints, ends: Ints, trie: Ints) -> None:
    found = 1
    begin = 0
    for end in ends:
        for first in range(begin, end):
            node = 0
            for at in range(first, end):
                if trie[node, text[at]] == 0:
                    trie[node, text[at]] = found
                    position[found], length[found] = first, at - first + 1
                    found += 1
                node = trie[node, text[at]]
                number[first, at - first + 1] = node
        begin = end
