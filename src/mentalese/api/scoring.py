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
from mentalese.grammar.productions import LAPSE, SLIP_NEIGHBOUR, SLIP_RATES, SLIP_UNIFORM, Theta
from mentalese.grammar.sequences.alphabet import Alphabet, AlphabetLike
from mentalese.grammar.sequences.forests import Demand
from mentalese.grammar.sequences.language import Language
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
from mentalese.grammar.sequences.slips.probabilities import log_probabilities, next_click_log_probs
from mentalese.grammar.sequences.slips.rates import SlipRates, add_slips, check_rates
from mentalese.inference.forecasts import Forecaster
from mentalese.model.data.on_points import Sequences, starts_of
from mentalese.readers.reading import Source
from mentalese.readers.theta import ThetaLike

Slips = tuple[float, float]


def score(
    data: Source | Amalric2017,
    language: LanguageLike = "geo",
    *,
    theta: ThetaLike = None,
    start: Start | str = "first",
    alphabet: AlphabetLike = None,
    slips: Slips | None = None,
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
    slips : pair of float, optional
        The rates of uniform slips and of slips to a neighbour. By default the entries
        `slip_uniform` and `slip_neighbour` of `theta`, if it has them.
    seed : int
        Which reassembly of shipped data to score.

    Returns
    -------
    DataFrame
        The columns `sequence`, `complexity`, `programs`, `log_weight` and `shortest`. With slips,
        `log_probability` is that of the later clicks given the first, and a sequence that no
        program describes has no complexity.

    Examples
    --------
    >>> mt.score(["01234567", "01237654"])["complexity"].tolist()
    [5, 8]
    >>> mt.score(["0110"], "binary", slips=(1, 0))["log_probability"].round(3).tolist()
    [-2.079]
    """
    language = load_language(language)
    sequences, start = as_sequences(data, language, start=start, alphabet=alphabet, seed=seed)
    rows = sequences.table[sequences.key]
    distinct = rows.drop_duplicates().sort_values(sequences.key)
    points = [to_points(text, language.points) for text in distinct["sequence"].tolist()]
    starts = starts_of(distinct, start, language.points)
    demands = [Demand(x, len(x), origin) for x, origin in zip(points, starts, strict=True)]
    weights, symbols = as_theta(theta, language), Alphabet(sequences.alphabet, language.points)
    rates = _rates(slips, weights, language)
    with symbols.explaining():
        if rates is not None:  # first, since it may refuse the length
            log_theta = language.productions.log_theta(weights)
            log_probability = log_probabilities(language, demands, log_theta, rates)
        found = list(scores(language, demands, weights, all_described=rates is None))
    table = pd.DataFrame(found, columns=Score._fields, index=distinct.index, dtype=object)
    whole = int if table["complexity"].notna().all() else "Int64"
    table = table.astype({"complexity": whole, "log_weight": float, "shortest": str})
    if rates is not None:
        table["log_probability"] = log_probability
    if table["programs"].max() < 2**63:
        table = table.astype({"programs": int})
    table = rows.merge(distinct.join(table), how="left")[["sequence", *table]]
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
    slips: Slips | None = None,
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
    slips : pair of float, optional
        The rates of uniform slips and of slips to a neighbour. The points so far may then hold
        slips, and the next may be one. By default the entries of `theta` for them, or else none.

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
    return _forecaster(language, theta, start, alphabet, lapse, slips).next_point(prefix, length)


def surprise(
    sequence: PointsLike,
    language: LanguageLike = "geo",
    *,
    theta: ThetaLike = None,
    length: int | None = None,
    start: Start | str = "first",
    alphabet: AlphabetLike = None,
    lapse: float | None = None,
    slips: Slips | None = None,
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
    slips : pair of float, optional
        The rates of uniform slips and of slips to a neighbour. The points so far may then hold
        slips, and the next may be one. By default the entries of `theta` for them, or else none.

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
    return _forecaster(language, theta, start, alphabet, lapse, slips).surprise(sequence, length)


def simulate(
    length: int,
    count: int,
    language: LanguageLike = "geo",
    *,
    theta: ThetaLike = None,
    first: int | None = None,
    start: Start = "first",
    noise: float = 0.0,
    slips: Slips | None = None,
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
    slips : pair of float, optional
        In place of `noise`: that chance, and the chance of a slip to a neighbour. If neither is
        given, they are the entries `slip_uniform` and `slip_neighbour` of `theta`, if it has them.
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
    if noise and slips is not None:
        raise ModelError("noise is the first of the two rates in slips; give one or the other")
    weights = as_theta(theta, language)
    rates = _rates((noise, 0.0) if noise else slips, weights, language) or SlipRates()
    firsts = range(language.points) if first is None else to_points([first], language.points)
    origin = check_start(start, language.points)
    demands = [Demand((point,), check_length(length), origin) for point in firsts]
    rng = np.random.default_rng(whole_number("seed", seed, 0))
    meant = draw_sequences(language, demands, language.productions.log_theta(weights), count, rng)
    drawn = add_slips(meant, rates, language.points, rng)
    table = pd.DataFrame({"sequence": [to_text(row) for row in drawn.tolist()]})
    return Sequences(table, f"simulated from {language.name} (seed {seed})")


def _rates(slips: Slips | None, theta: Theta, language: Language) -> SlipRates | None:
    """The rates given, or else those that stand beside the weights, as in a fit's summary."""
    if slips is None and theta is not None and hasattr(theta, "keys"):
        entries = {name: rate for name, rate in theta.items() if name in SLIP_RATES}
        if entries.keys() - language.productions.names:
            slips = entries.get(SLIP_UNIFORM, 0.0), entries.get(SLIP_NEIGHBOUR, 0.0)
    return None if slips is None else check_rates(slips, language.points)


def _forecaster(
    source: LanguageLike,
    theta: Any,
    start: Start | str,
    alphabet: Any,
    lapse: float | None,
    slips: Slips | None,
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
    if (rates := _rates(slips, weights, language)) is not None:
        log_probs = partial(next_click_log_probs, language, draws=[(log_theta, rates)], lapse=lapse)
    return Forecaster(symbols, start, log_probs)
