"""Sums and rankings over the programs that merging has reached, within the cap on size."""

from __future__ import annotations

import heapq
import itertools
import math
from collections.abc import Iterator

import numpy as np

from mentalese.grammar.arrays import Floats, Ints
from mentalese.grammar.cfg.rules import Code
from mentalese.grammar.compiled import in_place
from mentalese.inference.learning.merging.combinations import NO_CHILD, START, Merging

_MAX_PRODUCTS = 2_000_000_000


class ReachedPrograms:
    """`priors[i]` is the summed prior of the programs that have the values of state `roots[i]`.

    Summing by size costs the square of the cap. Where that is too dear, `max_size` is lower than
    the task's, and larger programs count as not reached.
    """

    def __init__(self, merging: Merging) -> None:
        self._rule, self._children, self._parent = merging.rule, merging.children, merging.parent
        self._weights, self._size = merging.weights, merging.size.copy()
        self.combinations = len(merging.rule)
        affordable = math.isqrt(_MAX_PRODUCTS // max(self.combinations, 1))
        self.max_size = min(merging.max_size, max(affordable, int(self._size.max())))
        self.roots = np.flatnonzero(merging.nonterminal == START)
        self.codes: list[Code] = merging.code[self.roots].tolist()
        self.log_likelihoods = merging.log_likelihood[self.roots]
        self.priors = self._masses()[self.roots]

    def __contains__(self, code: Code) -> bool:
        stack: list[int] = []
        for rule in map(ord, reversed(code)):
            rows = np.flatnonzero(self._rule == rule)
            for at in range(np.count_nonzero(self._children[rows[:1]] != NO_CHILD)):
                rows = rows[self._children[rows, at] == stack.pop()]
            if not len(rows):
                return False
            stack.append(self._parent[rows[0]])
        return len(code) <= self.max_size

    def ranked(self) -> Iterator[tuple[Code, float, float]]:
        """Programs with their log priors and log likelihoods, from the highest score down."""
        best = self._likeliest_subtrees()
        log_weights = np.log(self._weights[self._rule])
        # What a combination loses in log prior, and adds in size, against the best for its state.
        loss = best[self._parent] - log_weights - best[self._children].sum(axis=1)
        growth = 1 + self._size[self._children].sum(axis=1) - self._size[self._parent]
        order = np.lexsort((loss, self._parent))
        firsts = np.searchsorted(self._parent[order], np.arange(len(best) + 1))
        costs = -best[self.roots] - self.log_likelihoods
        roots = iter(np.argsort(costs, kind="stable")[: np.isfinite(costs).sum()].tolist())

        # An entry is a program begun, and the combination to try for the first of its open states.
        # Its cost is that of its best completion. The newest of equals goes first.
        queue: list[tuple[float, int, int, Code, int, tuple[int, ...], int]] = []
        age = itertools.count(0, -1)

        def begin_next_root() -> None:
            if (root := next(roots, None)) is not None:
                state = self.roots[root]
                entry = root, "", self._size[state], (state,), firsts[state]
                heapq.heappush(queue, (costs[root], next(age), *entry))

        begin_next_root()
        while queue:
            cost, _, root, code, size, (state, *later), place = heapq.heappop(queue)
            if not code and place == firsts[state]:
                begin_next_root()
            chosen = order[place]
            if place + 1 < firsts[state + 1]:
                dearer = cost - loss[chosen] + loss[order[place + 1]]
                entry = root, code, size, (state, *later), place + 1
                heapq.heappush(queue, (dearer, next(age), *entry))
            code, size = code + chr(self._rule[chosen]), size + growth[chosen]
            unfinished = (*self._children[chosen][self._children[chosen] != NO_CHILD], *later)
            if size <= self.max_size and unfinished:
                entry = root, code, size, unfinished, firsts[unfinished[0]]
                heapq.heappush(queue, (cost, next(age), *entry))
            elif size <= self.max_size:
                log_likelihood = float(self.log_likelihoods[root])
                yield code, float(-cost - log_likelihood), log_likelihood

    def _likeliest_subtrees(self) -> Floats:
        """The log prior of each state's likeliest subtree, of any size."""
        best = np.full(len(self._size), -math.inf)
        best[NO_CHILD] = 0.0
        log_weights = np.log(self._weights[self._rule])
        while True:
            offers = log_weights + best[self._children].sum(axis=1)
            if not (offers > best[self._parent]).any():
                return best
            np.maximum.at(best, self._parent, offers)

    def _masses(self) -> Floats:
        # A combination of many children becomes a chain of pairs, through states of their own.
        children, least, pairs = self._children, self._size, []
        left = children[:, 0].copy()
        for at in range(1, children.shape[1] - 1):
            rows = np.flatnonzero(children[:, at + 1] != NO_CHILD)
            joined = len(least) + np.arange(len(rows))
            pairs.append(np.column_stack([joined, left[rows], children[rows, at]]))
            least = np.append(least, least[left[rows]] + least[children[rows, at]])
            left[rows] = joined
        last = np.maximum((children != NO_CHILD).sum(axis=1) - 1, 1)
        pairs.append(np.column_stack([self._parent, left, children[np.arange(len(left)), last]]))
        joins = sum(map(len, pairs[:-1]))
        weights = np.append(np.ones(joins), self._weights[self._rule])

        by_size = np.zeros((len(least), self.max_size + 1))
        by_size[NO_CHILD, 0] = 1.0
        edges = np.concatenate(pairs)
        for size in range(1, self.max_size + 1):
            _add_size(edges, weights, joins, least, by_size, size)
        return by_size[: len(self._size)].sum(axis=1)


@in_place
def _add_size(
    edges: Ints, weights: Floats, joins: int, least: Ints, by_size: Floats, size: int
) -> None:
    """Fill one column of `by_size`. An edge is a parent and two children; a join adds no size."""
    for at in range(len(edges)):
        parent, left, right = edges[at, 0], edges[at, 1], edges[at, 2]
        shared = size if at < joins else size - 1
        total = 0.0
        for part in range(least[left], shared - least[right] + 1):
            total += by_size[left, part] * by_size[right, shared - part]
        by_size[parent, size] += weights[at] * total
