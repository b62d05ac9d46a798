"""The posterior as Markov chains see it."""

from __future__ import annotations

import heapq
from collections import Counter
from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np
import torch
from pyro.ops.stats import split_gelman_rubin
from scipy.special import softmax

from mentalese.grammar.arrays import Floats
from mentalese.grammar.cfg import Expression
from mentalese.grammar.cfg.drawing import Code, Drawer
from mentalese.grammar.cfg.meanings import Outputs
from mentalese.inference.learning.chains import Plan
from mentalese.inference.learning.posterior import Posterior
from mentalese.inference.learning.problem import Problem
from mentalese.inference.learning.scoring import BEST_KEPT, Runner

_MAX_R_HAT = 1.05
_MAX_MISPLACED = 0.1


class SampledPosterior(Posterior):
    """A program's probability is its share of the steps after warm-up, over all chains.

    `acceptance_rate` is the share of steps that proposed another program and took it, and
    `swap_rate` the share at which two temperatures traded theirs.
    """

    def __init__(self, problem: Problem, seed: int, plan: Plan) -> None:
        super().__init__(problem, seed)
        self._chains = plan.run(problem, seed)
        self._drawer = Drawer(self.grammar.rules, np.ones(len(self.grammar.rules)))
        self._visits = sum((chain.visits for chain in self._chains), Counter[Code]())
        self._steps = plan.steps * plan.chains
        seen = {scored.code: scored for chain in self._chains for scored in chain.best}
        self._seen = heapq.nlargest(BEST_KEPT, seen.values(), key=lambda scored: scored.score)
        self.acceptance_rate = sum(chain.moves for chain in self._chains) / self._steps
        self.swap_rate = sum(chain.swaps for chain in self._chains) / self._steps

    @cached_property
    def trace(self) -> Any:
        """For ArviZ: `log_posterior`, which is the score, and `size`, at evenly spaced steps."""
        # Imported here because ArviZ takes seconds to load.
        from mentalese.inference.traces import draws, make_trace

        variables = {
            "log_posterior": ((), self._draws("log_posterior")),
            "size": ((), self._draws("size").astype(int)),
        }
        return make_trace({"posterior": draws(variables)})

    def probability(self, program: Expression | str) -> float:
        return self._visits[self._drawer.encode(self.grammar.expression(program))] / self._steps

    def signs_of_trouble(self) -> list[str]:
        """What suggests that the chains have not converged. `learn` warns of these."""
        signs = []
        for name in ("log_posterior", "size"):
            # Programs of equal score differ by rounding, which is no sign of anything.
            values = self._draws(name).round(6)
            if values.shape[1] >= 4 and np.ptp(values) > 0:
                r_hat = float(split_gelman_rubin(torch.from_numpy(values)))
                if r_hat > _MAX_R_HAT:
                    signs.append(f"R-hat of {name} is {r_hat:.2f}")
        # Scores give the true ratios among the programs seen. R-hat misses modes of equal score.
        shares = np.array([self._visits[scored.code] for scored in self._seen]) / self._steps
        due = softmax([scored.score for scored in self._seen]) * shares.sum()
        misplaced = np.abs(shares - due).sum() / 2
        if misplaced > _MAX_MISPLACED and not any(chain.estimated for chain in self._chains):
            signs.append(f"{misplaced:.0%} of the samples are out of proportion to the scores")
        return signs

    def _draws(self, name: str) -> Floats:
        return np.stack([chain.draws[name] for chain in self._chains])

    def _most_probable(self, k: int) -> list[tuple[Expression, float]]:
        common = self._visits.most_common(k)
        return [(self._drawer.decode(code), visits / self._steps) for code, visits in common]

    def _best(self, k: int) -> list[tuple[Expression, float, float]]:
        return [
            (self._drawer.decode(s.code), s.log_prior, s.log_likelihood) for s in self._seen[:k]
        ]

    def _outputs(self, problem: Problem, inputs: Outputs | None) -> Iterable[tuple[Outputs, float]]:
        runner = Runner(problem, inputs)
        return ((runner.run(code)[0], n / self._steps) for code, n in self._visits.items())

    def _summary(self) -> str:
        return f"{self._steps:,} samples from {len(self._chains)} chain(s)"
