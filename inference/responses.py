"""Data in which people chose among a few responses: how often they gave each, and its chance."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd
import torch

from mentalese.grammar.arrays import Floats
from mentalese.grammar.errors import ModelError
from mentalese.grammar.sequences.language import Language
from mentalese.inference.settings import Settings
from mentalese.model.data.base import Data
from mentalese.model.data.on_points import Clicks
from mentalese.model.likelihoods.registry import AnyLanguage
from mentalese.model.observations import Observations, by_row


def n_responses(language: AnyLanguage) -> int:
    """A click is on one of the points; a judgement is no or yes."""
    return language.points if isinstance(language, Language) else 2


def scored_part(data: Data) -> Data:
    """Without the clicks that have no prefix, which the model leaves out."""
    return data.subset(data.table["prefix"] != "") if isinstance(data, Clicks) else data


def response_grid(
    data: Data, settings: Settings
) -> tuple[pd.DataFrame, Observations, Callable[[Floats, float], Floats]]:
    """Every response in each context with its count, and the probabilities under θ and a lapse.

    A context is what was shown, with its labels. The probabilities have a row for each context.
    """
    if "response" not in data.required:
        raise ModelError(f"{data.name} has no responses; this needs clicks or judgements")
    table, choices = scored_part(data).table, n_responses(settings.language)
    if (by := settings.prior.owner_column) is not None:
        table = table[table["count"].groupby(scored_part(data).label(by)).transform("sum") > 0]
    context = [name for name in table if name not in ("response", "count")]
    responses = pd.Series(range(choices), name="response")
    grid = table[context].drop_duplicates().merge(responses, how="cross")
    counts = table.groupby([*context, "response"], as_index=False)["count"].sum()
    every = replace(data, table=grid)
    observed = settings.observe(every)
    rows = by_row(every, observed, np.arange(len(observed), dtype=float)).astype(int)

    def probabilities(log_theta: Floats, lapse: float) -> Floats:
        log_prob = observed.log_prob(torch.from_numpy(log_theta), float(lapse)).numpy()
        return np.exp(log_prob[rows]).reshape(-1, choices)

    grid = grid.merge(counts, how="left").fillna({"count": 0}).astype({"count": int})
    return grid, observed, probabilities
