"""What was meant, given the clicks: random draws, and the most probable sequences."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from mentalese.grammar.arrays import Floats, Ints
from mentalese.grammar.compiled import compiled, signed
from mentalese.grammar.forest import Weights
from mentalese.grammar.sequences.forests import Demand, forests_in_batches
from mentalese.grammar.sequences.points import Points
from mentalese.grammar.sequences.slips.circuit import ONE, distinct_rows
from mentalese.grammar.sequences.slips.exact import Batch, ExactSums, Sweep, Trial
from mentalese.grammar.sequences.slips.rates import misses

# Draws go on until the k-th commonest has come up this often. A more probable sequence then comes
# up less than a quarter as often, and is overlooked, about once in 10,000 times at worst.
_OFTEN = 25
_FIRST_DRAWS, _MOST_DRAWS = 100, 25_600


def draw_intended(
    exact: ExactSums, parameters: Floats, counts: Ints, rng: np.random.Generator
) -> list[Ints]:
    """For each trial, `counts` sequences from the posterior; none if the clicks are impossible."""
    drawn = {
        row: _draws(sweep, batch, lane, counts[row], rng)
        for sweep, batch, lane, row in _lanes(exact, parameters)
    }
    return [drawn[row] for row in range(len(drawn))]


def most_probable(
    exact: ExactSums, parameters: Floats, k: int, *, errors_only: bool = False
) -> list[list[tuple[Points, float]]]:
    """For each trial, the k most probable intended sequences with their exact probabilities.

    Candidates are found by drawing from the posterior. With `errors_only` the clicks themselves
    are left out, and there are draws for each position of the first slip, however rare slips are.
    """
    demands = [trial.demand for trial in exact.trials]
    searches = [
        (row, Trial(demand, first_slip))
        for row, demand in enumerate(demands)
        for first_slip in (range(1, len(demand.prefix)) if errors_only else [None])
    ]
    search, rng = ExactSums(exact.language, [t for _, t in searches]), np.random.default_rng(0)
    candidates = [
        (searches[at][0], sequence)
        for sweep, batch, lane, at in _lanes(search, parameters)
        for sequence in _commonest(sweep, batch, lane, k, rng)
    ]
    meant = [demands[row]._replace(prefix=sequence) for row, sequence in candidates]
    weights, log_sums = _log_weights(exact, meant, parameters), exact.log_sums(parameters)
    found: list[list[tuple[Points, float]]] = [[] for _ in demands]
    for (row, sequence), demand in zip(candidates, meant, strict=True):
        clicks = np.array(demands[row].prefix)
        kinds = misses(np.array(sequence[: len(clicks)]), clicks, exact.language.points)[1:]
        log_prob = weights[demand] + np.log(parameters[-3:][kinds]).sum() - log_sums[row]
        found[row].append((sequence, min(float(np.exp(log_prob)), 1.0)))
    return [sorted(pairs, key=lambda pair: (-round(pair[1], 12), pair[0]))[:k] for pairs in found]


def _lanes(exact: ExactSums, parameters: Floats) -> Iterator[tuple[Sweep, Batch, int, int]]:
    for sweep in exact.sweeps(parameters):
        for batch in sweep.batches():
            for lane, row in enumerate(batch.rows.tolist()):
                yield sweep, batch, lane, row


def _draws(sweep: Sweep, batch: Batch, lane: int, count: int, rng: np.random.Generator) -> Ints:
    drawn = np.zeros((count if batch.sums[lane] > 0 else 0, sweep.template.length), dtype=np.int64)
    _draw(*batch.circuit, sweep.weights, batch.values[:, lane], sweep.template.points, drawn, rng)
    return drawn


def _commonest(
    sweep: Sweep, batch: Batch, lane: int, k: int, rng: np.random.Generator
) -> list[Points]:
    """The sequences that may be among the k most probable."""
    drawn = _draws(sweep, batch, lane, _FIRST_DRAWS, rng)
    while True:
        examples, which = distinct_rows(drawn)
        counts = np.bincount(which)
        kth = np.sort(counts)[-k] if len(counts) >= k else 0
        if kth >= _OFTEN or not 0 < len(drawn) < _MOST_DRAWS:
            return list(map(tuple, drawn[examples[4 * counts >= kth]].tolist()))
        drawn = np.concatenate([drawn, _draws(sweep, batch, lane, 3 * len(drawn), rng)])


def _log_weights(
    exact: ExactSums, demands: Sequence[Demand], parameters: Floats
) -> dict[Demand, float]:
    distinct = sorted(set(demands), key=lambda demand: demand.prefix)
    with np.errstate(divide="ignore"):
        log_theta = np.log(parameters[:-3])
    forests = forests_in_batches(exact.language, distinct)
    totals = [total for forest in forests for total in Weights(forest, log_theta).log_totals]
    return dict(zip(distinct, totals, strict=True))


@compiled
def _draw(
    first_edge: Ints,
    factors: Ints,
    n_leaves: int,
    weights: Floats,
    values: Floats,
    points: int,
    drawn: Ints,
    rng: np.random.Generator,
) -> None:
    """Fill each row of `drawn`: take random edges from the root, until leaves name the points."""
    for row in range(len(drawn)):
        pending = [len(values) - 1]
        while pending:
            node = pending.pop()
            if node >= n_leaves:
                chosen, remaining = 0, values[node] * rng.random()
                for edge in range(first_edge[node], first_edge[node + 1]):
                    weight, left, right = factors[edge, 0], factors[edge, 1], factors[edge, 2]
                    term = weights[weight] * values[left] * values[right]
                    if term > 0:
                        chosen, remaining = signed(edge), remaining - term
                        if remaining < 0:
                            break
                pending.append(signed(factors[chosen, 1]))
                pending.append(signed(factors[chosen, 2]))
            elif node != ONE:
                drawn[row, (node - 1) // points] = (node - 1) % points
