"""Derivations that fail, by needing a variable that is not in scope or by binding too many.

Nobody sees these, so a program's probability as data is its weight over the chance of not failing.
"""

from __future__ import annotations

import numpy as np

from mentalese.grammar.arrays import Flags, Floats, Ints
from mentalese.grammar.cfg.rule_analysis import finishing_probabilities, finishing_slope, solve
from mentalese.grammar.cfg.rules import Rules
from mentalese.grammar.cfg.size_forest import ALL_SIZES, size_forest
from mentalese.grammar.compiled import compiled
from mentalese.grammar.forest import Weights, restrict

_MAX_GENERATIONS = 2_000
_MAX_FAILURES = 1e12  # when they are drawn together
_MAX_FAILURES_A_SUCCESS = 1_000  # when they are drawn one by one


class Failures:
    """What the failures of a grammar's derivations depend on, apart from θ."""

    def __init__(self, rules: Rules) -> None:
        self.rules = rules
        # For each nonterminal in each scope, the productions that are sure to fail there.
        own = [name.split()[0] for name in rules.by_nonterminal]
        self._fatal = np.equal.outer(own, [rule.nonterminal for rule in rules.written])
        self._fatal[rules.parents, rules.positions] = False

    def log_success(self, log_theta: Floats) -> tuple[float, Floats]:
        """The log probability of not failing, and its gradient in log θ."""
        weights, can_fail, success = self._solve(log_theta)
        of_start = max(success[0], np.finfo(float).tiny)
        slope = finishing_slope(self.rules, weights, success)
        visits = solve((np.eye(len(slope)) - slope).T, np.eye(len(slope))[0]) * can_fail
        uses = visits[self.rules.parents] * weights * success[self.rules.child_table].prod(axis=1)
        gradient = np.bincount(self.rules.positions, uses, len(log_theta)) / of_start
        return float(np.log(of_start)), gradient

    def sample_counts(
        self, log_theta: Floats, successes: int, rng: np.random.Generator
    ) -> Floats | None:
        """Uses of each production by the derivations that fail before `successes` others do not.

        A derivation goes from left to right, and stops where it fails. All are drawn together, a
        generation at a time, given that they fail. None means that there were too many to draw.
        """
        weights, can_fail, success = self._solve(log_theta)
        failures = rng.negative_binomial(successes, max(success[0], successes * 1e-17))
        if failures > _MAX_FAILURES:
            return None
        choices = self._choices(np.exp(log_theta), weights, can_fail, success)
        owners, productions, shares, offspring = choices
        waiting = np.zeros(2 * len(can_fail), dtype=np.int64)
        waiting[len(can_fail)] = failures
        counts = np.zeros(len(log_theta))
        for _ in range(_MAX_GENERATIONS):
            if not waiting.any():
                return counts
            taken = np.zeros(len(owners), dtype=np.int64)
            for kind in np.flatnonzero(waiting):
                own = owners == kind
                taken[own] = rng.multinomial(waiting[kind], shares[own] / shares[own].sum())
            counts += np.bincount(productions, taken, len(counts))
            waiting = taken @ offspring
        return None

    def _solve(self, log_theta: Floats) -> tuple[Floats, Flags, Floats]:
        """The rules' weights; for each nonterminal, whether it can fail and the chance of not."""
        rules = self.rules
        weights = np.exp(rules.log_weights(log_theta))
        can_fail = np.append(self._fatal @ np.exp(log_theta) > 0, False)
        for _ in range(len(can_fail)):
            leads_there = (weights > 0) & can_fail[rules.child_table].any(axis=1)
            if can_fail[rules.parents[leads_there]].all():
                break
            can_fail[rules.parents[leads_there]] = True
        # A derivation that can fail and never ends is sure to fail. Any other counts as a success.
        weights = weights * can_fail[rules.parents]
        return weights, can_fail[:-1], finishing_probabilities(rules, weights, ~can_fail[:-1])

    def _choices(
        self, theta: Floats, weights: Floats, can_fail: Flags, success: Floats
    ) -> tuple[Ints, Ints, Floats, Ints]:
        """Each way to expand a nonterminal n given its fate: as n if it succeeds, or as N + n.

        A way has its owner, production and weight, and how many of each owner it leads to.
        """
        total, rules = len(can_fail), self.rules
        ways: list[tuple[int, int, float, list[int]]]
        ways = [(total + n, p, theta[p], []) for n, p in np.argwhere(self._fatal).tolist()]
        for at, parent in enumerate(rules.parents.tolist()):
            # What cannot fail has no bearing on the rest, so it need not be drawn.
            children = [c for c in rules.child_table[at].tolist() if c < total and can_fail[c]]
            weight, production = weights[at], rules.positions[at]
            for done, child in enumerate(children):
                first_to_fail = [*children[:done], total + child]
                ways.append(
                    (total + parent, production, weight * (1 - success[child]), first_to_fail)
                )
                weight *= success[child]
            ways.append((parent, production, weight, children))
        owners, productions, shares, leads_to = zip(*ways, strict=True)
        offspring = [np.bincount(np.array(one, dtype=int), minlength=2 * total) for one in leads_to]
        return np.array(owners), np.array(productions), np.array(shares), np.array(offspring)


class FailuresOrTooLarge(Failures):
    """The same, where a derivation also fails by passing `max_size`."""

    def __init__(self, rules: Rules, max_size: int) -> None:
        super().__init__(rules)
        self._max_size = max_size
        self._within = restrict(size_forest(rules, max_size), [ALL_SIZES])

    def log_success(self, log_theta: Floats) -> tuple[float, Floats]:
        weights = Weights(self._within, log_theta)
        return max(float(weights.log_totals[0]), -1e300), weights.gradient(np.ones(1))

    def sample_counts(
        self, log_theta: Floats, successes: int, rng: np.random.Generator
    ) -> Floats | None:
        rules = self.rules
        # A nonterminal's options are the rules, and then the productions that fail at once.
        own = np.equal.outer(np.arange(len(self._fatal)), rules.parents)
        options = [own * np.exp(rules.log_weights(log_theta)), self._fatal * np.exp(log_theta)]
        bounds = np.hstack(options).cumsum(axis=1)
        most = _MAX_FAILURES_A_SUCCESS * (int(successes) + 1_000)
        uses = _failed_uses(bounds, rules.child_table, self._max_size, int(successes), most, rng)
        productions = np.append(rules.positions, np.arange(len(log_theta)))
        return np.bincount(productions, uses).astype(float) if len(uses) else None


@compiled
def _failed_uses(
    bounds: Floats,
    children: Ints,
    max_size: int,
    successes: int,
    most_failures: int,
    rng: np.random.Generator,
) -> Floats:
    """Uses of each option by the failures before `successes` successes; empty past the most."""
    uses = np.zeros(bounds.shape[1])
    taken = np.empty(max_size, np.int64)
    pending = np.empty(max_size + children.shape[1], np.int64)
    while successes:
        size, waiting, failed = 0, 1, False
        pending[0] = 0
        while waiting and not failed:
            waiting -= 1
            row = pending[waiting]
            point, option = rng.random() * bounds[row, -1], 0
            while bounds[row, option] <= point:
                option += 1
            taken[size] = option
            size += 1
            if option < len(children):
                for at in range(children.shape[1]):
                    if children[option, at] < len(bounds):
                        pending[waiting] = children[option, at]
                        waiting += 1
            failed = option >= len(children) or size + waiting > max_size
        if not failed:
            successes -= 1
            continue
        for at in range(size):
            uses[taken[at]] += 1
        most_failures -= 1
        if most_failures < 0:
            return np.zeros(0)
    return uses
