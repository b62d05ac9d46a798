"""The programs of one root, as users see them."""

import html
import itertools
import math
import operator
from collections.abc import Iterator
from functools import cached_property
from typing import Generic, TypeVar

import numpy as np

from mentalese.grammar.errors import DataError, whole_number
from mentalese.grammar.forest.best import Ranking
from mentalese.grammar.forest.counting import Numbering
from mentalese.grammar.forest.inside import Weights
from mentalese.grammar.forest.structure import EMPTY, Forest
from mentalese.grammar.productions import Productions, Theta

P = TypeVar("P")


class ProgramSet(Generic[P]):
    """Every program that explains one thing, however many, without listing them.

    Get one from `Language.programs` or `Grammar.programs`. Index it for the i-th program, or
    iterate over it lazily. It has `count` in place of `len`, which cannot pass 64 bits.

    Parameters
    ----------
    forest : Forest
        The programs, under its first root.
    productions : Productions
        Those of the language.
    subject : str
        What the programs explain, in words.

    Examples
    --------
    >>> programs = mt.language("binary").programs("00")
    >>> programs.count, programs.complexity
    (4, 3)
    """

    def __init__(self, forest: Forest, productions: Productions, subject: str) -> None:
        self.forest = forest
        self._productions = productions
        self._subject = subject

    @property
    def count(self) -> int:
        """How many programs there are."""
        return self._numbering.counts[0]

    @property
    def complexity(self) -> int:
        """The least size among them."""
        return int(self._by_size.least[0])

    def shortest(self) -> P:
        """One program of the least size.

        Returns
        -------
        Program
            The same one each time.

        Examples
        --------
        >>> programs = mt.language("binary").programs("00")
        >>> programs.shortest()
        Program('[REP[+0]^2]')
        """
        return next(self.minimal())

    def minimal(self) -> Iterator[P]:
        """Every program of the least size.

        Returns
        -------
        iterator of Program
            Each is found when it is asked for.

        Examples
        --------
        >>> programs = mt.language("binary").programs("00")
        >>> list(programs.minimal())
        [Program('[REP[+0]^2]')]
        """
        return (self.forest.program(edges) for _, edges in self._by_size.ranked(0, slack=0))

    def log_weight(self, theta: Theta = None) -> float:
        """log W, the log of their summed weight.

        Parameters
        ----------
        theta : mapping or Series, optional
            The weight of each production, such as `fit.theta`. By default the language's own.

        Returns
        -------
        float
            The natural logarithm; minus infinity if none has any weight.

        Examples
        --------
        >>> programs = mt.language("binary").programs("00")
        >>> round(programs.log_weight(), 2)
        -3.07
        """
        return float(self._weights(theta).log_totals[0])

    def expected_counts(self, theta: Theta = None) -> dict[str, float]:
        """Mean uses of each production, which is the gradient of log W in log θ.

        Parameters
        ----------
        theta : mapping or Series, optional
            The weight of each production, such as `fit.theta`. By default the language's own.

        Returns
        -------
        dict
            By production, the mean over programs, each counted in proportion to its weight.

        Examples
        --------
        >>> programs = mt.language("binary").programs("00")
        >>> programs.expected_counts()["B"]
        0.0
        """
        self._require_programs()
        gradient = self._weights(theta).gradient(np.ones(1))
        return dict(zip(self._productions.names, gradient.tolist(), strict=True))

    def most_probable(self, k: int = 1, theta: Theta = None) -> list[tuple[P, float]]:
        """The k heaviest programs, each with its share of W.

        Parameters
        ----------
        k : int
            How many programs, at most.
        theta : mapping or Series, optional
            The weight of each production, such as `fit.theta`. By default the language's own.

        Returns
        -------
        list of (Program, float)
            Pairs of a program and its share, the heaviest first.

        Examples
        --------
        >>> programs = mt.language("binary").programs("00")
        >>> [(program, share)] = programs.most_probable()
        >>> program, round(share, 2)
        (Program('[REP[+0]^2]'), 0.4)
        """
        self._require_programs()
        log_theta = self._productions.log_theta(theta)
        total = Weights(self.forest, log_theta).log_totals[0]
        ranked = Ranking.by_weight(self.forest, log_theta).ranked(0)
        best = itertools.islice(ranked, whole_number("k", k, 1))
        return [(self.forest.program(edges), math.exp(-cost - total)) for cost, edges in best]

    def sample(self, theta: Theta = None, *, seed: int | np.random.Generator | None = None) -> P:
        """A program drawn in proportion to its weight.

        Parameters
        ----------
        theta : mapping or Series, optional
            The weight of each production, such as `fit.theta`. By default the language's own.
        seed : int or numpy.random.Generator, optional
            By default each call draws afresh.

        Returns
        -------
        Program
            One exact draw.

        Examples
        --------
        >>> programs = mt.language("binary").programs("00")
        >>> programs.sample(seed=0).run(0)
        (0, 0)
        """
        self._require_programs()
        return self.forest.program(self._weights(theta).sample(0, np.random.default_rng(seed)))

    def __getitem__(self, index: int) -> P:
        number = operator.index(index) + (self.count if index < 0 else 0)
        return self.forest.program(self._numbering.derivation(0, number))

    def __iter__(self) -> Iterator[P]:
        return (self[index] for index in range(self.count))

    def __bool__(self) -> bool:
        return bool(self.forest.roots[0] != EMPTY)

    def __repr__(self) -> str:
        return f"<{self.count:,} programs for {self._subject}>"

    def _repr_html_(self) -> str:
        heading = f"<b>{self.count:,}</b> programs for {html.escape(self._subject)}"
        if not self:
            return heading
        shown = (html.escape(str(program)) for program in itertools.islice(self.minimal(), 5))
        items = "".join(f"<li><code>{text}</code></li>" for text in shown)
        return f"{heading}. Among the shortest, of size {self.complexity}:<ul>{items}</ul>"

    @cached_property
    def _numbering(self) -> Numbering:
        return Numbering(self.forest)

    @cached_property
    def _by_size(self) -> Ranking:
        self._require_programs()
        return Ranking.by_size(self.forest)

    def _weights(self, theta: Theta) -> Weights:
        return Weights(self.forest, self._productions.log_theta(theta))

    def _require_programs(self) -> None:
        if not self:
            raise DataError(f"no program describes {self._subject}")
