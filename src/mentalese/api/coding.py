"""The coding theorem, from whatever users give as a language and θ."""

from __future__ import annotations

import os
from collections.abc import Iterable
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from mentalese.api.arguments import as_theta
from mentalese.grammar.errors import DataError, LanguageError, ModelError, warn
from mentalese.grammar.sequences.language import Language
from mentalese.grammar.sequences.language_file import LanguageLike, language as load_language
from mentalese.grammar.sequences.points import Start, check_length
from mentalese.inference.analysis.coding_theorem import CodingTheorem, over_sequences, over_values
from mentalese.readers.theta import ThetaLike

if TYPE_CHECKING:
    from mentalese.grammar.cfg import Grammar


def coding_theorem(
    language: LanguageLike | Grammar = "geo",
    theta: ThetaLike = None,
    *,
    lengths: int | Iterable[int] | None = None,
    sample: int | None = None,
    start: Start = "first",
    seed: int = 0,
    inputs: Iterable[object] | None = None,
    max_size: int | None = None,
) -> CodingTheorem:
    """Regress log₂ probability on complexity, for the sequences of each length.

    A sequence's probability is its weight over that of all sequences of its length. For a
    `Grammar` the regression is over the values that its programs compute, or over the strings
    that they print if it has no meanings.

    Parameters
    ----------
    language : Language, Grammar, str or path
        A language, its name or its file, or a grammar.
    theta : mapping, Series, DataFrame or path, optional
        The weight of each production: `fit.theta`, a fit's summary, or a file with the columns
        `production` and `mean`. By default the weights are uniform.
    lengths : int or iterable of int, optional
        The lengths of sequence, by default 4 to 8.
    sample : int, optional
        Score this many distinct random sequences of each length. By default all are scored.
    start : "first", "any" or int
        Where programs run from: the sequence's first point, each point with equal chance, or
        the point given.
    seed : int
        The same seed gives the same sample.
    inputs : iterable, optional
        For a grammar: what its programs are run on.
    max_size : int, optional
        For a grammar: the size of its largest programs.

    Returns
    -------
    CodingTheorem
        With the tables `regression`, `by_complexity`, `by_probability` and `coverage`.

    Examples
    --------
    >>> result = mt.coding_theorem("geo", lengths=[4, 5])
    >>> result.regression["sequences"].tolist()
    [4096, 32768]
    """
    if isinstance(language, Language | str | os.PathLike):
        if inputs is not None or max_size is not None:
            raise ModelError("inputs and max_size belong to a Grammar; give lengths")
        chosen = load_language(language)
        weights, listed = as_theta(theta, chosen), _checked_lengths(lengths)
        result = over_sequences(chosen, weights, listed, sample, start, seed)
    else:
        from mentalese.grammar.cfg import Grammar  # it loads Numba, which the other branch may not

        if not isinstance(language, Grammar):
            raise LanguageError(f"expected a language, its name, or a Grammar, not {language!r}")
        if lengths is not None or sample is not None or start != "first":
            raise ModelError("lengths, sample and start belong to a Language; give max_size")
        result = over_values(_with_meanings(language), as_theta(theta, None), inputs, max_size)
    for caution in result.cautions:
        warn(caution)
    return result


def _checked_lengths(lengths: Any) -> list[int]:
    lengths = range(4, 9) if lengths is None else lengths
    listed: Any = [lengths] if isinstance(lengths, int | np.integer) else lengths
    checked = [] if isinstance(listed, str) or not isinstance(listed, Iterable) else list(listed)
    if checked:
        return sorted(set(map(check_length, checked)))
    raise DataError(f"lengths must be one or more numbers, such as range(4, 9), not {lengths!r}")


def _with_meanings(grammar: Grammar) -> Grammar:
    """In a grammar of strings, what a program computes is its text."""
    try:
        _ = grammar.meanings
    except LanguageError:
        if grammar.rules.kinds:
            raise LanguageError("with bound variables, coding_theorem needs meanings") from None
        printing = {rule.name: partial(_print, rule.literals) for rule in grammar.rules}
        return grammar.from_dict(grammar.to_dict(), printing)
    return grammar


def _print(literals: tuple[str, ...], *children: str) -> str:
    return literals[0] + "".join(c + text for c, text in zip(children, literals[1:], strict=True))
