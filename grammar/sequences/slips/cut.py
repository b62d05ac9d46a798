"""The cut: a small part of the template for each trial, which is quick enough to sample with.

It is made at an *anchor*, a value of the parameters. An edge stays if more than `threshold`
trials are expected to use it there. Of a node's other edges an evenly spaced sample stays, scaled
up to stand for them all. So every sum is exact at the anchor, and off by noise alone elsewhere.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from mentalese.grammar.arrays import Floats, Ints
from mentalese.grammar.compiled import compiled, signed
from mentalese.grammar.errors import LimitError
from mentalese.grammar.limits import MAX_EDGES
from mentalese.grammar.sequences.slips.circuit import (
    ONE,
    Circuit,
    CircuitBuilder,
    differentiate,
    edges_of,
    evaluate,
)
from mentalese.grammar.sequences.slips.exact import ExactSums, Sweep

_ATOMIC, _CONCAT = 0, 1  # the first productions of every sequence language
_SMALLEST = 1e-290  # a smaller sum has all but underflowed, and its reciprocal may overflow
_CLICK_LEAVES = 4  # ONE and the three chances


class _Piece(NamedTuple):
    """The cut of one template. Its leaves are `ONE` and the parameters."""

    circuit: Circuit
    scales: Floats
    rows: Ints
    roots: Ints
    factors: Floats  # of the roots


class CutSums:
    """Nearly what `ExactSums` gives, for the same trials, which were each seen `counts` times.

    If `corrected`, a term linear in the parameters makes the gradient of `counts · log_sums` exact
    at the anchor too. A term linear in their logs would misjudge a rare production, whose weight
    ranges over orders of magnitude while its effect stays in proportion to it.
    """

    def __init__(
        self, exact: ExactSums, counts: Floats, anchor: Floats, threshold: float, corrected: bool
    ) -> None:
        self._size = len(counts)
        self._pieces: list[_Piece] = []
        self._latest: tuple[bytes, list[Floats]] = b"", []
        rng, gradient = np.random.default_rng(0), np.zeros(len(anchor))
        for sweep in exact.sweeps(anchor):
            self._pieces.append(_cut(sweep, counts, threshold, corrected, rng))
            gradient += sweep.gradient()
        self._anchor, self._correction = _features(anchor), np.zeros(len(anchor))
        if corrected:
            missing = (gradient - self.gradient(anchor, counts)) / counts.sum()
            missing[_ATOMIC] /= anchor[_CONCAT] or math.inf
            self._correction = missing

    @property
    def n_edges(self) -> int:
        return sum(piece.circuit.n_edges for piece in self._pieces)

    def log_sums(self, parameters: Floats) -> Floats:
        sums = np.empty(self._size)
        for piece, values in zip(self._pieces, self._values(parameters), strict=True):
            sums[piece.rows] = values[piece.roots] * piece.factors
        with np.errstate(divide="ignore"):
            return np.log(sums) + self._correction @ (_features(parameters) - self._anchor)

    def gradient(self, parameters: Floats, coefficients: Floats) -> Floats:
        """The gradient of `coefficients · log_sums` in the parameters, not in their logs."""
        gradient = self._correction * coefficients.sum()
        gradient[[_ATOMIC, _CONCAT]] = gradient[_ATOMIC] * parameters[[_CONCAT, _ATOMIC]]
        for piece, values in zip(self._pieces, self._values(parameters), strict=True):
            totals = values[piece.roots]
            at_roots = coefficients[piece.rows] / np.where(
                totals * piece.factors > _SMALLEST, totals, np.inf
            )
            slopes = np.bincount(piece.roots, at_roots, len(values)).astype(float, copy=False)
            differentiate(*piece.circuit, piece.scales, values, slopes)
            gradient += slopes[1 : piece.circuit.n_leaves]
        return gradient

    def _values(self, parameters: Floats) -> list[Floats]:
        """Remembered, since a gradient is asked for where the sums just were."""
        key, values = self._latest
        if key != parameters.tobytes():
            leaves = np.append(1.0, parameters)
            values = [evaluate(*piece.circuit, piece.scales, leaves) for piece in self._pieces]
            self._latest = parameters.tobytes(), values
        return values


def _features(parameters: Floats) -> Floats:
    """What the correction is linear in. Like a likelihood, it sees only ATOMIC times CONCAT."""
    features = parameters.copy()
    features[[_ATOMIC, _CONCAT]] = parameters[_ATOMIC] * parameters[_CONCAT], 0.0
    return features


def _cut(
    sweep: Sweep, counts: Floats, threshold: float, with_gradient: bool, rng: np.random.Generator
) -> _Piece:
    weights, weight_uses = sweep.template.weights, np.zeros(len(sweep.weights))
    trials = CircuitBuilder(_CLICK_LEAVES)
    scales, rows, roots, shares = [], [], [], []
    for batch in sweep.batches():
        uses = np.zeros(batch.circuit.n_nodes)
        for lane, row in enumerate(batch.rows):
            uses[-1] = counts[row]
            values = batch.values[:, lane]
            kept = _thin(*batch.circuit, sweep.weights, values, uses, weight_uses, threshold, rng)
            part, _ = _gathered(batch.circuit, kept[0], kept[1])
            roots.append(trials.add_copy(part, batch.leaves[:, lane])[-1])
            scales.append(kept[2])
            shares.append(batch.share if part.n_edges else 0.0)
        rows.append(batch.rows)
        _check_size(trials.n_edges)
        if with_gradient:
            sweep.add_gradient(batch, counts[batch.rows])

    # The weights that the trials use are cut in the same way, and go in front of them.
    kept = _thin(*weights, sweep.weights, sweep.weights, weight_uses, weight_uses, threshold, rng)
    front, old_nodes = _gathered(weights, kept[0], kept[1])
    front.factors[:, 0] = np.searchsorted(old_nodes, front.factors[:, 0])
    whole = CircuitBuilder(weights.n_leaves + 3)
    new_nodes = np.r_[: weights.n_leaves, weights.n_leaves + 3 : front.n_nodes + 3]
    front.factors[:, 0] = new_nodes[front.factors[:, 0]]
    whole.add_copy(front, new_nodes[: weights.n_leaves])
    back = trials.finish()
    back.factors[:, 0] = new_nodes[np.searchsorted(old_nodes, back.factors[:, 0])]
    placed = whole.add_copy(back, np.r_[ONE, weights.n_leaves : weights.n_leaves + 3])[roots]

    first_edge, factors, shared_scales, renamed, moved = _share_products(
        *whole.finish(), np.concatenate([kept[2], *scales])
    )
    circuit = Circuit(first_edge, factors, whole.n_leaves)
    return _Piece(circuit, shared_scales, np.hstack(rows), renamed[placed], moved[placed] * shares)


def _gathered(circuit: Circuit, nodes: Ints, edges: Ints) -> tuple[Circuit, Ints]:
    """The circuit of some edges, given in order with their nodes, and its nodes' old numbers."""
    inner, first_edge = np.unique(nodes, return_index=True)
    old_nodes = np.concatenate([np.arange(circuit.n_leaves), inner])
    weight, left, right = circuit.factors[edges].T
    factors = edges_of(weight, np.searchsorted(old_nodes, left), np.searchsorted(old_nodes, right))
    first_edge = np.concatenate([np.zeros(circuit.n_leaves, dtype=int), first_edge, [len(edges)]])
    return Circuit(first_edge, factors, circuit.n_leaves), old_nodes


