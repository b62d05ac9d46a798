"""Random data of the same size and shape as the real, to see what weights mere noise gets."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import pandas as pd

from mentalese.grammar.errors import DataError
from mentalese.grammar.forest import EMPTY
from mentalese.grammar.sequences.forests import Demand, forests_in_batches
from mentalese.grammar.sequences.language import Language
from mentalese.grammar.sequences.points import Start, to_text
from mentalese.inference.grammar_draws import concept_draws, random_strings
from mentalese.inference.responses import n_responses
from mentalese.model.data.base import Data
from mentalese.model.data.of_grammars import Concepts
from mentalese.model.data.on_points import starts_of
from mentalese.model.likelihoods.registry import AnyLanguage

_REDRAWS = 50


def random_control(data: Data, language: AnyLanguage, start: Start, seed: int) -> Data:
    """The same trials with uniformly random responses."""
    rng = np.random.default_rng(seed)
    table = one_row_a_trial(data)
    if "response" in data.required:
        table["response"] = rng.integers(n_responses(language), size=len(table))
    elif isinstance(language, Language):
        table["sequence"] = _random_sequences(table, language, start, rng)
    elif isinstance(data, Concepts):
        table["concept"] = rng.choice(concept_draws(language, data)[0], len(table))
    else:
        table["string"] = random_strings(table["string"].tolist(), language, rng)
    return replace(data, table=table, name=f"random control for {data.name}", notes=())


def one_row_a_trial(data: Data) -> pd.DataFrame:
    rows = data.table.index.repeat(data.table["count"])
    return data.table.loc[rows].assign(count=1).reset_index(drop=True)


def _random_sequences(
    table: pd.DataFrame, language: Language, start: Start, rng: np.random.Generator
) -> list[str]:
    """Uniform among the sequences that the language describes."""
    lengths = table["sequence"].str.len().tolist()
    starts = starts_of(table, start, language.points)
    texts = [""] * len(table)
    pending = np.arange(len(table))
    for _ in range(_REDRAWS):
        demands = []
        drawn = rng.integers(language.points, size=(len(pending), max(lengths))).tolist()
        for row, points in zip(pending.tolist(), drawn, strict=True):
            demands.append(Demand(tuple(points[: lengths[row]]), lengths[row], starts[row]))
            texts[row] = to_text(demands[-1].prefix)
        roots = np.concatenate([forest.roots for forest in forests_in_batches(language, demands)])
        pending = pending[roots == EMPTY]
        if not len(pending):
            return texts
    raise DataError(f"{language.name} describes too few random sequences to draw a control from")
