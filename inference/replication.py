"""New data like the old, drawn from the model, and the statistics that summarise it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from mentalese.grammar.arrays import Floats
from mentalese.grammar.cfg import Grammar
from mentalese.grammar.forest import Ranking, Weights
from mentalese.grammar.sequences.forests import Demand
from mentalese.grammar.sequences.language_file import language as sequence_language
from mentalese.grammar.sequences.points import DIGITS, to_points, to_text
from mentalese.grammar.sequences.simulation import draw_sequence
from mentalese.inference.controls import one_row_a_trial
from mentalese.inference.grammar_draws import concept_complexity, concept_draws, string_draws
from mentalese.inference.responses import response_grid
from mentalese.inference.settings import Settings
from mentalese.model.data.base import Data
from mentalese.model.data.of_grammars import Concepts, Judgements
from mentalese.model.data.on_points import Clicks, Sequences, starts_of
from mentalese.model.observations import by_row

Replicate = Callable[[Floats, float, np.random.Generator], Data]


def replicator(data: Data, settings: Settings) -> Replicate:
    """A function of log θ and the lapse that redraws what people gave."""
    if "response" in data.required:
        return _response_replicator(data, settings)
    if isinstance(settings.language, Grammar):
        return _grammar_replicator(data, settings.language, settings.prior.owner_column)
    return _sequence_replicator(data, replace(settings, likelihood="conditional"))


def default_statistics(data: Data, settings: Settings) -> dict[str, Callable[[Any], float]]:
    if isinstance(data, Clicks):
        return {"agreement": _agreement, "stays": _stays, "revisits": _revisits}
    if isinstance(data, Judgements):
        return {"agreement": _agreement, "yes": lambda one: _mean(one, one.table["response"])}
    statistics: dict[str, Callable[[Any], float]] = {
        "mean complexity": partial(_mean_complexity, settings),
        "share distinct": lambda one: len(one.distinct()) / len(one),
    }
    if isinstance(data, Concepts) and isinstance(settings.language, Grammar):
        statistics["mean complexity"] = concept_complexity(settings.language, data)
    return statistics | ({"distinct points": _points_used} if isinstance(data, Sequences) else {})


def _response_replicator(data: Data, settings: Settings) -> Replicate:
    grid, _, probabilities = response_grid(data, settings)

    def replicate(log_theta: Floats, lapse: float, rng: np.random.Generator) -> Data:
        chances = probabilities(log_theta, lapse)
        totals = grid["count"].to_numpy().reshape(chances.shape).sum(axis=1)
        counts = rng.multinomial(totals, chances / chances.sum(axis=1, keepdims=True)).ravel()
        return replace(data, table=grid.assign(count=counts)[counts > 0])

    return replicate


def _grammar_replicator(data: Data, grammar: Grammar, by: str | None) -> Replicate:
    table, (column,) = one_row_a_trial(data), data.required
    if isinstance(data, Concepts):
        _, draw = concept_draws(grammar, data)
    else:
        draw = string_draws(grammar, table[column].tolist())
    owner = np.zeros(len(table)) if by is None else pd.factorize(table[by], sort=True)[0]

    def replicate(log_theta: Floats, lapse: float, rng: np.random.Generator) -> Data:
        texts = np.empty(len(table), dtype=object)
        for whose, own in enumerate(np.atleast_2d(log_theta)):
            texts[owner == whose] = draw(own, int((owner == whose).sum()), rng)
        return replace(data, table=table.assign(**{column: texts}))

    return replicate


def _sequence_replicator(data: Data, settings: Settings) -> Replicate:
    points = sequence_language(settings.language).points
    trials = replace(data, table=one_row_a_trial(data))
    observed = settings.observe(trials)
    assert observed.given is not None
    roots = by_row(trials, observed, observed.given[:, 0].astype(float)).astype(int)
    starts = starts_of(trials.table, settings.start, points)
    demands = [
        Demand(to_points(text[0], points), len(text), start)
        for text, start in zip(trials.table["sequence"], starts, strict=True)
    ]

    def replicate(log_theta: Floats, lapse: float, rng: np.random.Generator) -> Data:
        weights = Weights(observed.forest, log_theta.ravel())
        pairs = zip(roots, demands, strict=True)
        texts = [to_text(draw_sequence(weights, root, demand, rng)) for root, demand in pairs]
        return replace(trials, table=trials.table.assign(sequence=texts))

    return replicate


def _mean(data: Data, values: Any) -> float:
    return float(np.average(values, weights=data.table["count"]))


def _mean_complexity(settings: Settings, data: Data) -> float:
    observed = replace(settings, likelihood="joint", prior=settings.prior.pooled).observe(data)
    least = Ranking.by_size(observed.forest).least[observed.explains[:, 0]]
    return float(np.average(least, weights=observed.table["count"]))


def _points_used(data: Data) -> float:
    return _mean(data, [len(set(text)) for text in data.table["sequence"]])


def _agreement(data: Data) -> float:
    """The share of responses that are the commonest one to what was shown."""
    counts = data.distinct().groupby([name for name in data.key if name != "response"])["count"]
    return float(counts.max().sum() / len(data))


def _stays(data: Data) -> float:
    pairs = zip(data.table["prefix"], data.table["response"], strict=True)
    return _mean(data, [prefix[-1] == DIGITS[response] for prefix, response in pairs])


def _revisits(data: Data) -> float:
    pairs = zip(data.table["prefix"], data.table["response"], strict=True)
    return _mean(data, [DIGITS[response] in prefix for prefix, response in pairs])
