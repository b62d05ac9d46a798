"""How a click can miss the point that was meant."""

from __future__ import annotations

import numbers
from typing import NamedTuple

import numpy as np

from mentalese.grammar.arrays import Floats, Ints
from mentalese.grammar.errors import ModelError

HIT, NEAR, FAR = range(3)
"""A click is on the point that was meant, on one of its two neighbours, or elsewhere."""


class SlipRates(NamedTuple):
    """The chance that a click is uniform over all points, and that it is on a neighbour.

    A uniform slip may land on the point that was meant. Points lie on a ring, so the last is a
    neighbour of the first.
    """

    uniform: float = 0.0
    neighbour: float = 0.0

    def chances(self, points: int) -> Floats:
        """The chance of a click on one given point that is a `HIT`, `NEAR` or `FAR`."""
        anywhere = self.uniform / points
        exact = max(1 - self.uniform - self.neighbour, 0.0)
        return np.array([exact + anywhere, self.neighbour / 2 + anywhere, anywhere])


def misses(meant: Ints, clicked: Ints, points: int) -> Ints:
    """Whether each click is a `HIT`, `NEAR` or `FAR`."""
    steps = (np.asarray(clicked, dtype=np.int64) - meant) % points
    return np.minimum(np.minimum(steps, points - steps), FAR)


def check_rates(slips: object, points: int) -> SlipRates:
    """Rates from a pair, (uniform, neighbour)."""
    if not (
        isinstance(slips, tuple | list | np.ndarray)
        and len(slips) == 2
        and all(isinstance(rate, numbers.Real) and not isinstance(rate, bool) for rate in slips)
    ):
        raise ModelError(f"slips must be two rates, (uniform, neighbour), not {slips!r}")
    rates = SlipRates(float(slips[0]), float(slips[1]))
    if not (rates.uniform >= 0 and rates.neighbour >= 0 and sum(rates) <= 1 + 1e-12):
        raise ModelError(f"slip rates must be 0 or more and sum to at most 1, not {slips!r}")
    if points == 2 and rates.neighbour:
        raise ModelError("on two points every slip is uniform, so the neighbour rate must be 0")
    return rates


def add_slips(meant: Ints, rates: SlipRates, points: int, rng: np.random.Generator) -> Ints:
    """Clicks for sequences that were meant, one to a row. The first click never slips."""
    luck = rng.random(meant.shape)
    later = np.arange(meant.shape[-1]) > 0
    uniform = (luck < rates.uniform) & later
    neighbour = (luck < rates.uniform + rates.neighbour) & later & ~uniform
    clicks = meant.astype(np.int64)
    clicks[uniform] = rng.integers(points, size=uniform.sum())
    clicks[neighbour] += rng.choice([-1, 1], size=neighbour.sum())
    return clicks % points
