"""Counting a forest's programs exactly, and numbering them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from mentalese.grammar.arrays import Ints
from mentalese.grammar.compiled import compiled, interpreted, signed
from mentalese.grammar.forest.structure import UNIT, Derivation, Forest


class Numbering:
    """Numbers each root's programs from 0: by edge, then by left child, then by right child.

    `counts` has how many each root holds, as Python integers of any size.
    """

    def __init__(self, forest: Forest) -> None:
        self.forest = forest
        rough = _count(*forest.arrays, np.zeros(forest.n_nodes))
        self._fits_64_bits = rough.max() < 2.0**62
        if self._fits_64_bits:
            self._nodes = _count(*forest.arrays, np.zeros(forest.n_nodes, dtype=np.int64))
        else:
            self._nodes = interpreted(_count)(*forest.arrays, np.zeros(len(rough), dtype=object))
        self.counts: list[int] = self._nodes[forest.roots].tolist()

    def derivation(self, root: int, index: int) -> Derivation:
        """Program number `index` of the root at position `root`."""
        if not 0 <= index < self.counts[root]:
            raise IndexError(f"there is no program {index} among {self.counts[root]}")
        find = _derivation if self._fits_64_bits else interpreted(_derivation)
        return find(*self.forest.arrays, self._nodes, int(self.forest.roots[root]), int(index))

    def index(self, derivation: Derivation) -> int:
        """The number of a program within its root."""
        first_edge, _, left, right = self.forest.arrays
        indices: list[int] = []
        for edge in reversed(derivation):
            one = 0 if left[edge] == UNIT else indices.pop()
            other = 0 if right[edge] == UNIT else indices.pop()
            node = np.searchsorted(first_edge, np.uint32(edge), side="right") - 1
            earlier = slice(first_edge[node], edge)
            skipped = int((self._nodes[left[earlier]] * self._nodes[right[earlier]]).sum())
            indices.append(skipped + one * int(self._nodes[right[edge]]) + other)
        return indices.pop()

    def production_counts(self, root: int) -> Ints:
        """Uses of each production, a row for every program of the root at position `root`."""
        labels = self.forest.labels
        table = np.zeros((self.counts[root], labels.n_productions), dtype=np.int16)
        node = int(self.forest.roots[root])
        _tabulate(*self.forest.arrays, self._nodes, node, labels.productions, table)
        return table


@compiled
def _count(
    first_edge: Ints, label: Ints, left: Ints, right: Ints, nodes: NDArray[Any]
) -> NDArray[Any]:
    nodes[UNIT] = 1
    for node in range(2, len(nodes)):
        for edge in range(first_edge[node], first_edge[node + 1]):
            nodes[node] += nodes[left[edge]] * nodes[right[edge]]
    return nodes


@compiled
def _derivation(
    first_edge: Ints, label: Ints, left: Ints, right: Ints, nodes: Ints, root: int, number: int
) -> list[int]:
    derivation = []
    pending = [(root, number)]
    while pending:
        node, index = pending.pop()
        for edge in range(first_edge[node], first_edge[node + 1]):
            programs = nodes[left[edge]] * nodes[right[edge]]
            if index < programs:
                derivation.append(signed(edge))
                pending.append((signed(right[edge]), index % nodes[right[edge]]))
                pending.append((signed(left[edge]), index // nodes[right[edge]]))
                break
            index -= programs
    return derivation


@compiled
def _tabulate(
    first_edge: Ints,
    label: Ints,
    left: Ints,
    right: Ints,
    nodes: Ints,
    root: int,
    productions: Ints,
    table: Ints,
) -> None:
    for index in range(len(table)):
        for edge in _derivation(first_edge, label, left, right, nodes, root, index):
            for production in productions[label[edge]]:
                if production >= 0:
                    table[index, production] += 1
