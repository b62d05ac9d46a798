"""What a forest is."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from mentalese.grammar.arrays import Floats, Ints

UNIT = 0
"""The node that stands for an absent child. It holds one program, of weight 1 and size 0."""

EMPTY = 1
"""The node that holds no program."""

PASS = 0
"""The label that hands on its left child unchanged."""

Builder = Callable[[Any, Any], Any]
"""Makes something of an edge from what was made of its two children."""

Derivation = Sequence[int]
"""One program, as its edges: a parent, then its left child's, then its right child's."""


@dataclass(frozen=True)
class Label:
    """What an edge adds to its children.

    `build(left, right)` makes the edge's program from theirs, with None for an absent child.
    `log_scale` is a constant factor on the weight. `spell`, if given, is like `build` but joins
    texts, which is much faster when only the text is wanted.
    """

    build: Builder
    productions: tuple[int, ...] = ()
    size: int = 0
    log_scale: float = 0.0
    spell: Builder | None = None


def left_child(left: Any, right: None) -> Any:
    return left


@dataclass(frozen=True, eq=False)
class Labels:
    """A forest's labels as arrays. A row of `productions` is padded with -1."""

    builders: Sequence[Builder]
    productions: Ints
    sizes: Floats
    log_scales: Floats
    n_productions: int
    spellers: Sequence[Builder]

    @classmethod
    def of(cls, labels: Sequence[Label], n_productions: int) -> Self:
        """`PASS`, then `labels`, which are therefore numbered from 1."""
        labels = [Label(left_child, spell=left_child), *labels]
        width = max(len(label.productions) for label in labels)
        productions = np.full((len(labels), max(width, 1)), -1, dtype=np.int64)
        for row, label in zip(productions, labels, strict=True):
            row[: len(label.productions)] = label.productions
        return cls(
            [label.build for label in labels],
            productions,
            np.array([label.size for label in labels], dtype=float),
            np.array([label.log_scale for label in labels], dtype=float),
            n_productions,
            [label.spell or label.build for label in labels],
        )

    def log_weights(self, log_theta: Floats) -> Floats:
        padded = np.append(log_theta, 0.0)
        weights: Floats = padded[self.productions].sum(axis=1) + self.log_scales
        return weights

    def by_production(self, uses: Floats) -> Floats:
        """How often each production is used, given how often each label is."""
        labels, productions = self._pairs
        return np.bincount(productions, uses[labels], self.n_productions).astype(float, copy=False)

    def tiled(self, copies: int) -> Self:
        """The labels `copies` times over, each copy with productions of its own."""
        shift = np.arange(copies)[:, None, None] * self.n_productions
        productions = np.where(self.productions < 0, -1, self.productions + shift)
        return type(self)(
            list(self.builders) * copies,
            productions.reshape(-1, self.productions.shape[1]),
            np.tile(self.sizes, copies),
            np.tile(self.log_scales, copies),
            self.n_productions * copies,
            list(self.spellers) * copies,
        )

    @cached_property
    def _pairs(self) -> tuple[Ints, Ints]:
        labels, slots = np.nonzero(self.productions >= 0)
        return labels, self.productions[labels, slots]


@dataclass(frozen=True, eq=False)
class Forest:
    """A node is a set of programs; each of its edges makes some from a label and two children.

    Node n has the edges `first_edge[n]` up to `first_edge[n + 1]`. Children come before their
    parents, so one sweep in either direction is a pass. `roots` are the nodes asked for.
    The arrays are unsigned, which spares compiled code a test for negative indices.
    """

    first_edge: Ints
    label: Ints
    left: Ints
    right: Ints
    roots: Ints
    labels: Labels

    @property
    def n_nodes(self) -> int:
        return len(self.first_edge) - 1

    @property
    def n_edges(self) -> int:
        return len(self.label)

    @property
    def arrays(self) -> tuple[Ints, Ints, Ints, Ints]:
        """The first arguments of every compiled pass."""
        return self.first_edge, self.label, self.left, self.right

    def program(self, derivation: Derivation) -> Any:
        """The program that a derivation spells."""
        built: list[Any] = []
        for edge in reversed(derivation):
            left = None if self.left[edge] == UNIT else built.pop()
            right = None if self.right[edge] == UNIT else built.pop()
            built.append(self.labels.builders[self.label[edge]](left, right))
        return built.pop()

    def production_counts(self, derivation: Derivation) -> Floats:
        """How often a derivation uses each production."""
        uses = np.bincount(self.label[list(derivation)], minlength=len(self.labels.sizes))
        return self.labels.by_production(uses.astype(float))

    def __repr__(self) -> str:
        return f"<Forest: {len(self.roots)} roots, {self.n_nodes} nodes, {self.n_edges} edges>"
