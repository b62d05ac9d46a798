"""What a fit expects of people: next points, responses, and the programs behind their trials."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pandas as pd
import torch

from mentalese.grammar.arrays import Floats
from mentalese.grammar.errors import ModelError, whole_number
from mentalese.grammar.sequences.alphabet import Alphabet
from mentalese.grammar.sequences.forests import Demand
from mentalese.grammar.sequences.language_file import language as sequence_language
from mentalese.grammar.sequences.points import PointsLike, Start
from mentalese.inference.forecasts import Forecaster
from mentalese.inference.result import Result
from mentalese.model.data.base import Data
from mentalese.model.likelihoods.choices import Choices
from mentalese.model.observations import Observations

_MOST_DRAWS = 400


def forecaster(fit: Result, start: Start | None, individual: str | None) -> Forecaster:
    language = sequence_language(fit.language)
    if start is None and "start" in fit.data.table:
        raise ModelError("each trial of this fit had its own start point; give one as start")
    draws = [draw.tensors() for draw in fit.draws(_MOST_DRAWS, individual)]

    def log_probs(prefixes: Sequence[Demand]) -> Floats:
        return fit.likelihood.next_point(fit.data, language, prefixes, draws)

    symbols = Alphabet(fit.data.settings()["alphabet"], language.points)
    return Forecaster(symbols, fit.settings.start if start is None else start, log_probs)


def surprise_table(
    fit: Result,
    sequence: PointsLike,
    length: int | None,
    start: Start | None,
    individual: str | None,
) -> pd.DataFrame:
    forecasts = forecaster(fit, start, individual)
    points = forecasts.symbols.points(sequence)
    horizons = sorted(set(fit.data.table["length"])) if "length" in fit.data.key else []
    long_enough = [horizon for horizon in horizons if horizon >= len(points)]
    if length is None and long_enough and long_enough[0] != len(points):
        if len(long_enough) > 1:
            raise ModelError(f"the fit has the horizons {horizons}; give one as length")
        length = long_enough[0]
    return forecasts.surprise(points, length)


def response_table(fit: Result, other: Data | pd.DataFrame | None) -> pd.DataFrame:
    if not fit.data.multiple_choice:
        raise ModelError(f"{fit.data.name} has no responses; this needs clicks or judgements")
    data, _ = (fit.data if other is None else fit.data.settings_applied_to(other)).scored_part()
    if (by := fit.prior.individual_column) is not None:
        data = data.subset(data.table["count"].groupby(data.label(by)).transform("sum") > 0)
    choices = Choices(data, fit.language, lambda every: fit.settings.observe(every).prepared)
    every = Observations(fit.likelihood, choices.data)
    draws = fit.draws(_MOST_DRAWS, every.space.individuals)
    predicted = sum(choices.probabilities(draw.responses(every).pointwise) for draw in draws)
    counts = data.table.groupby(list(choices.table), as_index=False)["count"].sum()
    table = choices.table.merge(counts, how="left").fillna({"count": 0}).astype({"count": int})
    asked = table["count"].groupby(choices.context).transform("sum")
    return table.assign(observed=table["count"] / asked, predicted=predicted / len(draws))


def program_table(fit: Result, k: int, most: int | None) -> pd.DataFrame:
    data, posterior = fit.observations.prepared, fit.trace.posterior
    theta = fit.individual_theta if data.by else posterior["theta"]
    with np.errstate(divide="ignore"):
        log_theta = np.log(theta.mean(("chain", "draw")).values)
    means = {name: torch.tensor(posterior[name].values.mean()) for name in fit.likelihood.priors}
    commonest = data.table["count"].sort_values(ascending=False, kind="stable").index[:most]
    best = fit.likelihood.programs(data, log_theta, means, commonest, whole_number("k", k, 1))
    if best is None:
        raise ModelError(f"under {fit.likelihood}, no one program explains an observation")
    return fit.data.in_symbols(data.table.join(best, how="right").reset_index(drop=True))
