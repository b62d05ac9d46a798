"""Fitting a likelihood that must be rebuilt for the weights, as when it samples its programs."""

from __future__ import annotations

import itertools
from dataclasses import replace

from mentalese.inference.parallel import seeds
from mentalese.inference.samplers.density import Density
from mentalese.inference.samplers.modes import climb
from mentalese.inference.settings import Settings
from mentalese.model.observations import Observations

_STEPS_A_STAGE = 60  # the next stage goes on from there, and the last is followed by a full climb


def adapt(settings: Settings, data: Observations) -> tuple[Settings, Observations]:
    """Climb to a mode and let the likelihood rebuild itself there, until it asks for no more."""
    for stage in itertools.count(1):
        if not data.likelihood.adapts(data.prepared, stage):
            break
        density = Density(settings.bound_model(data))
        mode = climb(density, density.centre, _STEPS_A_STAGE)
        vector = density.centre if mode is None else mode.vector
        draw, seed = density.draw(vector), seeds(settings.seed, stage)[-1]
        rebuilt = data.likelihood.adapted(
            data.prepared, draw.shared_log_theta, draw.tensors()[1], stage, seed
        )
        settings = replace(settings, likelihood=rebuilt)
        data = replace(settings.observe(data.prepared.source), near=vector)
    return settings, data
