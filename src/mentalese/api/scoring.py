"""What a language and a given θ say about sequences. Nothing here needs torch or ArviZ."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from mentalese.api.arguments import as_sequences, as_theta
from mentalese.grammar.errors import DataError, ModelError, whole_number
from mentalese.grammar.limits import MAX_TRIALS
from mentalese.grammar.productions import LAPSE
from mentalese.grammar.sequences.alphabet import Alphabet
from mentalese.grammar.sequences.forests import Demand
from mentalese.grammar.sequences.language_file import LanguageLike, language as load_language
from mentalese.grammar.sequences.points import (
    PointsLike,
    Start,
    check_length,
    check_start,
    to_points,
    to_text,
)
from mentalese.grammar.sequences.scores import Score, scores
from mentalese.grammar.sequences.simulation import draw_sequences
from mentalese.inference.forecasts import Forecaster
from mentalese.model.data.on_points import Sequences, starts_of


def score(
    data: Any,
    language: LanguageLike = "geo",
    *,
    theta: Any = None,
    start: Start | str = "first",
    alphabet: Any = None,
    seed: int = 0,
) -> pd.DataFrame:
    """For each row of the data: complexity, number of programs, log W and a shortest program."""
    language = load_language(language)
    sequences, start = as_sequences(data, language, start=start, alphabet=alphabet, seed=seed)
    rows = sequences.table[sequences.key]
    distinct = rows.drop_duplicates().sort_values(sequences.key)
    points = [to_points(text, language.points) for text in distinct["sequence"].tolist()]
    starts = starts_of(distinct, start, language.points)
    demands = [Demand(x, len(x), origin) for x, origin in zip(points, starts, strict=True)]
    weights, symbols = as_theta(theta, language), Alphabet(sequences.alphabet, language.points)
    with symbols.explaining():
        found = list(scores(language, demands, weights))
    table = pd.DataFrame(found, columns=Score._fields, index=distinct.index, dtype=object)
    table = table.astype({"complexity": int, "log_weight": float, "shortest": str})
    if table["programs"].max() < 2**63:
        table = table.astype({"programs": int})
    table = rows.merge(distinct.join(table), how="left")[["sequence", *Score._fields]]
    if sequences.alphabet is not None:
        table["sequence"] = table["sequence"].map(symbols.text)
    return table


def predict(
    prefix: PointsLike,
    length: int,
    language: LanguageLike = "geo",
    *,
    theta: Any = None,
    start: Start | str = "first",
    alphabet: Any = None,
    lapse: float | None = None,
) -> pd.DataFrame:
    """The probability of each point after `prefix`, in a sequence of `length` points.

    `lapse` defaults to the `lapse` entry of `theta`, if it has one, and otherwise to 0.
    """
    return _forecaster(language, theta, start, alphabet, lapse).next_point(prefix, length)


def surprise(
    sequence: PointsLike,
    language: LanguageLike = "geo",
    *,
    theta: Any = None,
    length: int | None = None,
    start: Start | str = "first",
    alphabet: Any = None,
    lapse: float | None = None,
) -> pd.DataFrame:
    """Bits of surprise at each position, given those before. `length` is the horizon."""
    return _forecaster(language, theta, start, alphabet, lapse).surprise(sequence, length)


def simulate(
    length: int,
    count: int,
    language: LanguageLike = "geo",
    *,
    theta: Any = None,
    first: int | None = None,
    start: Start = "first",
    noise: float = 0.0,
    seed: int = 0,
) -> Sequences:
    """`count` sequences of `length` points, each drawn in proportion to its weight W.

    The first point is `first`, or else random: uniform, unless `start` is a point and so
    decides its odds. `noise` is the chance that a later point is replaced by a uniform one.
    """
    language = load_language(language)
    count = whole_number("count", count, 1, MAX_TRIALS, DataError)
    if not 0 <= noise <= 1:
        raise DataError(f"noise must be a probability, not {noise!r}")
    firsts = range(language.points) if first is None else to_points([first], language.points)
    origin = check_start(start, language.points)
    demands = [Demand((point,), check_length(length), origin) for point in firsts]
    rng = np.random.default_rng(whole_number("seed", seed, 0))
    log_theta = language.productions.log_theta(as_theta(theta, language))
    drawn = draw_sequences(language, demands, log_theta, count, rng)
    slips = (rng.random(drawn.shape) < noise) & (np.arange(length) > 0)
    drawn[slips] = rng.integers(language.points, size=slips.sum())
    table = pd.DataFrame({"sequence": [to_text(row) for row in drawn.tolist()]})
    return Sequences(table, f"simulated from {language.name} (seed {seed})")


def _forecaster(
    source: LanguageLike, theta: Any, start: Start | str, alphabet: Any, lapse: float | None
) -> Forecaster:
    language = load_language(source)
    weights = as_theta(theta, language)
    log_theta = language.productions.log_theta(weights)
    if lapse is None:
        lapse = 0.0 if weights is None else weights.get(LAPSE, 0.0)
    if not 0 <= lapse <= 1:
        raise ModelError(f"lapse must be a probability, not {lapse!r}")
    symbols = Alphabet(alphabet, language.points)
    return Forecaster(language, symbols, start, log_theta[None], np.array([lapse], dtype=float))
