"""The probability of each next point after a prefix."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from mentalese.grammar.arrays import Floats
from mentalese.grammar.errors import DataError
from mentalese.grammar.forest import Weights
from mentalese.grammar.sequences.forests import Demand, build_forest
from mentalese.grammar.sequences.language import Language


def next_point_log_probs(
    language: Language, prefixes: Sequence[Demand], log_thetas: Sequence[Floats], lapse: float = 0.0
) -> Floats:
    """A row for each prefix and a column for each point, averaged over draws of θ."""
    points = range(language.points)
    continued = [d._replace(prefix=(*d.prefix, point)) for d in prefixes for point in points]
    forest = build_forest(language, continued)
    total = np.full((len(prefixes), language.points), -np.inf)
    for log_theta in log_thetas:
        weights = Weights(forest, log_theta).log_totals.reshape(total.shape)
        total = np.logaddexp(total, normalised_rows(weights, prefixes))
    return with_guesses(total - np.log(len(log_thetas)), lapse)


def with_guesses(log_probs: Floats, lapse: float) -> Floats:
    """Rows of log probabilities, mixed with a uniform guess at the rate `lapse`."""
    with np.errstate(divide="ignore"):
        return np.logaddexp(np.log1p(-lapse) + log_probs, np.log(lapse / log_probs.shape[1]))


def normalised_rows(log_weights: Floats, prefixes: Sequence[Demand]) -> Floats:
    """Log weights of the points that may follow each prefix, as log probabilities."""
    with np.errstate(invalid="ignore"):
        totals = np.logaddexp.reduce(log_weights, axis=1, keepdims=True)
    if not np.isfinite(totals).all():
        unmet = prefixes[int(np.isfinite(totals).argmin())]
        raise DataError(f"no program with any weight emits {unmet.describe()}")
    return log_weights - totals
