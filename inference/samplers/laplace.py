"""Laplace's approximation: a normal distribution at the mode, shaped by the curvature there.

Curvature alone misleads along a direction that is flat at the mode and steep beyond it. So each
half of each axis is scaled until the density falls along it as a normal's would.
"""

from __future__ import annotations

import math

import numpy as np

from mentalese.grammar.arrays import Floats
from mentalese.inference.samplers.density import Density

_PROBE = 2.0  # standard deviations from the mode
_MOST_PROBES = 5
_CLOSE = 1.3
_MEASURED = 30
_NEWTON_STEPS = 6


def laplace_draws(
    density: Density, mode: Floats, axes: Floats, count: int, rng: np.random.Generator
) -> tuple[Floats, float]:
    """Unconstrained draws, and their *shortfall*, which is 0 if the posterior has this shape.

    The columns of `axes` are one standard deviation long, as the curvature has it. The shortfall is
    how far the log density at a draw lies below the normal's, on average, for each dimension.
    """
    mode, peak = _polished(density, mode, axes)
    below, above = (
        np.array([_stretch(density, mode, sign * axis, peak) for axis in axes.T])
        for sign in (-1, 1)
    )
    sizes = np.abs(rng.standard_normal((count, len(mode))))
    upward = rng.random(sizes.shape) < above / (above + below)
    draws = mode + sizes * np.where(upward, above, -below) @ axes.T
    expected = peak - (sizes[:_MEASURED] ** 2).sum(axis=1) / 2
    found = [density.log_density(draw) for draw in draws[:_MEASURED]]
    return draws, float(np.mean(expected - found)) / len(mode)


def _polished(density: Density, mode: Floats, axes: Floats) -> tuple[Floats, float]:
    """The mode and its log density, after Newton's steps for a climb that stopped short."""
    peak, step = density.log_density(mode), -axes @ (density.gradient(mode) @ axes)
    for _ in range(_NEWTON_STEPS):
        if (found := density.log_density(mode + step)) > peak:
            mode, peak = mode + step, found
            step = -axes @ (density.gradient(mode) @ axes)
        else:
            step = step / 3
    return mode, peak


def _stretch(density: Density, mode: Floats, axis: Floats, peak: float) -> float:
    """The factor by which `axis` must grow to be a standard deviation on its side of the mode."""
    stretch, power = 1.0, 0.5
    for _ in range(_MOST_PROBES):
        fall = peak - density.log_density(mode + _PROBE * stretch * axis)
        ratio = 1e-3 if math.isnan(fall) else _PROBE**2 / 2 / max(fall, 0.5)
        stretch *= max(ratio**power, 0.2)
        if 1 / _CLOSE < ratio < _CLOSE:
            break
        power = 0.35  # the fall is not quadratic, so smaller corrections avoid overshooting
    return stretch
