"""What every posterior over programs can do."""

from __future__ import annotations

import html
import math
import random
from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable, Set
from typing import Any

import pandas as pd

from mentalese.grammar.cfg import UNDEFINED, Expression, Grammar
from mentalese.grammar.cfg.keys import loose_key
from mentalese.grammar.cfg.meanings import Outputs, listed
from mentalese.grammar.cfg.purity import no_random_choices
from mentalese.grammar.cfg.sizes import ALL_SIZES
from mentalese.grammar.errors import DataError, ModelError, whole_number
from mentalese.inference.learning.problem import Problem
from mentalese.inference.learning.scoring import Scorer
from mentalese.inference.parallel import seeded


class Posterior(ABC):
    """A distribution over the programs of a grammar, as `learn` returns it.

    A program's *score* is its log prior plus its log likelihood. The prior is the grammar's own
    within `max_size` and zero above it, and is not renormalised.
    """

    def __init__(self, problem: Problem, seed: int) -> None:
        self._problem, self._seed = problem, seed

    @property
    def grammar(self) -> Grammar:
        return self._problem.grammar

    @property
    def max_size(self) -> int:
        return self._problem.max_size

    @property
    def prior_left_out(self) -> float:
        """The prior probability that a derivation passes `max_size`, or never ends."""
        return max(0.0, -math.expm1(self._problem.prior.log_totals[ALL_SIZES]))

    def top(self, k: int = 10) -> pd.DataFrame:
        """The k most probable programs: `program`, as text, and `probability`."""
        rows = [(str(program), share) for program, share in self.most_probable(k)]
        return pd.DataFrame(rows, columns=["program", "probability"])

    def most_probable(self, k: int = 1) -> list[tuple[Expression, float]]:
        """`top`, with each program as an object that the grammar can evaluate."""
        return self._most_probable(whole_number("k", k, 1))

    def best(self, k: int = 10) -> pd.DataFrame:
        """The k best-scoring programs seen: `program`, `score`, `log_prior`, `log_likelihood`."""
        rows = [
            (str(program), prior + likelihood, prior, likelihood)
            for program, prior, likelihood in self._best(whole_number("k", k, 1))
        ]
        return pd.DataFrame(rows, columns=["program", "score", "log_prior", "log_likelihood"])

    def score(self, program: Expression | str) -> float:
        """The score of any program, whether or not it was seen."""
        parsed = self.grammar.expression(program)
        if parsed.size > self.max_size:
            return -math.inf

        def solve(problem: Problem) -> float:
            scorer = Scorer(problem, random.Random(self._seed))
            return scorer.score(scorer.drawer.encode(parsed)).score

        with seeded(self._seed), no_random_choices():
            return self._problem.solved(solve)

    @abstractmethod
    def probability(self, program: Expression | str) -> float:
        """The posterior probability of one program."""

    def predict(self, inputs: Iterable[Any] | None = None) -> pd.DataFrame:
        """The distribution of the output on each of `inputs`: `input`, `output`, `probability`.

        The default is the inputs learnt from. For a grammar with none there is no `input` column.
        """
        if inputs is not None and self._problem.inputs is None:
            raise DataError("these programs take no input; use predict() or membership(items)")
        wanted = self._problem.inputs if inputs is None else listed("inputs", inputs)
        with seeded(self._seed), no_random_choices():
            tallies = self._problem.solved(lambda problem: self._tally(problem, wanted))
        rows = [
            (given, output, share)
            for given, tally in zip(wanted or [None], tallies, strict=True)
            for output, share in sorted(tally, key=lambda pair: -pair[1])
        ]
        table = pd.DataFrame(rows, columns=["input", "output", "probability"], dtype=object)
        table = table.astype({"probability": float})
        return table.drop(columns="input") if wanted is None else table

    def membership(self, items: Iterable[Any]) -> pd.Series:
        """For programs that denote sets, the probability that each item is a member."""
        if self._problem.inputs is not None:
            raise ModelError("membership is for programs with no input; use predict(items)")
        table = self.predict()
        asked = list(items)
        shares = [0.0] * len(asked)
        for concept, share in zip(table["output"], table["probability"], strict=True):
            if concept is UNDEFINED:
                continue
            if not isinstance(concept, Set | range):
                raise ModelError(f"membership needs programs that denote sets, not {concept!r:.60}")
            shares = [s + share * (item in concept) for s, item in zip(shares, asked, strict=True)]
        return pd.Series(shares, pd.Index(asked, name="item"), name="probability")

    def _tally(self, problem: Problem, inputs: Outputs | None) -> list[Iterable[list[Any]]]:
        """For each input, its distinct outputs with their probabilities."""
        rng = random.Random(self._seed)
        tallies: list[dict[Hashable, list[Any]]] = [{} for _ in inputs or [None]]
        for outputs, share in self._outputs(problem, inputs):
            for tally, output in zip(tallies, outputs, strict=True):
                cases = problem.outcomes([output], rng)[0] if problem.random else [((output,), 1.0)]
                for (value,), chance in cases:
                    tally.setdefault(loose_key(value), [value, 0.0])[1] += share * chance
        return [tally.values() for tally in tallies]

    @abstractmethod
    def _most_probable(self, k: int) -> list[tuple[Expression, float]]:
        """Programs and their probabilities."""

    @abstractmethod
    def _best(self, k: int) -> list[tuple[Expression, float, float]]:
        """Programs with their log priors and log likelihoods."""

    @abstractmethod
    def _outputs(self, problem: Problem, inputs: Outputs | None) -> Iterable[tuple[Outputs, float]]:
        """Outputs on `inputs`, with probabilities that sum to one."""

    @abstractmethod
    def _summary(self) -> str:
        """How it was found, in a few words."""

    def __repr__(self) -> str:
        return (
            f"<Posterior over {self.grammar.name} up to size {self.max_size}, which leaves out "
            f"{self.prior_left_out:.3g} of the prior: {self._summary()}>"
        )

    def _repr_html_(self) -> str:
        return f"<p>{html.escape(repr(self)[1:-1])}</p>{self.top(5).to_html(index=False)}"
