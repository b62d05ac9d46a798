"""The coding theorem, from whatever users give as a language and θ."""

from __future__ import annotations

import os
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from mentalese.api.arguments import as_theta
from mentalese.grammar.errors import ModelError
from mentalese.grammar.sequences.language import Language
from mentalese.grammar.sequences.language_file import LanguageLike, language as load_language
from mentalese.grammar.sequences.points import Start
from mentalese.inference.analysis.coding_theorem import CodingTheorem, over_sequences, over_values

if TYPE_CHECKING:
    from mentalese.grammar.cfg import Grammar


def coding_theorem(
    language: LanguageLike | Grammar = "geo",
    theta: Any = None,
    *,
    lengths: int | Iterable[int] | None = None,
    sample: int | None = None,
    start: Start = "first",
    seed: int = 0,
    inputs: Iterable[Any] | None = None,
    max_size: int | None = None,
) -> CodingTheorem:
    """Regress log₂ probability on complexity, for the sequences of each length (4 to 8).

    A sequence's probability is its weight over that of all sequences of its length. Every
    sequence is scored, unless `sample` asks for that many distinct random ones a length.

        coding_theorem("geo", fit.theta, lengths=range(4, 9)).regression

    For a `Grammar` it is over the values that programs up to `max_size` compute on `inputs`, or
    over the strings that they print if it has no meanings.
    """
    if isinstance(language, Language | str | os.PathLike):
        if inputs is not None or max_size is not None:
            raise ModelError("inputs and max_size belong to a Grammar; give lengths")
        chosen, lengths = load_language(language), range(4, 9) if lengths is None else lengths
        return over_sequences(chosen, as_theta(theta, chosen), lengths, sample, start, seed)
    if lengths is not None or sample is not None or start != "first":
        raise ModelError("lengths, sample and start belong to sequence languages; give max_size")
    return over_values(language, as_theta(theta, None), inputs, max_size)
