"""Merging programs of equal value, in order of probability.

A *state* is a nonterminal with a value on each input; its *mass* is the prior of the subtrees known
to have that value. A *combination* is a rule with a state for each child, and leads to a state.
Only combinations whose mass passes a threshold are ever run, each on the smallest subtrees that
have its children's values. The programs *reached* are those made of such combinations.
"""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import NDArray

from mentalese.grammar.arrays import Floats, Ints
from mentalese.grammar.errors import LimitError
from mentalese.inference.learning.compiled.evaluator import Evaluator
from mentalese.inference.learning.compiled.listed_programs import UNMARKED
from mentalese.inference.learning.compiled.rule_table import INPUT_SLOT
from mentalese.inference.learning.compiled.structs import as_rows, column
from mentalese.inference.learning.learning_task import LearningTask

MAX_COMBINATIONS = 5_000_000

NO_CHILD = 0
"""A state of mass 1 and size 0, which fills out the children of a rule that has few."""

START = 0

_ROWS_AT_ONCE = 50_000
_NEGLIGIBLE_GROWTH = 0.001
_SLACK = 1e-6  # in log mass: a search that may round finds too many, and an exact test follows
_LOG_MASS_RANGE = 1_000.0


class Merging:
    """The states and combinations found so far. `lower_to` finds more.

    A subtree with a free variable has no value of its own, so it is a state by itself.
    """

    def __init__(self, task: LearningTask, evaluator: Evaluator) -> None:
        self._evaluator, self._rules = evaluator, task.grammar.rules
        self.max_size = task.max_size
        self.weights = np.exp([rule.log_weight for rule in evaluator.rules])
        # By combination:
        self.rule: Ints = np.empty(0, np.int64)
        self.children: Ints = np.empty((0, evaluator.table.children.shape[1]), np.int64)
        self.parent: Ints = np.empty(0, np.int64)
        # By state:
        self.nonterminal: Ints = np.array([-1])
        self.size: Ints = np.array([0])
        self.code: NDArray[np.object_] = np.array([""], object)
        self.log_likelihood: Floats = np.array([-math.inf])  # for states of the start
        self._mass: Floats = np.array([1.0])
        self._free: NDArray[np.object_] = np.array([0], object)
        self._state_of: dict[int, int] = {}
        self._done = (math.inf, self._mass, self.size)  # what passed under these is combined

    def lower_to(self, threshold: float) -> None:
        """Make the combinations that pass `threshold`, and again as that raises the masses."""
        while True:
            found = [self._new_combinations(rule, threshold) for rule in range(len(self._rules))]
            self._done = threshold, self._mass.copy(), self.size.copy()
            rule = np.repeat(np.arange(len(found)), list(map(len, found)))
            children = np.concatenate(found)
            self._check_count(len(self.rule) + len(rule), threshold)
            parents = [
                self._states(rule[at : at + _ROWS_AT_ONCE], children[at : at + _ROWS_AT_ONCE])
                for at in range(0, len(rule), _ROWS_AT_ONCE)
            ]
            self.rule = np.append(self.rule, rule)
            self.children = np.concatenate([self.children, children])
            self.parent = np.concatenate([self.parent, *parents])
            self._settle()
            if len(rule) <= _NEGLIGIBLE_GROWTH * len(self.rule):
                return

    def _new_combinations(self, rule: int, threshold: float) -> Ints:
        """The children of those that pass now, and did not before."""
        weight, nonterminals = self.weights[rule], self._evaluator.rules[rule].children
        children = np.full((1, self.children.shape[1]), NO_CHILD)
        for at, nonterminal in enumerate(nonterminals):
            mass = weight * self._mass[children].prod(axis=1)
            room = self.max_size - (len(nonterminals) - at) - self.size[children].sum(axis=1)
            children, mass, room = (part[mass >= threshold / 2] for part in (children, mass, room))
            rows, states = self._partners(nonterminal, threshold / mass, room, threshold)
            children = children[rows]
            children[:, at] = states

        def passes(threshold: float, masses: Floats, sizes: Ints) -> NDArray[np.bool_]:
            known = np.minimum(children, len(masses) - 1)
            likely = weight * masses[known].prod(axis=1) >= threshold
            return (known == children).all(axis=1) & likely & (sizes[known].sum(1) < self.max_size)

        return children[passes(threshold, self._mass, self.size) & ~passes(*self._done)]

    def _partners(
        self, nonterminal: int, least_mass: Floats, room: Ints, threshold: float
    ) -> tuple[Ints, Ints]:
        """Each i with each state of at least `least_mass[i]` and of size at most `room[i]`."""
        least = least_mass.min(initial=math.inf) * (1 - _SLACK)
        states = np.flatnonzero((self.nonterminal == nonterminal) & (self._mass >= least))
        keys = self.size[states] * _LOG_MASS_RANGE - np.log(self._mass[states])
        order = np.argsort(keys)
        states, keys, sizes = states[order], keys[order], np.unique(self.size[states])
        # In that order, the partners of each size are a run that begins with the likeliest.
        firsts = np.searchsorted(keys, (sizes - 0.1) * _LOG_MASS_RANGE)
        lasts = sizes * _LOG_MASS_RANGE - np.log(least_mass)[:, None] + _SLACK
        counts = (np.searchsorted(keys, lasts) - firsts).clip(0) * (sizes <= room[:, None])
        self._check_count(counts.sum(), threshold)
        runs = np.repeat(np.arange(counts.size), counts.ravel())
        within = np.arange(len(runs)) - (np.cumsum(counts) - counts.ravel())[runs]
        rows, size = np.divmod(runs, max(len(sizes), 1))
        return rows, states[firsts[size] + within]

    def _states(self, rule: Ints, children: Ints) -> Ints:
        """Run these combinations, and return the state that each leads to."""
        codes, free = self._codes(rule, children), self._free_variables(rule, children)
        closed = np.flatnonzero(free == 0)
        values = np.full(len(rule), UNMARKED, np.uint64)
        if len(closed):
            values[closed] = column(
                self._evaluator.marks(as_rows(codes[closed].tolist())), "values"
            )

        parents: list[int] = []
        new: list[int] = []  # the combinations that lead to a new state
        first = len(self.size)
        for at, value in enumerate(values.tolist()):
            unused = first + len(new)
            parents.append(
                unused if value == UNMARKED else self._state_of.setdefault(value, unused)
            )
            if parents[-1] == unused:
                new.append(at)

        nonterminal = column(self._evaluator.table.rules, "nonterminal")[rule[new]]
        log_likelihood = np.full(len(new), -math.inf)
        if programs := codes[new][nonterminal == START].tolist():
            scores = self._evaluator.scores(as_rows(programs), forgetting=False)
            log_likelihood[nonterminal == START] = column(scores, "log_likelihood")
        self.nonterminal = np.append(self.nonterminal, nonterminal)
        self.size = np.append(self.size, 1 + self.size[children[new]].sum(axis=1))
        self.code, self._free = np.append(self.code, codes[new]), np.append(self._free, free[new])
        self.log_likelihood = np.append(self.log_likelihood, log_likelihood)
        self._mass = np.append(self._mass, np.zeros(len(new)))
        return np.array(parents)

    def _codes(self, rule: Ints, children: Ints) -> NDArray[np.object_]:
        letters = np.array(list(map(chr, range(len(self._rules)))), object)
        return letters[rule] + self.code[children].sum(axis=1)

    def _free_variables(self, rule: Ints, children: Ints) -> NDArray[np.object_]:
        """As a bit for each slot. No binder takes a name that is in scope, so none is captured."""
        rules = self._evaluator.rules
        reads = np.array([0 if r.slot == INPUT_SLOT else 1 << r.slot for r in rules], object)
        binds = np.array([sum(1 << slot for slot in r.binds) for r in rules], object)
        return np.bitwise_or.reduce(self._free[children], axis=1) & ~binds[rule] | reads[rule]

    def _settle(self) -> None:
        """Bring the masses, and the smallest subtree of each state, up to date."""
        grown = True
        while grown:
            masses = self.weights[self.rule] * self._mass[self.children].prod(axis=1)
            totals = np.bincount(self.parent, masses, len(self._mass))
            grown = bool((totals > 1.05 * self._mass).any())
            self._mass = np.maximum(self._mass, totals)
        while True:
            sizes = 1 + self.size[self.children].sum(axis=1)
            shorter = np.flatnonzero(sizes < self.size[self.parent])
            if not len(shorter):
                return
            shorter = shorter[np.argsort(sizes[shorter], kind="stable")]
            states, firsts = np.unique(self.parent[shorter], return_index=True)
            shortest = shorter[firsts]
            self.code[states] = self._codes(self.rule[shortest], self.children[shortest])
            self.size[states] = sizes[shortest]

    def _check_count(self, count: int, threshold: float) -> None:
        if count > MAX_COMBINATIONS:
            raise LimitError(
                f"over {MAX_COMBINATIONS:,} combinations pass the threshold {threshold:g}; "
                'raise it, or use method="mh"'
            )
