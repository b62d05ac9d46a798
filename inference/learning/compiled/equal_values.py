"""Small subtrees, in classes of equal value on the inputs.

A move within a class is accepted by the same rule as any other. So the chain is right whatever the
classes are, as long as they are fixed; good ones only make it mix sooner.
"""

from __future__ import annotations

import itertools
import math
import operator
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mentalese.grammar.arrays import Floats
from mentalese.inference.learning.compiled.hashing import (
    copy_entries,
    table_length,
)
from mentalese.inference.learning.compiled.listed_programs import UNMARKED, Marks
from mentalese.inference.learning.compiled.memo import Answer
from mentalese.inference.learning.compiled.rule_table import (
    INPUT_SLOT,
    Choice,
    NumberedRule,
    drawing_probabilities,
)
from mentalese.inference.learning.compiled.structs import Codes, Records, blank, column, filled

LARGEST_LISTED = 5
MAX_LISTED = 50_000

_first = operator.itemgetter(0)


class EqualValues(NamedTuple):
    """`places` leads from a subtree to its class, a run of `choices` among the rows of `codes`."""

    places: Records[Answer]
    choices: Records[Choice]
    codes: Codes


class Subtrees(NamedTuple):
    codes: Codes
    weights: Floats  # the probability of drawing each, which the Hastings ratio assumes


@lru_cache(maxsize=8)
def small_subtrees(rules: tuple[NumberedRule, ...], max_size: int, most: int) -> Subtrees:
    """The subtrees with no free variable, up to the largest size that has at most `most` in all."""
    usable = [(number, rule) for number, rule in enumerate(rules) if rule.drawing_weight > 0]
    codes = [np.zeros((0, LARGEST_LISTED), np.uint32)]
    weights = [np.zeros(0)]
    of_size: dict[tuple[int, int], Codes] = {}
    drawn = drawing_probabilities(rules)
    for size in range(1, min(LARGEST_LISTED, max_size) + 1):
        ways = [
            (rule.nonterminal, [np.array([[number]], np.uint32), *children])
            for number, rule in usable
            for children in _children(of_size, rule.children, size - 1)
        ]
        most -= sum(math.prod(map(len, parts)) for _, parts in ways)
        if most < 0:
            break
        for nonterminal, group in itertools.groupby(sorted(ways, key=_first), _first):
            level = np.concatenate([_every_combination(parts) for _, parts in group])
            of_size[nonterminal, size] = level
            closed = level[_is_closed(rules, level)]
            codes.append(np.pad(closed, [(0, 0), (0, LARGEST_LISTED - size)]))
            weights.append(drawn[closed].prod(axis=1))
    return Subtrees(np.concatenate(codes), np.concatenate(weights))


def _is_closed(rules: Sequence[NumberedRule], level: Codes) -> NDArray[np.bool_]:
    """No binder takes a name that is in scope, so a name that a subtree binds is not free in it."""
    closed = np.ones(len(level), bool)
    for slot in {rule.slot for rule in rules} - {INPUT_SLOT}:
        reads = np.array([rule.slot == slot for rule in rules])
        binds = np.array([slot in rule.binds for rule in rules])
        closed &= ~reads[level].any(axis=1) | binds[level].any(axis=1)
    return closed


def _children(
    of_size: dict[tuple[int, int], Codes], nonterminals: Sequence[int], size: int
) -> list[list[Codes]]:
    """The subtrees for each child, in every way of sharing `size` among them."""
    if not nonterminals:
        return [[]] if size == 0 else []
    return [
        [of_size[nonterminals[0], first], *rest]
        for first in range(1, size + 1)
        if (nonterminals[0], first) in of_size
        for rest in _children(of_size, nonterminals[1:], size - first)
    ]


def _every_combination(parts: Sequence[Codes]) -> Codes:
    picks = np.indices([len(part) for part in parts]).reshape(len(parts), -1)
    return np.hstack([part[rows] for part, rows in zip(parts, picks, strict=True)])


def no_equal_values() -> EqualValues:
    return EqualValues(blank(Answer, 1), blank(Choice, 0), np.zeros((0, LARGEST_LISTED), np.uint32))


def equal_values(subtrees: Subtrees, marks: Records[Marks]) -> EqualValues:
    """The classes of the subtrees whose values were marked. One that has no equal is left out."""
    values, weights = column(marks, "values"), subtrees.weights
    rows = np.flatnonzero((values != UNMARKED) & (weights > 0))
    _, classes, sizes = np.unique(values[rows], return_inverse=True, return_counts=True)
    rows = rows[sizes[classes] > 1]
    rows = rows[np.lexsort((-weights[rows], values[rows]))]
    _, firsts, classes = np.unique(values[rows], return_index=True, return_inverse=True)

    shares = weights[rows] / np.bincount(classes, weights[rows])[classes]
    sums = np.cumsum(shares)
    bounds = sums - (sums - shares)[firsts][classes]
    bounds[firsts - 1] = 1.0  # the last of each class, whatever the rounding

    places = blank(Answer, table_length(len(rows)))
    low, high = (column(marks, half)[rows] for half in ("low", "high"))
    members = filled(Answer, low=low, high=high, value=firsts[classes])
    copy_entries(members, places)
    return EqualValues(places, filled(Choice, outcome=rows, bound=bounds), subtrees.codes)
