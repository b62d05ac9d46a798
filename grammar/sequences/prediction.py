"""The probability of each next point after a prefix."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from mentalese.grammar.arrays import Floats
from mentalese.grammar.errors import DataError
from mentalese.grammar.forest import Weights
from mentalese.grammar.sequences.forests import Demand, build_forest
from mentalese.grammar.sequences.language import Language
from mentalese.grammar.sequences.points import to_text


def next_point_log_probs(
    language: Language, prefixes: Sequence[Demand], log_thetas: Floats, lapses: Floats
) -> Floats:
    """A row for each prefix and a column for each point, averaged over draws of θ and the lapse."""
    for demand in prefixes:
        if len(demand.prefix) >= demand.length:
            raise DataError(
                f"the prefix {to_text(demand.prefix)} leaves no next point within the length "
                f"{demand.length}"
            )
    points = range(language.points)
    continued = [d._replace(prefix=(*d.prefix, point)) for d in prefixes for point in points]
    forest = build_forest(language, continued)
    total = np.full((len(prefixes), language.points), -np.inf)
    for log_theta, lapse in zip(log_thetas, lapses, strict=True):
        weights = Weights(forest, log_theta).log_totals.reshape(total.shape)
        given = np.logaddexp.reduce(weights, axis=1, keepdims=True)
        for unmet in np.flatnonzero(np.isneginf(given)).tolist():
            raise DataError(f"no program with any weight emits {prefixes[unmet].describe()}")
        with np.errstate(divide="ignore"):
            guess = np.log(lapse / language.points)
            total = np.logaddexp(total, np.logaddexp(np.log1p(-lapse) + weights - given, guess))
    return total - np.log(len(log_thetas))
