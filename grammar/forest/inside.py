"""Passes that weigh a forest by θ: totals, their gradient, and random programs."""

import math

import numpy as np

from mentalese.grammar.arrays import Floats, Ints
from mentalese.grammar.compiled import compiled, in_place, signed
from mentalese.grammar.errors import DataError, ModelError
from mentalese.grammar.forest.structure import EMPTY, UNIT, Derivation, Forest

# Whatever underflows on the way to a total this large is below its rounding error.
_SAFE_TOTAL = 1e-150
_SMALLEST = 1e-300  # keeps the reciprocal of a weight that has all but underflowed finite
_FEW_DRAWS = 8


class Weights:
    """The summed weight of every node under one θ. `log_totals` has those of the roots.

    Sums are taken on plain numbers, and again on logarithms if a total comes near underflow.
    """

    def __init__(self, forest: Forest, log_theta: Floats) -> None:
        expected = (forest.labels.n_productions,)
        if log_theta.shape != expected:
            raise ModelError(f"log_theta must have shape {expected}, not {log_theta.shape}")
        self.forest = forest
        log_labels = forest.labels.log_weights(log_theta)
        self._in_logs = not log_labels.max() <= 0
        if not self._in_logs:
            self._labels = np.exp(log_labels)
            self._nodes = _sum(*forest.arrays, self._labels)
            self.log_totals, safe = _logs_if_safe(self._nodes, forest.roots)
            self._in_logs = not safe
        if self._in_logs:
            self._labels = log_labels
            self._nodes = _log_sum(*forest.arrays, log_labels)
            self.log_totals = self._nodes[forest.roots]

    def gradient(self, coefficients: Floats | Ints) -> Floats:
        """The gradient of `coefficients · log_totals` in log θ: expected uses of each production.

        A root of no weight adds nothing.
        """
        visits = self._visits(np.where(self.log_totals > -np.inf, coefficients, 0.0))
        uses = _expected_uses(*self.forest.arrays, self._labels, self._nodes, self._in_logs, visits)
        return self.forest.labels.by_production(uses)

    def sample_counts(self, draws: Ints, rng: np.random.Generator) -> Floats:
        """Uses of each production in `draws[i]` random programs from each root i."""
        self._require_weight(self.log_totals[draws > 0])
        uses = _sampled_uses(
            *self.forest.arrays, self._labels, self._nodes, self._in_logs, self._visits(draws), rng
        )
        return self.forest.labels.by_production(uses)

    def sample(self, root: int, rng: np.random.Generator) -> Derivation:
        """A program of the root at position `root`, drawn in proportion to its weight."""
        self._require_weight(self.log_totals[root : root + 1])
        node = int(self.forest.roots[root])
        return _sample(*self.forest.arrays, self._labels, self._nodes, self._in_logs, node, rng)

    def _visits(self, at_roots: Floats | Ints) -> Floats:
        visits = np.bincount(self.forest.roots, at_roots, self.forest.n_nodes)
        return visits.astype(float, copy=False)

    @staticmethod
    def _require_weight(log_totals: Floats) -> None:
        if not (log_totals > -np.inf).all():
            raise DataError("there is no program to draw: none has any weight under this theta")


@compiled
def _sum(first_edge: Ints, label: Ints, left: Ints, right: Ints, labels: Floats) -> Floats:
    nodes = np.empty(len(first_edge) - 1)
    nodes[UNIT], nodes[EMPTY] = 1.0, 0.0
    for node in range(2, len(nodes)):
        total = 0.0
        for edge in range(first_edge[node], first_edge[node + 1]):
            total += labels[label[edge]] * nodes[left[edge]] * nodes[right[edge]]
        nodes[node] = total
    return nodes


@compiled
def _logs_if_safe(nodes: Floats, roots: Ints) -> tuple[Floats, bool]:
    logs = np.empty(len(roots))
    safe = True
    for at, root in enumerate(roots):
        logs[at] = np.log(nodes[root])
        safe &= root == EMPTY or _SAFE_TOTAL < nodes[root] < 1 / _SAFE_TOTAL
    return logs, safe


