"""Predictive checks: does data drawn from the model look like the real data?"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from mentalese.grammar.arrays import Floats
from mentalese.grammar.errors import warn, whole_number
from mentalese.inference.diagnostics import interval_table
from mentalese.inference.fit import Fit
from mentalese.inference.parallel import seeded
from mentalese.inference.replication import default_statistics, replicator
from mentalese.inference.responses import scored_part
from mentalese.inference.samplers.chains import site_values
from mentalese.inference.settings import Settings
from mentalese.model.data.base import Data
from mentalese.model.programs import sum_out

Statistics = Mapping[str, Callable[[Any], float]]


@dataclass(frozen=True, eq=False, repr=False)
class PredictiveCheck:
    """Each statistic of the real data (`observed`) and of every replicate (`replicated`).

    In `table`, `p` is the share of replicates above the real value, ties counting half: near
    0 or 1, the model misses that side of the data.
    """

    observed: pd.Series
    replicated: pd.DataFrame
    replicates: list[Data]

    @property
    def table(self) -> pd.DataFrame:
        table = interval_table(self.replicated.to_numpy(), self.observed.index)
        above, equal = self.replicated.gt(self.observed), self.replicated.eq(self.observed)
        table.insert(0, "observed", self.observed)
        return table.assign(p=above.mean() + equal.mean() / 2).rename_axis("statistic")

    def __repr__(self) -> str:
        return repr(self.table)

    def _repr_html_(self) -> str:
        return self.table.to_html(float_format="{:.3g}".format)


def posterior_check(
    fit: Fit, statistics: Statistics | None, draws: int, seed: int
) -> PredictiveCheck:
    draws = whole_number("draws", draws, 2)
    log_theta, lapse = fit.parameter_draws(draws, fit.observations.space.owners or None)
    if not fit.observations.normalised:
        warn(
            "θ from the joint likelihood describes the data but need not generate its like; "
            "the replicates come from the conditional model at that θ."
        )
    return _check(fit.data, fit.settings, zip(log_theta, lapse, strict=True), statistics, seed)


def prior_check(
    data: Data, settings: Settings, statistics: Statistics | None, draws: int
) -> PredictiveCheck:
    model = sum_out(settings.bound_model(settings.observe(data)))
    with seeded(settings.seed):
        sites = [site_values(model) for _ in range(whole_number("draws", draws, 2))]
    parameters = ((site["log_theta"], float(site.get("_lapse", 0))) for site in sites)
    return _check(data, settings, parameters, statistics, settings.seed)


def _check(
    data: Data,
    settings: Settings,
    parameters: Iterator[tuple[Floats, float]],
    statistics: Statistics | None,
    seed: int,
) -> PredictiveCheck:
    scored, replicate = scored_part(data), replicator(data, settings)
    rng = np.random.default_rng(seed)
    replicates = [replicate(log_theta, lapse, rng) for log_theta, lapse in parameters]
    measures = statistics or default_statistics(data, settings)
    values = pd.DataFrame(
        {
            name: [measure(one) for one in (scored, *replicates)]
            for name, measure in measures.items()
        },
        dtype=float,
    )
    return PredictiveCheck(values.iloc[0], values.iloc[1:].reset_index(drop=True), replicates)
