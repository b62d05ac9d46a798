"""Which likelihoods each kind of data has, and its observations under one of them."""

from __future__ import annotations

from dataclasses import replace

from mentalese.grammar.cfg import Grammar
from mentalese.grammar.errors import ModelError, unknown
from mentalese.grammar.sequences.alphabet import Alphabet
from mentalese.grammar.sequences.language import Language
from mentalese.grammar.sequences.language_file import LanguageLike, language as sequence_language
from mentalese.grammar.sequences.points import Start
from mentalese.model.data.base import Data
from mentalese.model.data.of_grammars import Concepts, Judgements, Strings
from mentalese.model.data.on_points import Clicks, Sequences
from mentalese.model.likelihoods.concepts import computed_concepts, parsed_strings
from mentalese.model.likelihoods.judgements import judged_items
from mentalese.model.likelihoods.sequences import next_points, whole_sequences
from mentalese.model.observations import Observations

AnyLanguage = Language | Grammar

LIKELIHOODS: dict[type[Data], tuple[str, ...]] = {
    Sequences: ("joint", "conditional"),
    Clicks: ("next-point",),
    Strings: ("joint",),
    Concepts: ("conditional", "joint"),
    Judgements: ("yes-no",),
}
"""The first of each is the default."""


def choose_likelihood(data: Data, likelihood: str | None) -> str:
    if type(data) not in LIKELIHOODS:
        kinds = ", ".join(kind.__name__ for kind in LIKELIHOODS)
        raise ModelError(f"the data must be one of {kinds}, not a {type(data).__name__}")
    allowed = LIKELIHOODS[type(data)]
    if likelihood is None or likelihood in allowed:
        return likelihood or allowed[0]
    needs = [kind for kind, names in LIKELIHOODS.items() if likelihood in names]
    if not needs:
        known = dict.fromkeys(name for names in LIKELIHOODS.values() for name in names)
        raise ModelError(unknown("likelihood", likelihood, known))
    raise ModelError(
        f"the {likelihood} likelihood needs data with the columns "
        f"{' and '.join(needs[0].required)}; {data.name} takes {' or '.join(allowed)}"
    )


def observations(
    data: Data,
    language: AnyLanguage | LanguageLike,
    *,
    likelihood: str | None = None,
    start: Start = "first",
    by: str | None = None,
) -> Observations:
    """The data as the model takes it. With `by`, each label of that column has its own θ."""
    likelihood = choose_likelihood(data, likelihood)
    if isinstance(language, Grammar):
        found = _of_grammar(data, language, likelihood, start, by)
    elif isinstance(data, Clicks | Sequences):
        found = _of_points(data, sequence_language(language), likelihood, start, by)
    else:
        raise ModelError(f"{type(data).__name__} need a Grammar as the language")
    return found if by is None else found.by_owner(by)


def _of_points(
    data: Clicks | Sequences, language: Language, likelihood: str, start: Start, by: str | None
) -> Observations:
    symbols = Alphabet(data.alphabet, language.points)
    with symbols.explaining():
        if isinstance(data, Clicks):
            found = next_points(data.with_horizon(), language, start, by)
        else:
            found = whole_sequences(data, language, likelihood, start, by)
    return replace(found, symbols=None if symbols.is_default else symbols)


def _of_grammar(
    data: Data, grammar: Grammar, likelihood: str, start: Start, by: str | None
) -> Observations:
    if start != "first":
        raise ModelError("start belongs to sequence languages; a Grammar has no start point")
    if isinstance(data, Strings):
        return parsed_strings(data, grammar, by)
    if isinstance(data, Concepts):
        return computed_concepts(data, grammar, likelihood, by)
    if isinstance(data, Judgements):
        return judged_items(data, grammar, by)
    raise ModelError(f"a Grammar takes Strings, Concepts or Judgements, not {type(data).__name__}")