@compiled
def _log_sum(first_edge: Ints, label: Ints, left: Ints, right: Ints, labels: Floats) -> Floats:
    nodes = np.empty(len(first_edge) - 1)
    nodes[UNIT], nodes[EMPTY] = 0.0, -np.inf
    for node in range(2, len(nodes)):
        top, total = -np.inf, 0.0
        for edge in range(first_edge[node], first_edge[node + 1]):
            term = labels[label[edge]] + nodes[left[edge]] + nodes[right[edge]]
            if term > top:
                top, total = term, total * math.exp(top - term) + 1.0
            elif term != -np.inf:
                total += math.exp(term - top)
        nodes[node] = top + np.log(total)
    return nodes


@in_place
def _divisor(node: float, in_logs: bool) -> float:
    """What `_share` takes for a node, worked out once for all its edges."""
    return -node if in_logs else 1 / max(node, _SMALLEST)


@in_place
def _share(label: float, left: float, right: float, divisor: float, in_logs: bool) -> float:
    """An edge's part of its node's weight."""
    return math.exp(label + left + right + divisor) if in_logs else label * left * right * divisor


@compiled
def _expected_uses(
    first_edge: Ints,
    label: Ints,
    left: Ints,
    right: Ints,
    labels: Floats,
    nodes: Floats,
    in_logs: bool,
    visits: Floats,
) -> Floats:
    uses = np.zeros(len(labels))
    for node in range(len(nodes) - 1, EMPTY, -1):
        arriving = visits[node]
        if arriving == 0:
            continue
        divisor = _divisor(nodes[node], in_logs)
        for edge in range(first_edge[node], first_edge[node + 1]):
            kind, one, other = label[edge], left[edge], right[edge]
            flow = arriving * _share(labels[kind], nodes[one], nodes[other], divisor, in_logs)
            uses[kind] += flow
            visits[one] += flow
            visits[other] += flow
    return uses


@in_place
def _choose(
    first_edge: Ints,
    label: Ints,
    left: Ints,
    right: Ints,
    labels: Floats,
    nodes: Floats,
    in_logs: bool,
    node: int,
    uniform: float,
) -> int:
    chosen, divisor = 0, _divisor(nodes[node], in_logs)
    for edge in range(first_edge[node], first_edge[node + 1]):
        share = _share(labels[label[edge]], nodes[left[edge]], nodes[right[edge]], divisor, in_logs)
        if share > 0:
            chosen = signed(edge)
            uniform -= share
            if uniform < 0:
                break
    return chosen


@compiled
def _sampled_uses(
    first_edge: Ints,
    label: Ints,
    left: Ints,
    right: Ints,
    labels: Floats,
    nodes: Floats,
    in_logs: bool,
    visits: Floats,
    rng: np.random.Generator,
) -> Floats:
    """Deal each node's visits to its edges, so that repeated trials cost no more than one."""
    uses = np.zeros(len(labels))
    for node in range(len(nodes) - 1, EMPTY, -1):
        waiting = int(visits[node])
        if waiting > _FEW_DRAWS:
            remaining, divisor = 1.0, _divisor(nodes[node], in_logs)
            for edge in range(first_edge[node], first_edge[node + 1]):
                kind, one, other = label[edge], left[edge], right[edge]
                share = _share(labels[kind], nodes[one], nodes[other], divisor, in_logs)
                if share > 0 and waiting:
                    dealt = waiting
                    if share < remaining:
                        dealt = rng.binomial(waiting, share / remaining)
                    waiting -= dealt
                    remaining -= share
                    uses[kind] += dealt
                    visits[one] += dealt
                    visits[other] += dealt
        for _ in range(waiting):
            at = _choose(first_edge, label, left, right, labels, nodes, in_logs, node, rng.random())
            uses[label[at]] += 1
            visits[left[at]] += 1
            visits[right[at]] += 1
    return uses


@compiled
def _sample(
    first_edge: Ints,
    label: Ints,
    left: Ints,
    right: Ints,
    labels: Floats,
    nodes: Floats,
    in_logs: bool,
    root: int,
    rng: np.random.Generator,
) -> list[int]:
    derivation = []
    pending = [root]
    while pending:
        node = pending.pop()
        if node != UNIT:
            at = _choose(first_edge, label, left, right, labels, nodes, in_logs, node, rng.random())
            derivation.append(at)
            pending.append(signed(right[at]))
            pending.append(signed(left[at]))
    return derivation
