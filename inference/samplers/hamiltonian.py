"""An extra move for the Gibbs sampler, along the gradient with the programs summed out.

Productions that explain the same things, such as REP1 and REP2, trade weight slowly when θ
and the programs take turns. A few Hamiltonian steps on the exact marginal cross that ridge.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from mentalese.grammar.arrays import Floats
from mentalese.grammar.forest import Weights
from mentalese.inference.samplers.conjugacy import Shares
from mentalese.inference.samplers.modes import whitening

_LEAPFROG_STEPS = 3
_TARGET_ACCEPTANCE = 0.75
_LEAST_WARMUP = 40


class Position(NamedTuple):
    log_shares: Floats
    log_density: float
    gradient: Floats
    weights: Weights


class HamiltonianMove:
    """Learns the posterior's shape and a step during warm-up, and then keeps them fixed."""

    def __init__(
        self, shares: Shares, locate: Callable[[Floats], Position], warmup_steps: int
    ) -> None:
        self._shares = shares
        self._locate = locate
        self._warmup_steps = warmup_steps
        self._history: list[Floats] = []
        self._scales: Floats | None = None
        self._log_step = math.log(0.5)

    def adapt(self, log_shares: Floats) -> bool:
        """Take note of a sweep's result, and say whether the move is ready."""
        if len(self._history) <= self._warmup_steps:
            self._history.append(log_shares)
            seen, quarter = len(self._history), self._warmup_steps // 4
            if self._warmup_steps >= _LEAST_WARMUP and seen in (2 * quarter, 3 * quarter):
                centre = self._shares.normalise(np.mean(self._history[quarter:], axis=0))
                # Capped, since a sparse prior lets unused log shares roam by the thousand.
                self._scales = whitening(self._potential_gradient, centre, least_curvature=1.0)
        return self._scales is not None

    def move(self, start: Position, rng: np.random.Generator) -> Position:
        assert self._scales is not None
        step = self._scales * (math.exp(self._log_step) * rng.uniform(0.8, 1.2))
        initial_momentum = rng.standard_normal(len(step))
        momentum, end = initial_momentum + start.gradient @ step / 2, start
        for _ in range(_LEAPFROG_STEPS):
            end = self._locate(self._shares.normalise(end.log_shares + step @ momentum))
            momentum = momentum + end.gradient @ step
        momentum -= end.gradient @ step / 2
        gain_in_log_density = end.log_density - start.log_density
        loss_of_kinetic_energy = (initial_momentum @ initial_momentum - momentum @ momentum) / 2
        log_ratio = float(gain_in_log_density + loss_of_kinetic_energy)
        acceptance = math.exp(min(log_ratio, 0.0)) if math.isfinite(log_ratio) else 0.0
        if len(self._history) <= self._warmup_steps:
            self._log_step = min(self._log_step + 0.1 * (acceptance - _TARGET_ACCEPTANCE), 0.0)
        return end if rng.random() < acceptance else start

    def _potential_gradient(self, log_weights: Floats) -> Floats:
        """The gradient of minus the log density."""
        return -self._locate(self._shares.normalise(log_weights)).gradient
