"""The probability of clicks that may have slipped, and of the click that comes next."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from mentalese.grammar.arrays import Floats
from mentalese.grammar.errors import DataError
from mentalese.grammar.forest import Weights
from mentalese.grammar.sequences.forests import Demand, build_forest
from mentalese.grammar.sequences.language import Language
from mentalese.grammar.sequences.prediction import normalised_rows, with_guesses
from mentalese.grammar.sequences.slips.exact import ExactSums, Trial
from mentalese.grammar.sequences.slips.rates import SlipRates


def parameters_of(language: Language, log_theta: Floats, rates: SlipRates) -> Floats:
    """What the passes take: θ, and then the chances of a hit, a near miss and a far one."""
    return np.append(np.exp(log_theta), rates.chances(language.points))


def log_probabilities(
    language: Language, demands: Sequence[Demand], log_theta: Floats, rates: SlipRates
) -> Floats:
    """The log chance of each demand's later clicks, given its first click and its length."""
    exact = ExactSums(language, [Trial(demand) for demand in demands])
    openings = [demand._replace(prefix=demand.prefix[:1]) for demand in demands]
    distinct = list(dict.fromkeys(openings))
    log_totals = Weights(build_forest(language, distinct), log_theta).log_totals
    if np.isneginf(log_totals).any():
        unmet = distinct[int(log_totals.argmin())]
        raise DataError(f"no program with any weight emits {unmet.describe()}")
    log_total_of = dict(zip(distinct, log_totals, strict=True))
    log_sums = exact.log_sums(parameters_of(language, log_theta, rates))
    if rates.uniform > 0 and log_sums.min() < math.log(np.finfo(float).tiny):
        raise DataError(
            f"the probability of {demands[int(log_sums.argmin())].describe()} is too small for "
            "double precision; use larger weights or slip rates"
        )
    return log_sums - np.array([log_total_of[opening] for opening in openings])


def next_click_log_probs(
    language: Language,
    prefixes: Sequence[Demand],
    draws: Sequence[tuple[Floats, SlipRates]],
    lapse: float = 0.0,
) -> Floats:
    """A row for each prefix and a column for each point, averaged over draws of log θ and rates.

    The prefix may hold slips, and the next click may be one.
    """
    points = range(language.points)
    continued = [d._replace(prefix=(*d.prefix, point)) for d in prefixes for point in points]
    exact = ExactSums(language, [Trial(demand) for demand in continued])
    total = np.full((len(prefixes), language.points), -np.inf)
    for log_theta, rates in draws:
        log_sums = exact.log_sums(parameters_of(language, log_theta, rates))
        total = np.logaddexp(total, normalised_rows(log_sums.reshape(total.shape), prefixes))
    return with_guesses(total - math.log(len(draws)), lapse)
