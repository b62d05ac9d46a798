"""What is to be learnt: a grammar, inputs, a likelihood and a cap on size."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from random import Random
from typing import Any, TypeVar

from mentalese.grammar.cfg import Expression, Grammar
from mentalese.grammar.cfg.meanings import Meaning, Outputs, check_inputs
from mentalese.grammar.cfg.purity import RandomChoiceError, watched
from mentalese.grammar.cfg.sizes import check_max_size, size_forest
from mentalese.grammar.errors import ModelError
from mentalese.grammar.forest import Weights
from mentalese.inference.learning.chance import Chance, Lottery, jointly, lift, unlisted
from mentalese.inference.learning.likelihoods import LogLikelihood, OfConcept, Pointwise, Terms
from mentalese.inference.learning.metropolis import check_log

Result = TypeVar("Result")


@dataclass(frozen=True, eq=False)
class Problem:
    """If `random`, every output is a distribution. `particles=None` forbids estimates."""

    grammar: Grammar
    inputs: Outputs | None
    likelihood: Callable[[Any], float]
    max_size: int
    particles: int | None
    random: bool = False

    @classmethod
    def checked(
        cls,
        grammar: Grammar,
        inputs: Iterable[Any] | None,
        likelihood: LogLikelihood,
        max_size: int | None,
        particles: int | None,
    ) -> Problem:
        if not isinstance(grammar, Grammar):
            raise ModelError(f"learn takes a Grammar, not a {type(grammar).__name__}")
        given = check_inputs(list(grammar.meanings.values()), inputs)
        if isinstance(likelihood, list | tuple) and all(map(callable, likelihood)):
            likelihood = Terms(likelihood)
        if not callable(likelihood):
            raise ModelError(
                "log_likelihood must be a function of the outputs, "
                "or a list with a function for each observation"
            )
        if inputs is not None and isinstance(likelihood, Pointwise):
            likelihood.check_count(len(given))
        if inputs is not None and isinstance(likelihood, OfConcept):
            likelihood.check_inputs(given)
        cap = check_max_size(grammar.rules, max_size)
        return cls(grammar, None if inputs is None else given, likelihood, cap, particles)

    def solved(self, solve: Callable[[Problem], Result]) -> Result:
        """`solve` of this problem, begun again on distributions if a meaning proves random."""
        try:
            return solve(self)
        except RandomChoiceError:
            if self.random:
                raise
        return solve(replace(self, random=True))

    def meanings(self) -> list[Meaning]:
        """In the order of the rules. Call them under `no_random_choices`."""
        named = self.grammar.meanings.items()
        if not self.random:
            return [watched(name, meaning) for name, meaning in named]
        exact = self.particles is None
        return [lift(name, watched(name, m, may_vary=True), exact) for name, m in named]

    def arguments(self, inputs: Outputs | None) -> Outputs:
        """`inputs` as `meanings` take them. With none, a program is run once on a placeholder."""
        plain = (None,) if inputs is None else inputs
        return tuple(Lottery([(value, 1.0)]) for value in plain) if self.random else plain

    @cached_property
    def prior(self) -> Weights:
        """The prior on the forest of all programs within the cap."""
        forest = size_forest(self.grammar.rules, self.max_size)
        return Weights(forest, self.grammar.productions.log_theta())

    def log_likelihood(self, outputs: Outputs, rng: Random) -> tuple[float, bool]:
        """The log likelihood, and whether it is the log of an unbiased estimate."""
        likelihood = self.likelihood
        if self.inputs is None and isinstance(likelihood, Pointwise):
            outputs *= len(likelihood.observed)
        if not self.random:
            alone = self.inputs is None and not isinstance(likelihood, Pointwise)
            return check_log(likelihood(outputs[0] if alone else outputs), "log_likelihood"), False
        if isinstance(likelihood, Pointwise):
            # Each term gets draws of its own: only independent estimates have an unbiased product.
            terms = [
                self._mean(partial(likelihood.term, at=at), [output], rng)
                for at, output in enumerate(outputs)
            ]
            return sum(term for term, _ in terms), any(estimated for _, estimated in terms)
        if self.inputs is None:
            return self._mean(likelihood, outputs, rng)
        return self._mean(lambda *values: likelihood(values), outputs, rng)

    def outcomes(
        self, parts: Sequence[Chance], rng: Random
    ) -> tuple[Iterable[tuple[Outputs, float]], bool]:
        """Joint outcomes with their probabilities, and whether they are only draws."""
        if (cases := jointly(parts)) is not None:
            return cases, False
        if self.particles is None:
            raise unlisted("the random choices on all inputs together")
        draws = (tuple(part.draw(rng) for part in parts) for _ in range(self.particles))
        return [(values, 1 / self.particles) for values in draws], True

    def _mean(
        self, log_term: Callable[..., float], parts: Sequence[Chance], rng: Random
    ) -> tuple[float, bool]:
        cases, estimated = self.outcomes(parts, rng)
        logs = [
            check_log(log_term(*values), "log_likelihood") + math.log(chance)
            for values, chance in cases
            if chance > 0
        ]
        if (top := max(logs)) == -math.inf:
            return top, estimated
        return top + math.log(math.fsum(math.exp(log - top) for log in logs)), estimated


def blame_likelihood(error: Exception, program: Expression) -> None:
    error.add_note(f"raised while computing the likelihood of the program {program}")