def _check_size(edges: int) -> None:
    if edges > MAX_EDGES // 2:
        raise LimitError(
            f"the cut forest would pass its memory budget of {MAX_EDGES // 2:,} edges; "
            "use fewer or shorter sequences"
        )


@compiled
def _thin(
    first_edge: Ints,
    factors: Ints,
    n_leaves: int,
    weights: Floats,
    values: Floats,
    uses: Floats,
    weight_uses: Floats,
    threshold: float,
    rng: np.random.Generator,
) -> tuple[Ints, Ints, Floats]:
    """The edges that stay, in order, with their nodes and scales. It leaves inner `uses` at 0."""
    kept = []
    for node in range(len(uses) - 1, n_leaves - 1, -1):
        arriving = uses[node]
        if arriving == 0:
            continue
        uses[node] = 0.0
        if values[node] == 0:
            continue
        begin, end = signed(first_edge[node]), signed(first_edge[node + 1])
        flows, light = np.empty(end - begin), 0.0
        for edge in range(begin, end):
            term = weights[factors[edge, 0]] * values[factors[edge, 1]] * values[factors[edge, 2]]
            flows[edge - begin] = flow = arriving * (term / values[node])
            if flow <= threshold:
                light += flow
        # Light edges lie end to end, and those under evenly spaced marks are kept.
        spacing = light / max(1.0, np.ceil(light / threshold))
        next_mark = spacing * rng.uniform(1e-6, 1 - 1e-6)
        for edge in range(end - 1, begin - 1, -1):
            flow = carried = flows[edge - begin]
            if flow <= threshold:
                carried = 0.0
                next_mark -= flow
                while next_mark < 0 < spacing:
                    carried += spacing
                    next_mark += spacing
            if carried > 0:
                kept.append((node, edge, carried / flow))
                weight_uses[factors[edge, 0]] += carried
                uses[factors[edge, 1]] += carried
                uses[factors[edge, 2]] += carried
    nodes, edges = np.empty(len(kept), np.int64), np.empty(len(kept), np.int64)
    scales = np.empty(len(kept))
    for at in range(len(kept)):
        nodes[at], edges[at], scales[at] = kept[len(kept) - 1 - at]
    return nodes, edges, scales


@compiled
def _share_products(
    first_edge: Ints, factors: Ints, n_leaves: int, scales: Floats
) -> tuple[Ints, Ints, Floats, Ints, Floats]:
    """Keep one of the nodes that are the same single product, whichever trials they serve.

    Their scales move up to their parents. Besides the new circuit and its scales, this returns
    each old node's new number and the factor by which it was larger.
    """
    renamed, moved = np.arange(len(first_edge) - 1), np.ones(len(first_edge) - 1)
    first = np.zeros(len(first_edge), np.uint32)
    new_factors, new_scales = np.empty_like(factors), np.empty_like(scales)
    products = {(ONE, ONE, ONE): ONE}
    nodes, edges = n_leaves, 0
    for node in range(n_leaves, len(renamed)):
        begin = edges
        for edge in range(first_edge[node], first_edge[node + 1]):
            new_scales[edges] = scales[edge]
            for slot in range(3):
                new_factors[edges, slot] = renamed[factors[edge, slot]]
                new_scales[edges] *= moved[factors[edge, slot]]
            edges += 1
        if edges == begin + 1:
            moved[node], new_scales[begin] = new_scales[begin], 1.0
            a, b, c = new_factors[begin, 0], new_factors[begin, 1], new_factors[begin, 2]
            least, most = signed(min(a, b, c)), signed(max(a, b, c))
            key = (least, signed(a) + signed(b) + signed(c) - least - most, most)
            same = most if key[1] == ONE else products.setdefault(key, nodes)
            if same != nodes:
                renamed[node], edges = same, begin
                continue
        renamed[node] = nodes
        nodes += 1
        first[nodes] = edges
    return first[: nodes + 1], new_factors[:edges], new_scales[:edges], renamed, moved
