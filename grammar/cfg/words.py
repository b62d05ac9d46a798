"""The two meanings that make a lexicon one program: its root, and a call of a word.

A lexicon's input is a *use*: a word and its argument. The root runs that word's definition on the
argument, so a call of a word is a recursive call of the whole program, under the same budget.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from mentalese.grammar.errors import DataError, LanguageError, unknown


@dataclass(frozen=True)
class Word:
    """The meaning of a production that calls a word of a `Lexicon`.

    The word's input is the value of the production's nonterminal or, if it has none, the caller's.

    Parameters
    ----------
    name : str
        The word to call.

    Examples
    --------
    >>> names = mt.Grammar(
    ...     's: "1" -> one | "one()" -> call', meanings={"one": lambda: 1, "call": mt.Word("one")}
    ... )
    >>> mt.Lexicon(["one", "single"], names).evaluate("one: 1; single: one()", "single")
    1
    """

    name: str

    def __post_init__(self) -> None:
        if not isinstance(self.name, str):
            raise LanguageError(f"Word takes the word as text, not {self.name!r:.60}")


@dataclass(frozen=True)
class Definitions:
    """The meaning of a lexicon's root, whose children define `words`."""

    words: tuple[str, ...]
    take_input: bool

    def arguments_by_word(self, uses: Iterable[object]) -> dict[str, dict[int, object]]:
        """For each word that is used, its arguments by their positions in `uses`."""
        grouped: dict[str, dict[int, object]] = {}
        for row, use in enumerate(uses):
            word, argument = self.split(use)
            grouped.setdefault(word, {})[row] = argument
        return grouped

    def split(self, use: object) -> tuple[str, object]:
        """The word and its argument."""
        if isinstance(use, str) and not self.take_input:
            use = use, None
        if not isinstance(use, tuple | list) or len(use) != 2 or not isinstance(use[0], str):
            raise DataError(
                f"an input of a Lexicon is a word and its argument, as in "
                f"({self.words[0]!r}, 3), not {use!r:.60}"
            )
        if use[0] not in self.words:
            raise DataError(unknown("word", use[0], self.words))
        return use[0], use[1]

    def starts(self, ends: list[int]) -> dict[str, int]:
        """Where each definition begins, in a program whose subtrees stop at `ends`."""
        starts, at = {}, 1
        for word in self.words:
            starts[word], at = at, ends[at]
        return starts

    def word_at(self, ends: list[int], position: int) -> str:
        """The word whose definition holds a position of the program."""
        return next(word for word, at in self.starts(ends).items() if position < ends[at])
