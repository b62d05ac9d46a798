"""What a language and a given θ say about sequences. Nothing here needs torch or ArviZ."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from mentalese.api.arguments import as_sequences, as_theta
from mentalese.datasets import Amalric2017
from mentalese.grammar.errors import DataError, DataLimitError, ModelError, warn, whole_number
from mentalese.grammar.limits import MAX_TRIALS
from mentalese.grammar.productions import LAPSE
from mentalese.grammar.sequences.alphabet import Alphabet, AlphabetLike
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
from mentalese.grammar.sequences.prediction import next_point_log_probs
from mentalese.grammar.sequences.scores import Score, scores
from mentalese.grammar.sequences.simulation import draw_sequences
from mentalese.inference.forecasts import Forecaster
from mentalese.model.data.on_points import Sequences, starts_of
from mentalese.readers.reading import Source
from mentalese.readers.theta import ThetaLike


def score(
    data: Source | Amalric2017,
    language: LanguageLike = "geo",
    *,
    theta: ThetaLike = None,
    start: Start | str = "first",
    alphabet: AlphabetLike = None,
    seed: int = 0,
) -> pd.DataFrame:
    """For each row of the data: complexity, number of programs, log W and a shortest program.

    Parameters
    ----------
    data : str, path, DataFrame, list or Sequences
        Whole sequences: anything that `read` takes, or shipped data such as `"amalric2017:adults"`.
    language : Language, str or path
        A language, the name of a built-in one (`geo`, `geo+adhoc`, `binary`), or a TOML file.
    theta : mapping, Series, DataFrame or path, optional
        The weight of each production: `fit.theta`, a fit's summary, or a file with the columns
        `production` and `mean`. By default the weights are uniform.
    start : "first", "any" or int
        Where programs run from: the sequence's first point, each point with equal chance, or
        the point given, or that in the column of this name.
    alphabet : str or list of str, optional
        Your symbols in the order of the points, as `"12345678"`, `"OB"` or `"left,right"`.
    seed : int
        Which reassembly of shipped data to score.

    Returns
    -------
    DataFrame
        The columns `sequence`, `complexity`, `programs`, `log_weight` and `shortest`.

    Examples
    --------
    >>> mt.score(["01234567", "01237654"])["complexity"].tolist()
    [5, 8]
    """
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
    theta: ThetaLike = None,
    start: Start | str = "first",
    alphabet: AlphabetLike = None,
    lapse: float | None = None,
) -> pd.DataFrame:
    """The probability of each point after `prefix`, in a sequence of `length` points.

    Parameters
    ----------
    prefix : str or sequence of int
        The points so far.
    length : int
        The horizon: how many points the whole sequence has.
    language : Language, str or path
        A language, the name of a built-in one (`geo`, `geo+adhoc`, `binary`), or a TOML file.
    theta : mapping, Series, DataFrame or path, optional
        The weight of each production: `fit.theta`, a fit's summary, or a file with the columns
        `production` and `mean`. By default the weights are uniform.
    start : "first", "any" or int
        Where programs run from: the sequence's first point, each point with equal chance, or
        the point given.
    alphabet : str or list of str, optional
        Your symbols in the order of the points, as `"12345678"`, `"OB"` or `"left,right"`.
    lapse : float, optional
        The chance of a uniform guess. By default the `lapse` entry of `theta`, or else 0.

    Returns
    -------
    DataFrame
        A row for each `point`, with its `probability`.

    Examples
    --------
    >>> chances = mt.predict("012", 8)
    >>> int(chances["probability"].idxmax())
    3
    """
    return _forecaster(language, theta, start, alphabet, lapse).next_point(prefix, length)


def surprise(
    sequence: PointsLike,
    language: LanguageLike = "geo",
    *,
    theta: ThetaLike = None,
    length: int | None = None,
    start: Start | str = "first",
    alphabet: AlphabetLike = None,
    lapse: float | None = None,
) -> pd.DataFrame:
    """Bits of surprise at each position, given those before.

    Parameters
    ----------
    sequence : str or sequence of int
        The points, as `"0123"` or `(0, 1, 2, 3)`.
    language : Language, str or path
        A language, the name of a built-in one (`geo`, `geo+adhoc`, `binary`), or a TOML file.
    theta : mapping, Series, DataFrame or path, optional
        The weight of each production: `fit.theta`, a fit's summary, or a file with the columns
        `production` and `mean`. By default the weights are uniform.
    length : int, optional
        The horizon: how many points are expected in all. By default as many as `sequence` has.
    start : "first", "any" or int
        Where programs run from: the sequence's first point, each point with equal chance, or
        the point given.
    alphabet : str or list of str, optional
        Your symbols in the order of the points, as `"12345678"`, `"OB"` or `"left,right"`.
    lapse : float, optional
        The chance of a uniform guess. By default the `lapse` entry of `theta`, or else 0.

    Returns
    -------
    DataFrame
        A row for each position that is predicted, with its probability and its surprise.

    Examples
    --------
    >>> table = mt.surprise("01234560")
    >>> int(table["position"].iloc[-1])
    8
    """
    return _forecaster(language, theta, start, alphabet, lapse).surprise(sequence, length)


def simulate(
    length: int,
    count: int,
    language: LanguageLike = "geo",
    *,
    theta: ThetaLike = None,
    first: int | None = None,
    start: Start = "first",
    noise: float = 0.0,
    seed: int = 0,
) -> Sequences:
    """`count` sequences of `length` points, each drawn in proportion to its weight W.

    Parameters
    ----------
    length : int
        How many points each sequence has.
    count : int
        How many sequences.
    language : Language, str or path
        A language, the name of a built-in one (`geo`, `geo+adhoc`, `binary`), or a TOML file.
    theta : mapping, Series, DataFrame or path, optional
        The weight of each production: `fit.theta`, a fit's summary, or a file with the columns
        `production` and `mean`. By default the weights are uniform.
    first : int, optional
        The first point. By default uniform, unless `start` is a point and so decides its odds.
    start : "first", "any" or int
        Where programs run from: the sequence's first point, each point with equal chance, or
        the point given.
    noise : float
        The chance that a later point is replaced by a uniform one.
    seed : int
        The same seed gives the same result.

    Returns
    -------
    Sequences
        Data that `fit` and `score` take.

    Examples
    --------
    >>> drawn = mt.simulate(4, 3, first=0)
    >>> [sequence[0] for sequence in drawn]
    ['0', '0', '0']
    """
    language = load_language(language)
    count = whole_number("count", count, 1, MAX_TRIALS, DataError, DataLimitError)
    if not isinstance(noise, int | float | np.number) or not 0 <= noise <= 1:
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
    fitted = dict(getattr(theta, "attrs", {}).get("parameters", {}))
    if lapse is not None or (weights is not None and weights.get(LAPSE, 0.0)):
        fitted.pop(LAPSE, None)
    if left_out := [f"{name} ({value:.2g})" for name, value in fitted.items() if value]:
        warn(
            f"fit.theta holds only weights, so this leaves out the fit's {', '.join(left_out)}. "
            "Use the fit's own predict or surprise, or give lapse."
        )
    if lapse is None:
        lapse = 0.0 if weights is None else weights.get(LAPSE, 0.0)
    if not 0 <= lapse <= 1:
        raise ModelError(f"lapse must be a probability, not {lapse!r}")
    symbols = Alphabet(alphabet, language.points)
    log_probs = partial(next_point_log_probs, language, log_thetas=[log_theta], lapse=lapse)
    return Forecaster(symbols, start, log_probs)
