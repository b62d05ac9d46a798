"""What a grammar's forests share: their labels, and a way to gather their edges."""

from __future__ import annotations

from array import array
from collections.abc import Sequence
from functools import partial

import numpy as np

from mentalese.grammar.cfg.rules import Expression, Rule, Rules
from mentalese.grammar.forest import EMPTY, UNIT, Forest, Label, Labels, assemble

JOIN = 1
"""The label that sets the first children of a long rule side by side."""

FIRST_RULE = 2
"""Rule r has the label `FIRST_RULE + r`. Its last child is on the right, unless it is alone."""

Edge = tuple[int, int, int]


def labels_of(rules: Rules) -> Labels:
    named = [
        Label(partial(_join, (rule,)), (position,), size=1, log_scale=rule.log_share)
        for rule, position in zip(rules, rules.positions, strict=True)
    ]
    return Labels.of([Label(partial(_join, ())), *named], len(rules.written))


def _join(head: tuple[Rule, ...], left: Expression | None, right: Expression | None) -> Expression:
    return Expression(head + (left.rules if left else ()) + (right.rules if right else ()))


def edge(label: int, earlier: int, last: int) -> Edge:
    """An edge to a rule's last child and, unless that is `UNIT`, to those before it."""
    return (label, last, UNIT) if earlier == UNIT else (label, earlier, last)


class Builder:
    """Gathers nodes, children first."""

    def __init__(self, rules: Rules) -> None:
        self._labels = labels_of(rules)
        self._first_edge = [0, 0, 0]
        self._edges = array("I")

    def node(self, edges: Sequence[Edge]) -> int:
        if not edges:
            return EMPTY
        for triple in edges:
            self._edges.extend(triple)
        self._first_edge.append(len(self._edges) // 3)
        return len(self._first_edge) - 2

    def forest(self, roots: Sequence[int]) -> Forest:
        label, left, right = np.array(self._edges, dtype=np.uint32).reshape(-1, 3).T
        return assemble(self._first_edge, label, left, right, roots, self._labels)
