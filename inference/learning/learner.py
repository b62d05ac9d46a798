"""`learn`: from a grammar and a likelihood to the posterior over programs."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from mentalese.grammar.cfg import Grammar
from mentalese.grammar.errors import ModelError, unknown, warn, whole_number
from mentalese.inference.learning.chains import Plan
from mentalese.inference.learning.exact import ExactPosterior
from mentalese.inference.learning.likelihoods import LogLikelihood
from mentalese.inference.learning.problem import Problem
from mentalese.inference.learning.sampled import SampledPosterior

_METHODS = ("exact", "mh")


def learn(
    grammar: Grammar,
    *,
    inputs: Iterable[Any] | None = None,
    log_likelihood: LogLikelihood,
    max_size: int | None = None,
    method: str = "exact",
    steps: int = 100_000,
    warmup: int | None = None,
    chains: int = 4,
    temperatures: Iterable[float] = (1,),
    particles: int = 20,
    seed: int = 0,
    jobs: int | None = None,
) -> ExactPosterior | SampledPosterior:
    """The posterior over the programs of `grammar` with at most `max_size` productions.

        match = NoisyMatch([2, 4], reliability=0.9, outcomes=10)
        posterior = learn(sums, inputs=[1, 2], log_likelihood=match, max_size=5)
        posterior.top(10)
        posterior.predict([3])

    `log_likelihood` takes a tuple of a program's outputs on `inputs`, or its one value if there
    are no inputs, and must depend on nothing else. It may instead be a list with a function for
    each observation, which takes one output. A finite grammar needs no `max_size`.

    `method="exact"` sums over every program, and refuses if there are too many distinct values.
    `method="mh"` runs `chains` Markov chains for `steps` each, after `warmup` more (a tenth as
    many by default), on `jobs` workers; `temperatures` such as (1, 2, 4) help them between modes.

    A meaning may call `pyro.sample`. The likelihood is then its mean over the program's choices:
    exact where they are finite, and otherwise, under "mh" only, from `particles` runs.
    """
    if method not in _METHODS:
        raise ModelError(unknown("method", method, _METHODS))
    seed = whole_number("seed", seed, 0)
    runs = None if method == "exact" else whole_number("particles", particles, 1, error=ModelError)
    problem = Problem.checked(grammar, inputs, log_likelihood, max_size, runs)
    if method == "exact":
        return problem.solved(lambda posed: ExactPosterior(posed, seed))
    plan = Plan.checked(steps, warmup, chains, temperatures, jobs)
    posterior = problem.solved(lambda posed: SampledPosterior(posed, seed, plan))
    if signs := posterior.signs_of_trouble():
        warn(
            f"the chains have not converged ({'; '.join(signs)}), so the probabilities "
            "are unreliable; use more steps, or temperatures"
        )
    return posterior
