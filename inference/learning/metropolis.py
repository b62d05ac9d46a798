"""The Metropolis-Hastings rule, and a plain sampler that uses it on any density."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TypeVar

import numpy as np

from mentalese.grammar.errors import ModelError, whole_number

State = TypeVar("State")


def accepts(log_ratio: float, uniform: float) -> bool:
    """Whether to take a move, given the log of its acceptance ratio and a uniform draw."""
    return log_ratio >= 0 or uniform < math.exp(log_ratio)


def metropolis_hastings(
    log_density: Callable[[State], float],
    start: State,
    propose: Callable[[State, np.random.Generator], State],
    *,
    log_proposal: Callable[[State, State], float] | None = None,
    steps: int = 10_000,
    seed: int = 0,
) -> list[State]:
    """Run a Markov chain whose long-run distribution is proportional to a density.

    Parameters
    ----------
    log_density : callable
        The log of the density of a state, which need not be normalised.
    start : object
        The first state.
    propose : callable
        ``propose(state, rng)`` returns a new state, using a NumPy generator.
    log_proposal : callable, optional
        ``log_proposal(old, new)`` is the log probability of proposing `new` from `old`. Leave it
        out only if that is the same in both directions.
    steps : int
        How many steps to take.
    seed : int
        Equal seeds give equal chains.

    Returns
    -------
    list
        The state after each step.

    Examples
    --------
    >>> states = mt.metropolis_hastings(lambda x: -x * x / 2, 0.0, lambda x, rng: rng.normal(x))
    >>> abs(sum(states) / len(states)) < 0.1
    True
    """
    rng = np.random.default_rng(whole_number("seed", seed, 0))
    state, height = start, check_log(log_density(start), "log_density")
    if height == -math.inf:
        raise ModelError(f"the density is zero at the start, {start!r}")
    states = []
    for _ in range(whole_number("steps", steps, 1, error=ModelError)):
        new = propose(state, rng)
        new_height = check_log(log_density(new), "log_density")
        log_density_ratio = new_height - height
        log_forward = log_backward = 0.0
        if log_proposal is not None and new_height > -math.inf:
            log_forward = check_log(log_proposal(state, new), "log_proposal")
            log_backward = check_log(log_proposal(new, state), "log_proposal")
            if log_forward == -math.inf:
                raise ModelError(f"log_proposal rules out {state!r} to {new!r}, which was proposed")
        if accepts(log_density_ratio + log_backward - log_forward, rng.random()):
            state, height = new, new_height
        states.append(state)
    return states


def check_log(value: float, source: str) -> float:
    """`value` as a float, if it can be the log of a density."""
    try:
        if (number := float(value)) < math.inf:
            return number
    except (TypeError, ValueError):
        pass
    raise ModelError(f"{source} must return one number below infinity, not {value!r:.60}")
