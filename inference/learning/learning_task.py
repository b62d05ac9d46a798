"""What is to be learnt: a grammar, inputs, a likelihood and a cap on size."""

from __future__ import annotations

import copy
import math
import numbers
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, partial
from random import Random
from typing import TypeVar

import numpy as np

from mentalese.grammar.arrays import Floats
from mentalese.grammar.cfg import Expression, Grammar
from mentalese.grammar.cfg.constants import constants_among, with_values
from mentalese.grammar.cfg.fingerprints import Watch
from mentalese.grammar.cfg.interpreter import Interpreter
from mentalese.grammar.cfg.meanings import Meaning, Outputs, check_inputs, is_eager
from mentalese.grammar.cfg.purity import Guard, RandomChoiceError, guarded
from mentalese.grammar.cfg.rules import Code
from mentalese.grammar.cfg.size_forest import check_max_size, size_forest
from mentalese.grammar.cfg.value_forest import ValueForest, merge_by_value, run_singly
from mentalese.grammar.errors import DataError, ModelError
from mentalese.grammar.forest import Weights
from mentalese.inference.learning.metropolis import check_log
from mentalese.inference.learning.output_likelihoods import (
    LogLikelihood,
    OfConcept,
    Pointwise,
    Terms,
)
from mentalese.inference.learning.program_priors import LogPrior, added_prior, may_forbid
from mentalese.inference.learning.random_meanings import (
    Distribution,
    RandomInterpreter,
    certain,
    jointly,
    lifted_meanings,
    not_finite,
)

Result = TypeVar("Result")


class LearningTask:
    """If `random`, every output is a distribution. `particles=None` forbids estimates."""

    def __init__(
        self,
        grammar: Grammar,
        inputs: Iterable[object] | None,
        likelihood: LogLikelihood,
        max_size: int | None,
        particles: int | None,
        log_prior: LogPrior | None = None,
        log_prior_at_most: float = math.inf,
    ) -> None:
        if not isinstance(grammar, Grammar):
            raise ModelError(f"learn takes a Grammar, not a {type(grammar).__name__}")
        given = check_inputs(grammar.meanings, inputs)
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
        if not isinstance(likelihood, Pointwise | OfConcept):
            likelihood = Guard("log_likelihood", likelihood, Watch())
        self.grammar, self.likelihood, self.particles = grammar, likelihood, particles
        self.inputs = None if inputs is None else given
        self.max_size = check_max_size(grammar.rules, max_size)
        self.random = False
        self._watch = Watch(self.inputs)
        self.constants = constants_among(grammar.meanings)
        self.log_prior = added_prior(log_prior, grammar)
        self.prior_may_forbid = may_forbid(log_prior)
        if not isinstance(log_prior_at_most, numbers.Real) or not log_prior_at_most > -math.inf:
            raise ModelError(f"log_prior_at_most must be a number, not {log_prior_at_most!r}")
        if log_prior is None and log_prior_at_most < math.inf:
            raise ModelError("log_prior_at_most is a bound on log_prior, which was not given")
        self.log_prior_at_most: float = float(log_prior_at_most)

    def solved(self, solve: Callable[[LearningTask], Result]) -> Result:
        """`solve` of this task, begun again on distributions if a meaning proves random."""
        if self.inputs and self._watch.has_changed(self.inputs):
            raise DataError("an input was changed in place after learn was called; learn again")
        try:
            return solve(self)
        except RandomChoiceError:
            if self.random:
                raise
        lifted = copy.copy(self)
        lifted.random = True
        return solve(lifted)

    def program(self, code: Code, constants: Iterable[float]) -> Expression:
        form = self.grammar.rules.decode(code)
        return with_values(form, self.constants, constants) if self.constants else form

    def meanings(self) -> dict[str, Meaning]:
        """The meanings of a task that is not random. Call them under `no_random_choices`."""
        return guarded(self.grammar.meanings)

    def arguments(self, inputs: Outputs | None) -> Outputs:
        """What programs are run on. With no inputs, they are run once on a placeholder."""
        return (None,) if inputs is None else inputs

    def interpreter(self, inputs: Outputs | None) -> Interpreter:
        grammar, given = self.grammar, self.arguments(inputs)
        if self.random:
            return RandomInterpreter(grammar, given, exact=self.particles is None)
        return Interpreter(
            grammar.rules, self.meanings(), given, remember=True, max_calls=grammar.max_calls
        )

    def merged(self, inputs: Outputs) -> ValueForest:
        """Every program within the cap, by its outputs on `inputs`."""
        grammar, cap = self.grammar, self.max_size
        if not self.random or not inputs:
            return merge_by_value(grammar, self.meanings(), inputs, cap)
        if is_eager(grammar.rules, grammar.meanings):
            return merge_by_value(grammar, lifted_meanings(grammar, True), certain(inputs), cap)
        reason = "they are random, and have variables, branches or recursion"
        return run_singly(grammar.rules, self.interpreter(inputs).run, cap, reason)

    @cached_property
    def log_weights(self) -> Floats:
        """The log prior of each of the grammar's rules."""
        return self.grammar.rules.log_weights(self.grammar.productions.log_theta())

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
            return math.fsum(term for term, _ in terms), any(estimated for _, estimated in terms)
        if self.inputs is None:
            return self._mean(likelihood, outputs, rng)
        return self._mean(lambda *values: likelihood(values), outputs, rng)

    def outcomes(
        self, parts: Sequence[Distribution], rng: Random
    ) -> tuple[Iterable[tuple[Outputs, float]], bool]:
        """Joint outcomes with their probabilities, and whether they are only draws."""
        if (cases := jointly(parts)) is not None:
            return cases, False
        if self.particles is None:
            raise not_finite("the random choices on all inputs together")
        draws = (tuple(part.draw(rng) for part in parts) for _ in range(self.particles))
        return [(values, 1 / self.particles) for values in draws], True

    def _mean(
        self, log_term: Callable[..., float], parts: Sequence[Distribution], rng: Random
    ) -> tuple[float, bool]:
        cases, estimated = self.outcomes(parts, rng)
        logs = [
            check_log(log_term(*values), "log_likelihood") + math.log(probability)
            for values, probability in cases
            if probability > 0
        ]
        return float(np.logaddexp.reduce(logs)), estimated


def blame_likelihood(error: Exception, program: Expression) -> None:
    error.add_note(f"raised while computing the likelihood of the program {program}")
