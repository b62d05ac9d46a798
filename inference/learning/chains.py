"""Running several chains of the subtree kernel."""

from __future__ import annotations

import math
import numbers
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from pyro.infer import MCMC

from mentalese.grammar.arrays import Floats
from mentalese.grammar.cfg.drawing import Code
from mentalese.grammar.errors import ModelError, whole_number
from mentalese.inference.learning.kernel import SubtreeKernel
from mentalese.inference.learning.problem import Problem
from mentalese.inference.learning.scoring import Scored
from mentalese.inference.parallel import run_tasks, seeded, seeds

_MAX_DRAWS = 1_000  # kept in the trace, for each chain
_WARMUP_CALLS = 100
_SLOW_STEPS = 2_000_000  # enough to repay starting workers, and to deserve a progress bar


class Chain(NamedTuple):
    """What one chain found."""

    draws: dict[str, Floats]
    visits: Counter[Code]
    best: list[Scored]
    moves: int
    swaps: int
    estimated: bool


@dataclass(frozen=True)
class Plan:
    """The sampler's options, as `learn` names them."""

    steps: int
    warmup: int
    chains: int
    temperatures: list[float]
    jobs: int | None

    @classmethod
    def checked(
        cls,
        steps: int,
        warmup: int | None,
        chains: int,
        temperatures: Iterable[float],
        jobs: int | None,
    ) -> Plan:
        count = partial(whole_number, error=ModelError)
        steps = count("steps", steps, 1)
        warmup = steps // 10 if warmup is None else count("warmup", warmup, 0)
        return cls(
            steps, warmup, count("chains", chains, 1), _check_temperatures(temperatures), jobs
        )

    def run(self, problem: Problem, seed: int) -> list[Chain]:
        kept = min(self.steps, _MAX_DRAWS)
        batches = _shares(self.warmup, _WARMUP_CALLS) + _shares(self.steps, kept)
        slow = sum(batches) * self.chains * len(self.temperatures) >= _SLOW_STEPS
        return run_tasks(
            partial(_run_chain, problem, batches, self.temperatures),
            seeds(seed, self.chains),
            jobs=self.jobs,
            slow=slow,
            progress="learning" if slow else None,
            steps=len(batches),
        )


def _run_chain(problem: Problem, batches: list[int], ladder: Sequence[float], seed: int) -> Chain:
    kernel = SubtreeKernel(problem, batches, ladder, seed)
    kept = len(batches) - _WARMUP_CALLS
    mcmc = MCMC(kernel, kept, _WARMUP_CALLS, disable_progbar=True, disable_validation=None)
    with seeded(seed):
        mcmc.run()
    draws = {name: values.numpy() for name, values in mcmc.get_samples().items()}
    scorer = kernel.scorer
    return Chain(draws, kernel.visits, scorer.best(), kernel.moves, kernel.swaps, scorer.estimated)


def _shares(total: int, parts: int) -> list[int]:
    """Whole numbers, as equal as can be, that add up to `total`."""
    return [(total + part) // parts for part in range(parts)]


def _check_temperatures(temperatures: Iterable[float]) -> list[float]:
    ladder = list(temperatures) if isinstance(temperatures, Iterable) else []
    finite = all(isinstance(t, numbers.Real) and math.isfinite(t) for t in ladder)
    if not finite or ladder[:1] != [1] or ladder != sorted(set(ladder)):
        raise ModelError(f"temperatures must rise from 1, as (1, 2, 4) does, not {temperatures!r}")
    return [float(temperature) for temperature in ladder]
