"""The exact posterior: a sum over all programs up to a size, merged by value."""

from __future__ import annotations

import heapq
import itertools
import math
import random
from collections.abc import Iterable, Iterator

import numpy as np
from scipy.special import logsumexp

from mentalese.grammar.arrays import Floats
from mentalese.grammar.cfg import Expression
from mentalese.grammar.cfg.meanings import Outputs
from mentalese.grammar.cfg.purity import no_random_choices
from mentalese.grammar.cfg.values import ValueForest, merge_by_value
from mentalese.grammar.errors import DataError, LimitError
from mentalese.grammar.forest import Ranking, Weights, restrict
from mentalese.inference.learning.posterior import Posterior
from mentalese.inference.learning.problem import Problem, blame_likelihood


class ExactPosterior(Posterior):
    """`log_evidence` is the log of the sum of prior times likelihood over the programs."""

    def __init__(self, problem: Problem, seed: int) -> None:
        super().__init__(problem, seed)
        self._log_theta = problem.grammar.productions.log_theta()
        with no_random_choices():
            self._merged, self._log_likelihoods, self._scores = self._weigh(problem, ())
        self.log_evidence = float(logsumexp(self._scores))
        if self.log_evidence == -math.inf:
            raise DataError(
                f"no program up to size {problem.max_size} can have produced the data; "
                "allow some noise in the likelihood, or raise max_size"
            )

    def probability(self, program: Expression | str) -> float:
        return math.exp(self.score(program) - self.log_evidence)

    def _weigh(self, problem: Problem, extra: Outputs) -> tuple[ValueForest, Floats, Floats]:
        """The programs by their value on the inputs and on `extra` ones.

        With it come each value's log likelihood, and the log of that times its prior.
        """
        known = problem.arguments(problem.inputs)
        inputs = known + problem.arguments(extra)
        likelihoods: list[float] = []
        rng = random.Random(self._seed)
        try:
            merged = merge_by_value(self.grammar.rules, problem.meanings(), inputs, self.max_size)
            try:
                for outputs in merged.values:
                    likelihoods.append(problem.log_likelihood(outputs[: len(known)], rng)[0])
            except Exception as error:
                failed = restrict(merged.forest, [len(likelihoods)])
                blame_likelihood(error, Ranking.by_size(failed).winners()[0])
                raise
        except LimitError as error:
            advice = "predict fewer inputs at a time" if extra else 'use method="mh"'
            raise LimitError(f"the exact sum would not fit, so {advice}: {error}") from None
        log_priors = Weights(merged.forest, self._log_theta).log_totals
        return merged, np.array(likelihoods), log_priors + likelihoods

    def _best(self, k: int) -> list[tuple[Expression, float, float]]:
        forest = self._merged.forest
        ranking = Ranking.by_weight(forest, self._log_theta)
        costs = ranking.least - self._log_likelihoods

        def programs(root: int) -> Iterator[tuple[Expression, float, float]]:
            for cost, derivation in ranking.ranked(root):
                yield forest.program(derivation), -cost, float(self._log_likelihoods[root])

        # The k best programs lie under the k roots whose own best are best.
        roots = [root for root in np.argsort(costs, kind="stable")[:k] if costs[root] < np.inf]
        merged = heapq.merge(*map(programs, roots), key=lambda row: -row[1] - row[2])
        return list(itertools.islice(merged, k))

    def _most_probable(self, k: int) -> list[tuple[Expression, float]]:
        return [
            (program, math.exp(prior + likelihood - self.log_evidence))
            for program, prior, likelihood in self._best(k)
        ]

    def _outputs(self, problem: Problem, inputs: Outputs | None) -> Iterable[tuple[Outputs, float]]:
        if inputs is None or inputs is problem.inputs:
            values, scores = self._merged.values, self._scores
        else:
            # Programs that agree on the data may differ elsewhere, so they are merged anew.
            merged, _, scores = self._weigh(problem, inputs)
            values = [outputs[-len(inputs) :] for outputs in merged.values]
        shares = np.exp(scores - self.log_evidence).tolist()
        return [pair for pair in zip(values, shares, strict=True) if pair[1] > 0]

    def _summary(self) -> str:
        return f"exact, log evidence {self.log_evidence:.4f}"
