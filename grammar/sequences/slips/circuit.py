"""Circuits: sums of products, stored so that one sweep computes them all.

A circuit is like a forest that has forgotten its programs. That lets one edge stand for all the
programs that emit the same points, and lets a leaf take a different value for each trial.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from mentalese.grammar.arrays import Flags, Floats, Ints
from mentalese.grammar.compiled import compiled

ONE = 0
"""The leaf that stands for an absent factor. Its value is 1."""


class Circuit(NamedTuple):
    """Node n is the sum of the edges `first_edge[n]` up to `first_edge[n + 1]`.

    An edge is the product of its three `factors`: a weight, a left node and a right node. The
    weight is a node too, of this circuit or of a circuit of weights. The first `n_leaves` nodes
    are given, and every other comes after its factors.
    """

    first_edge: Ints
    factors: Ints
    n_leaves: int

    @property
    def n_nodes(self) -> int:
        return len(self.first_edge) - 1

    @property
    def n_edges(self) -> int:
        return len(self.factors)


class CircuitBuilder:
    """Gathers a circuit, many nodes at a time."""

    def __init__(self, n_leaves: int) -> None:
        self.n_leaves = self.n_nodes = n_leaves
        self.n_edges = 0
        self._sizes: list[Ints] = [np.zeros(n_leaves + 1, dtype=np.uint32)]
        self._factors: list[Ints] = [np.zeros((0, 3), dtype=np.uint32)]

    def add_products(self, weight: ArrayLike, left: ArrayLike, right: ArrayLike) -> Ints:
        """A new node for each product."""
        factors = edges_of(weight, left, right)
        return self._add(np.ones(len(factors), dtype=np.uint32), factors)

    def add_sums(self, count: int, terms_of: Ints, factors: Ints) -> Ints:
        """`count` new nodes. Edge i, a row of `factors`, is a term of the `terms_of[i]`-th."""
        order = np.argsort(terms_of, kind="stable")
        return self._add(np.bincount(terms_of, minlength=count), factors.take(order, axis=0))

    def add_copy(self, part: Circuit, leaves: Ints) -> Ints:
        """Copy a circuit, with these nodes for its leaves. Returns where each of its nodes went."""
        inner = np.arange(self.n_nodes, self.n_nodes + part.n_nodes - part.n_leaves)
        renamed = np.concatenate([leaves, inner]).astype(np.uint32)
        weight, left, right = part.factors.T
        sizes = np.diff(part.first_edge[part.n_leaves :])
        self._add(sizes, edges_of(weight, renamed[left], renamed[right]))
        return renamed

    def finish(self) -> Circuit:
        first_edge = np.cumsum(np.concatenate(self._sizes), dtype=np.uint32)
        return Circuit(first_edge, np.concatenate(self._factors), self.n_leaves)

    def _add(self, sizes: Ints, factors: Ints) -> Ints:
        self._sizes.append(sizes.astype(np.uint32))
        self._factors.append(factors)
        self.n_nodes += len(sizes)
        self.n_edges += len(factors)
        return np.arange(self.n_nodes - len(sizes), self.n_nodes, dtype=np.uint32)


def edges_of(weight: ArrayLike, left: ArrayLike, right: ArrayLike) -> Ints:
    """Rows of factors. A single node stands for itself in every row."""
    columns = np.broadcast_arrays(np.atleast_1d(weight), left, right)
    return np.stack(columns, axis=1, dtype=np.uint32, casting="unsafe")


def distinct_rows(rows: Ints) -> tuple[Ints, Ints]:
    """The position of one row of each distinct value, and which of those each row equals.

    Rows of small numbers are packed into integers, which sort many times faster than rows do.
    """
    keys, span = np.zeros(len(rows), dtype=np.int64), 1
    for column in rows.T:
        base = int(column.max(initial=0)) + 1
        if span * base >= 2**63:
            keys, span = np.unique(keys, return_inverse=True)[1], len(rows)
        keys, span = keys * base + column, span * base
    values, which = np.unique(keys, return_inverse=True)
    examples = np.empty(len(values), dtype=np.int64)
    examples[which] = np.arange(len(rows))
    return examples, which


def prune(circuit: Circuit, roots: Ints, zeros: ArrayLike = ()) -> tuple[Circuit, Ints]:
    """The part of a circuit that adds something to `roots` when the leaves `zeros` are 0.

    Returns it with the roots' new numbers. The leaves keep theirs, and weights are left alone.
    """
    alive = np.ones(circuit.n_nodes, dtype=np.bool_)
    alive[np.asarray(zeros, dtype=np.int64)] = False
    needed = np.arange(circuit.n_nodes) < circuit.n_leaves
    needed[roots] = True
    kept = _useful_edges(*circuit, alive, needed)
    renamed = np.cumsum(needed, dtype=np.uint32) - np.uint32(1)
    weight, left, right = circuit.factors.compress(kept, axis=0).T
    kept_before = np.zeros(len(kept) + 1, dtype=np.uint32)
    np.cumsum(kept, dtype=np.uint32, out=kept_before[1:])
    first_edge = kept_before[circuit.first_edge[np.append(needed, True)]]
    factors = edges_of(weight, renamed[left], renamed[right])
    return Circuit(first_edge, factors, circuit.n_leaves), renamed[roots]


@compiled
def _useful_edges(
    first_edge: Ints, factors: Ints, n_leaves: int, alive: Flags, needed: Flags
) -> Flags:
    """The edges that are not 0 and that a `needed` node leads to. It marks their nodes too."""
    kept = np.zeros(len(factors), np.bool_)
    for node in range(n_leaves, len(alive)):
        alive[node] = False
        for edge in range(first_edge[node], first_edge[node + 1]):
            kept[edge] = alive[factors[edge, 1]] and alive[factors[edge, 2]]
            alive[node] |= kept[edge]
    for node in range(len(alive) - 1, n_leaves - 1, -1):
        for edge in range(first_edge[node], first_edge[node + 1]):
            kept[edge] &= needed[node]
            if kept[edge]:
                needed[factors[edge, 1]] = needed[factors[edge, 2]] = True
    return kept


@compiled
def evaluate(
    first_edge: Ints, factors: Ints, n_leaves: int, scales: Floats, leaves: Floats
) -> Floats:
    """Every node's value, in a circuit that holds its own weights. `scales` multiply the edges."""
    values = np.empty(len(first_edge) - 1)
    for leaf in range(n_leaves):
        values[leaf] = leaves[leaf]
    for node in range(n_leaves, len(values)):
        total = 0.0
        for edge in range(first_edge[node], first_edge[node + 1]):
            weight, left, right = factors[edge, 0], factors[edge, 1], factors[edge, 2]
            total += scales[edge] * values[weight] * values[left] * values[right]
        values[node] = total
    return values


@compiled
def differentiate(
    first_edge: Ints, factors: Ints, n_leaves: int, scales: Floats, values: Floats, slopes: Floats
) -> None:
    """Carry `slopes`, the derivatives of something in the nodes' values, down to the leaves."""
    for node in range(len(values) - 1, n_leaves - 1, -1):
        arriving = slopes[node]
        if arriving == 0:
            continue
        for edge in range(first_edge[node], first_edge[node + 1]):
            weight, left, right = factors[edge, 0], factors[edge, 1], factors[edge, 2]
            slope = arriving * scales[edge]
            slopes[weight] += slope * values[left] * values[right]
            slopes[left] += slope * values[weight] * values[right]
            slopes[right] += slope * values[weight] * values[left]
