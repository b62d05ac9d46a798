"""From a builder's raw edges to a forest, and from forests to others."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from mentalese.grammar.arrays import Ints
from mentalese.grammar.compiled import compiled
from mentalese.grammar.errors import LimitError
from mentalese.grammar.forest.structure import EMPTY, PASS, UNIT, Forest, Labels
from mentalese.grammar.limits import MAX_EDGES


def assemble(
    first_edge: ArrayLike,
    label: ArrayLike,
    left: ArrayLike,
    right: ArrayLike,
    roots: ArrayLike,
    labels: Labels,
    order: ArrayLike | None = None,
) -> Forest:
    """A forest with no empty, unreachable or duplicate node.

    The arguments are laid out as in `Forest`; nodes `UNIT` and `EMPTY` have no edges. `order`
    lists the other nodes, children first; by default they already stand that way.
    """
    raw = [_unsigned(array) for array in (first_edge, label, left, right)]
    order = np.arange(2, len(raw[0]) - 1) if order is None else order
    slots = np.zeros(1 << (2 * len(raw[0])).bit_length(), dtype=np.uint32)
    first, kept_label, kept_left, kept_right, renamed = _merge(
        raw[0], raw[1], raw[2], raw[3], _unsigned(order), slots
    )
    merged = Forest(first, kept_label, kept_left, kept_right, renamed[_unsigned(roots)], labels)
    return restrict(merged, np.arange(len(merged.roots)))


def restrict(forest: Forest, which: ArrayLike) -> Forest:
    """The part of a forest under the roots at the positions `which`."""
    roots = forest.roots[np.asarray(which, dtype=np.int64)]
    return Forest(*_reachable(*forest.arrays, roots), forest.labels)


def union(forests: Sequence[Forest]) -> Forest:
    """One forest with the roots of several that have the same labels. They share their nodes."""
    if len(forests) == 1:
        return forests[0]
    joined = _side_by_side(forests)
    return assemble(*joined.arrays, joined.roots, joined.labels)


def separate(forest: Forest, individuals: Ints, n_individuals: int) -> Forest:
    """A forest in which root i is weighed by the θ of `individuals[i]`.

    Each individual gets a copy of just the nodes it needs, and θ is their vectors end to end.
    So every pass serves a θ for each person at a cost that grows with their own data alone.
    """
    order = np.argsort(individuals, kind="stable")
    bounds = np.searchsorted(individuals[order], np.arange(1, n_individuals))
    parts, edges = [], 0
    for individual, which in enumerate(np.split(order, bounds)):
        part = restrict(forest, which)
        edges += part.n_edges
        check_edges(edges)
        parts.append(replace(part, label=part.label + individual * len(forest.labels.sizes)))
    joined = _side_by_side(parts)
    roots = joined.roots[np.argsort(order)]
    return replace(joined, roots=roots, labels=forest.labels.tiled(n_individuals))


def check_edges(edges: float) -> None:
    if edges > MAX_EDGES:
        raise LimitError(
            f"the forest would pass its memory budget of {MAX_EDGES:,} edges; "
            "use fewer or shorter sequences, or a shorter horizon"
        )


def _unsigned(array: ArrayLike) -> Ints:
    return np.ascontiguousarray(array, dtype=np.uint32)


def _side_by_side(forests: Sequence[Forest]) -> Forest:
    first_edge: list[Ints] = [np.zeros(3, dtype=np.uint32)]
    left, right, roots = [], [], []
    nodes = edges = 0
    for forest in forests:
        renamed = np.arange(forest.n_nodes, dtype=np.uint32)
        renamed[2:] += nodes
        first_edge.append(forest.first_edge[3:] + edges)
        left.append(renamed[forest.left])
        right.append(renamed[forest.right])
        roots.append(renamed[forest.roots])
        nodes += forest.n_nodes - 2
        edges += forest.n_edges
    label = [forest.label for forest in forests]
    own = (np.concatenate(first_edge), np.concatenate(label))
    children = (np.concatenate(left), np.concatenate(right))
    return Forest(*own, *children, np.concatenate(roots), forests[0].labels)


@compiled
def _merge(
    first_edge: Ints, label: Ints, left: Ints, right: Ints, order: Ints, slots: Ints
) -> tuple[Ints, Ints, Ints, Ints, Ints]:
    """Drop the edges into empty nodes, and keep one of the nodes that have equal edges."""
    renamed = np.full(len(first_edge) - 1, EMPTY, np.uint32)
    renamed[UNIT] = UNIT
    first = np.zeros(len(first_edge), np.uint32)
    new_label, new_left, new_right = np.empty_like(label), np.empty_like(left), np.empty_like(right)
    nodes = 2
    for node in order:
        begin = end = np.int64(first[nodes])
        digest = 0
        for edge in range(first_edge[node], first_edge[node + 1]):
            one, other = renamed[left[edge]], renamed[right[edge]]
            if one != EMPTY and other != EMPTY:
                new_label[end], new_left[end], new_right[end] = label[edge], one, other
                end += 1
                digest = (digest * 31 + label[edge] + one * 8191 + other * 524287) * 0x9E3779B1
                digest ^= digest >> 29
        if end == begin:
            continue
        if end == begin + 1 and new_label[begin] == PASS and new_left[begin] != UNIT:
            renamed[node] = new_left[begin]
            continue
        slot = digest & (len(slots) - 1)
        while slots[slot]:
            candidate = slots[slot]
            same = first[candidate + 1] - first[candidate] == end - begin
            at, shift = begin, first[candidate] - begin
            while same and at < end:
                same = (
                    new_label[at] == new_label[at + shift]
                    and new_left[at] == new_left[at + shift]
                    and new_right[at] == new_right[at + shift]
                )
                at += 1
            if same:
                break
            slot = (slot + 1) & (len(slots) - 1)
        if not slots[slot]:
            slots[slot] = nodes
            nodes += 1
            first[nodes] = end
        renamed[node] = slots[slot]
    return first[: nodes + 1], new_label, new_left, new_right, renamed


@compiled
def _reachable(
    first_edge: Ints, label: Ints, left: Ints, right: Ints, roots: Ints
) -> tuple[Ints, Ints, Ints, Ints, Ints]:
    renamed = np.zeros(len(first_edge) - 1, np.uint32)
    for root in roots:
        renamed[root] = 1
    nodes, edges = 2, 0
    for node in range(len(renamed) - 1, EMPTY, -1):
        if renamed[node]:
            nodes += 1
            for edge in range(first_edge[node], first_edge[node + 1]):
                renamed[left[edge]] = renamed[right[edge]] = 1
                edges += 1
    renamed[UNIT], renamed[EMPTY] = UNIT, EMPTY
    first = np.zeros(nodes + 1, np.uint32)
    new_label = np.empty(edges, np.uint32)
    new_left, new_right = np.empty_like(new_label), np.empty_like(new_label)
    nodes, edges = 2, 0
    for node in range(2, len(renamed)):
        if renamed[node]:
            renamed[node] = nodes
            for edge in range(first_edge[node], first_edge[node + 1]):
                new_label[edges] = label[edge]
                new_left[edges], new_right[edges] = renamed[left[edge]], renamed[right[edge]]
                edges += 1
            nodes += 1
            first[nodes] = edges
    new_roots = np.empty_like(roots)
    for at in range(len(roots)):
        new_roots[at] = renamed[roots[at]]
    return first, new_label, new_left, new_right, new_roots
