"""Sampling under a likelihood that is slow when exact, through an approximation that it makes.

The approximation holds near the point where it was made. So it is made again as the search for a
mode moves, and after sampling its error is measured at some of the draws.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from mentalese.grammar.arrays import Floats
from mentalese.inference.samplers.density import Density
from mentalese.inference.samplers.draws import Draw
from mentalese.inference.samplers.modes import Mode, climb, find_modes, modes_from
from mentalese.inference.settings import Settings
from mentalese.model.observations import Observations
from mentalese.model.programs import to_numpy

T = TypeVar("T")

MOST_ERROR = 0.5
"""In nats: the standard deviation over draws of the exact log likelihood minus the approximate."""

MEASURED_DRAWS = 4
_TIGHTEST = 3
_MOST_MOVES = 6
_NEAR = 20.0  # nats below a mode: about as far from it as the draws of a posterior are
_SAME_DENSITY = 5.0


class Measured(NamedTuple, Generic[T]):
    """What a sampler gave, and the error of the approximation that it used, if any."""

    result: T
    error: float | None


def roughly(settings: Settings, data: Observations) -> Observations:
    """The data with a first approximation, made at the centre of the prior."""
    if not data.likelihood.approximates:
        return data
    density = Density(settings.bound_model(data))
    return data.approximated(*density.draw(np.zeros(density.size)).tensors(), 0)


def search(
    settings: Settings, data: Observations, rng: np.random.Generator
) -> tuple[Observations, list[Mode]]:
    """The modes, and the data with an approximation that is good enough to sample around them."""
    space = settings.prior.restrict(data.space)
    modes = find_modes(Density(settings.bound_model(data)), space, rng)
    if not data.likelihood.approximates:
        return data, modes
    data, best = settle(settings, data, modes[0].vector, tightness=1)
    starts = [(best or modes[0]).vector, *(mode.vector for mode in modes[1:])]
    return data, modes_from(Density(settings.bound_model(data)), space, starts)


def settle(
    settings: Settings, data: Observations, start: Floats, tightness: int
) -> tuple[Observations, Mode | None]:
    """Climb from `start`, making the approximation anew until a climb stays near it."""
    for _ in range(_MOST_MOVES):
        draw = Density(settings.bound_model(data)).draw(start)
        data = data.approximated(*draw.tensors(), tightness)
        density = Density(settings.bound_model(data))
        mode = climb(density, start)
        if mode is None or mode.log_density + density.potential_and_gradient(start)[0] < _NEAR:
            break
        start = mode.vector
    return data, mode


def has_moved(mode: Mode, other: Mode | None) -> bool:
    """Whether an approximation made at `mode` may be poor at `other`, as their densities differ."""
    return other is None or abs(mode.log_density - other.log_density) > _SAME_DENSITY


def until_close(
    settings: Settings,
    data: Observations,
    modes: list[Mode],
    sampler: Callable[[Observations, list[Mode]], tuple[T, Sequence[Draw]]],
) -> Measured[T]:
    """Run a sampler, and again more tightly while the error at its draws is large."""
    result, draws = sampler(data, modes)
    if not data.likelihood.approximates:
        return Measured(result, None)
    exact, space = settings.observe(data.prepared.source), settings.prior.restrict(data.space)
    error = _error(exact, data, draws)
    for tightness in range(2, _TIGHTEST + 1):
        if error <= MOST_ERROR:
            break
        data = exact.approximated(*Draw.mean(draws).tensors(), tightness)
        density, starts = Density(settings.bound_model(data)), [mode.vector for mode in modes]
        modes = modes_from(density, space, starts)
        result, draws = sampler(data, modes)
        error = _error(exact, data, draws)
    return Measured(result, error)


def _error(exact: Observations, approximate: Observations, draws: Sequence[Draw]) -> float:
    """A constant error would leave the posterior as it is, so this is a standard deviation."""
    spaced = np.linspace(0, len(draws) - 1, min(MEASURED_DRAWS, len(draws))).astype(int)
    gaps = [
        to_numpy(draws[at].responses(exact).pointwise - draws[at].responses(approximate).pointwise)
        for at in spaced
    ]
    return float(np.std(np.array(gaps) @ exact.prepared.table["count"].to_numpy(), ddof=1))
