"""Several words, learnt together."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping
from typing import Any, cast

from mentalese.grammar.cfg.meanings import INPUT, Domain, Meaning
from mentalese.grammar.cfg.rules import Expression
from mentalese.grammar.cfg.weighted_grammar import Grammar
from mentalese.grammar.cfg.words import Definitions, Word
from mentalese.grammar.errors import LanguageError, check_known

ROOT = "lexicon"


class Lexicon(Grammar):
    """A grammar whose programs define several words, each by a program of another grammar.

    A program prints as ``even: ...; odd: ...``, and its size is 1 more than its definitions'.
    An input is a pair of a word and its argument, or the word alone if no meaning is `INPUT`.
    `Word` calls a word, `RECURSE` calls the one being defined, and `max_calls` counts both.

    Parameters
    ----------
    words : list of str
        The words.
    grammar : Grammar
        The grammar of one definition. Its weights are the prior of each.

    Examples
    --------
    >>> signs = mt.Grammar(
    ...     's: "-" s -> neg | "x" -> x', meanings={"neg": lambda a: -a, "x": mt.INPUT}
    ... )
    >>> lexicon = mt.Lexicon(["same", "opposite"], signs)
    >>> lexicon.evaluate("same: x; opposite: -x", ("opposite", 3))
    -3
    """

    def __init__(self, words: Iterable[str], grammar: Grammar) -> None:
        self._words = _checked_words(words)
        if not isinstance(grammar, Grammar) or isinstance(grammar, Lexicon):
            raise LanguageError(f"Lexicon takes words and then a Grammar, not {grammar!r:.60}")
        if any(ROOT in (rule.name, rule.nonterminal) for rule in grammar._written):
            raise LanguageError(f"a Lexicon names its own first rule {ROOT}, so rename yours")
        labels = [f"{'; ' if at else ''}{word}: " for at, word in enumerate(self._words)]
        parts = [f"{json.dumps(text, ensure_ascii=False)} {grammar.rules.start}" for text in labels]
        definition = grammar.to_dict()
        definition["text"] = f"{ROOT}: {' '.join(parts)}\n{definition['text']}"
        vars(self).update(vars(Grammar.from_dict(definition, domains=grammar.domains)))
        if (meanings := grammar._meanings) is not None:
            called = [meaning.name for meaning in meanings.values() if isinstance(meaning, Word)]
            check_known("word", called, self._words, LanguageError)
            take_input = any(meaning is INPUT for meaning in meanings.values())
            self._set_meanings({ROOT: Definitions(self._words, take_input), **meanings})

    @property
    def words(self) -> tuple[str, ...]:
        """The words, in the order of their definitions."""
        return self._words

    def definitions(self, program: Expression | str) -> dict[str, Expression]:
        """The definition of each word in a program.

        Parameters
        ----------
        program : Expression or str
            A program of the lexicon, or its text.

        Returns
        -------
        dict
            For each word, a program of the grammar that the lexicon was made from.

        Examples
        --------
        >>> lexicon = mt.Lexicon(["a", "b"], mt.Grammar('s: "0" s -> more | "1" -> stop'))
        >>> lexicon.definitions("a: 1; b: 01")
        {'a': <Expression 1>, 'b': <Expression 01>}
        """
        return dict(zip(self.words, self.expression(program).children, strict=True))

    def to_dict(self) -> dict[str, object]:
        """The definition as JSON can hold it, which is without meanings and domains.

        Returns
        -------
        dict
            What `Lexicon.from_dict` reads.

        Examples
        --------
        >>> mt.Lexicon(["a", "b"], mt.Grammar('s: "1"')).to_dict()["words"]
        ['a', 'b']
        """
        return super().to_dict() | {"words": list(self.words)}

    @classmethod
    def from_dict(
        cls,
        definition: Mapping[str, Any],
        meanings: Mapping[str, Meaning] | None = None,
        *,
        domains: Mapping[str, Domain] | None = None,
    ) -> Lexicon:
        """The lexicon that `to_dict` described.

        Parameters
        ----------
        definition : dict
            What `to_dict` gave.
        meanings, domains : dict, optional
            As for the `Grammar` of one definition.

        Returns
        -------
        Lexicon
            A lexicon equal to the one described.

        Examples
        --------
        >>> lexicon = mt.Lexicon(["a", "b"], mt.Grammar('s: "1"'))
        >>> mt.Lexicon.from_dict(lexicon.to_dict()) == lexicon
        True
        """
        if "words" not in definition:
            raise LanguageError("the definition has no words; Grammar.from_dict reads a grammar's")
        whole = Grammar.from_dict(definition).to_dict()
        of_one_word = whole | {
            "text": cast(str, whole["text"]).partition("\n")[2],
            "weights": _without_root(cast(Mapping[str, float], whole["weights"])),
        }
        given = _without_root(meanings) if isinstance(meanings, Mapping) else meanings
        return cls(definition["words"], Grammar.from_dict(of_one_word, given, domains=domains))

    def __repr__(self) -> str:
        return f"<Lexicon of {', '.join(self.words)} in the grammar {self.name}>"


def _without_root(table: Mapping[str, Any]) -> dict[str, Any]:
    return {name: entry for name, entry in table.items() if name != ROOT}


def _checked_words(words: Iterable[str]) -> tuple[str, ...]:
    # A set has no order, and the order is part of how a program prints.
    if isinstance(words, str | set | frozenset) or not isinstance(words, Iterable):
        raise LanguageError(f"words must be a list of words, not {words!r:.60}")
    given = tuple(words)
    if not given:
        raise LanguageError("a Lexicon needs at least one word")
    for at, word in enumerate(given):
        if not isinstance(word, str) or not word or not word.isprintable():
            raise LanguageError(f"a word must be one line of text, not {word!r:.60}")
        if word in given[:at]:
            raise LanguageError(f"the word {word!r} is listed twice")
    return tuple(map(str, given))
