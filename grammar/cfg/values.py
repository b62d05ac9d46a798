"""The forest of all programs up to a size, merged by what they compute."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from mentalese.grammar.cfg.grammar import Grammar
from mentalese.grammar.cfg.keys import loose_key
from mentalese.grammar.cfg.levels import Levels
from mentalese.grammar.cfg.meanings import Meaning, check_inputs
from mentalese.grammar.cfg.purity import no_random_choices, watched
from mentalese.grammar.cfg.rules import Rules
from mentalese.grammar.cfg.sizes import check_max_size
from mentalese.grammar.forest import PASS, UNIT, Forest, assemble


@dataclass(frozen=True, eq=False)
class ValueForest:
    """Root i of `forest` holds the programs whose value is `values[i]`.

    Given inputs, a value is a tuple with an output for each. Values that are equal but of
    different types, such as 2 and 2.0, have roots of their own; `find` and `select` join them.
    """

    forest: Forest
    values: list[Any]

    def find(self, value: Any) -> list[int]:
        """The positions of the roots that a user would call `value`; see `loose_key`."""
        return self._positions.get(loose_key(value), [])

    def select(self, values: Iterable[Any]) -> Forest:
        """A forest with a root for each of `values`: `EMPTY` if no program computes it."""
        return self.grouped([self.find(value) for value in values])

    def grouped(self, groups: Sequence[Sequence[int]]) -> Forest:
        """A forest with a root for each group of positions, holding the programs of them all."""
        forest = self.forest
        members = forest.roots[[position for group in groups for position in group]]
        ends = forest.n_edges + np.cumsum([len(group) for group in groups])
        return assemble(
            np.append(forest.first_edge, ends),
            np.append(forest.label, np.full(len(members), PASS)),
            np.append(forest.left, members),
            np.append(forest.right, np.full(len(members), UNIT)),
            forest.n_nodes + np.arange(len(groups)),
            forest.labels,
        )

    @cached_property
    def _positions(self) -> dict[Hashable, list[int]]:
        positions: dict[Hashable, list[int]] = {}
        for position, value in enumerate(self.values):
            positions.setdefault(loose_key(value), []).append(position)
        return positions


def value_forest(
    grammar: Grammar, inputs: Iterable[Any] | None, max_size: int | None
) -> ValueForest:
    """Every program up to `max_size`, with a root for each distinct value on `inputs`.

    A grammar with no INPUT takes `inputs=None`. A forest too large raises `LimitError`.
    """
    meanings = [watched(name, meaning) for name, meaning in grammar.meanings.items()]
    with no_random_choices():
        return merge_by_value(grammar.rules, meanings, inputs, max_size)


def merge_by_value(
    rules: Rules, meanings: Sequence[Meaning], inputs: Iterable[Any] | None, max_size: int | None
) -> ValueForest:
    """`value_forest` under any meanings, which must always give the same result."""
    levels = Levels(rules, meanings, check_inputs(meanings, inputs))
    forest, outputs = levels.build(check_max_size(rules, max_size))
    return ValueForest(forest, [row[0] for row in outputs] if inputs is None else outputs)
