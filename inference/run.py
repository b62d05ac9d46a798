"""From settings and data to a fit."""

from __future__ import annotations

import math
import platform
from dataclasses import replace
from importlib.metadata import version
from typing import Any

import numpy as np
import pandas as pd
import torch
import xarray as xr

from mentalese.grammar.errors import DataError, ModelError, warn
from mentalese.inference import diagnostics
from mentalese.inference.fit import Fit
from mentalese.inference.parallel import seeded
from mentalese.inference.samplers.chains import Draws, choose_method, sample
from mentalese.inference.samplers.density import shared_log_theta
from mentalese.inference.samplers.modes import Mode
from mentalese.inference.settings import Settings
from mentalese.inference.traces import Trace, draws, make_trace
from mentalese.model.data.base import Data
from mentalese.model.observations import Observations
from mentalese.model.priors.parameter_space import Space

_LIBRARIES = (
    "mentalese",
    "pyro-ppl",
    "torch",
    "arviz",
    "numpy",
    "scipy",
    "numba",
    "lark",
    "pandas",
)
_APPROXIMATE = "SVI is an approximation. Its intervals tend to be too narrow, and it has no R-hat."


def run_fit(
    data: Data, settings: Settings, *, jobs: int | None = None, progress: bool = False
) -> Fit:
    """Sample the posterior. What is wrong with it is in `warnings`; nothing is issued."""
    observed = settings.observe(data)
    space = checked_space(settings, observed)
    with seeded(0):
        settings = settings.with_method(choose_method(settings, observed))
    drawn = sample(settings, observed, jobs, progress)
    fit = Fit(
        trace=_trace(drawn, observed, space),
        data=data,
        settings=settings,
        notes=(*data.notes, *observed.notes),
        modes=_mode_table(drawn.modes, observed),
        versions={"python": platform.python_version(), **{n: version(n) for n in _LIBRARIES}},
    )
    if drawn.losses is None:
        problems = diagnostics.mixing_problems(fit.trace, fit.summary())
    else:
        problems = diagnostics.svi_problems(drawn.losses)
        fit = replace(fit, notes=(*fit.notes, _APPROXIMATE))
    rivals = diagnostics.mode_problems(fit.modes, settings.lengths[0])
    return replace(fit, warnings=(*problems, *rivals))


def announce(fit: Fit, context: str = "") -> Fit:
    """Issue a fit's warnings."""
    for message in fit.warnings:
        warn(context + message)
    return fit


def checked_space(settings: Settings, observed: Observations) -> Space:
    """The space under the prior, once its fixed weights are known to leave the data possible."""
    space = settings.prior.restrict(observed.space)
    even = space.assemble([torch.zeros(len(s.classes)).double() for s in space.simplexes])
    for row in observed.impossible(np.tile(even.numpy(), max(1, len(space.owners)))):
        raise DataError(f"the fixed weights leave no program for {observed.describe(row)}")
    if settings.lapse != Settings.lapse and not observed.has_lapse:
        raise ModelError(f"the {settings.likelihood} likelihood has no lapse to set")
    return space


def _trace(drawn: Draws, observed: Observations, space: Space) -> Trace:
    sites = dict(drawn.sites)
    log_theta = space.relabel(shared_log_theta(sites, per_owner=bool(space.owners)))
    own = sites.pop("log_theta")
    sites.pop("shared_log_theta", None)
    posterior: dict[str, tuple[tuple[str, ...], Any]] = {}
    if space.owners:
        posterior["individual_theta"] = (("individual", "production"), np.exp(space.relabel(own)))
        if "spread" in sites and sites["spread"].shape == log_theta.shape:
            posterior["spread"] = (("production",), sites.pop("spread"))
    posterior = {"theta": (("production",), np.exp(log_theta)), **posterior}
    log_likelihood = sites.pop("log_likelihood", None)
    for name, values in sites.items():
        if name in posterior:
            raise ModelError(f"the trace needs the name {name}; give the model's site another")
        posterior[name] = (tuple(f"{name}_dim_{d}" for d in range(values.ndim - 2)), values)

    rows = np.arange(len(observed))
    coords = {
        "production": space.productions.names,
        "individual": space.owners,
        "observation": rows,
    }
    groups = {
        "posterior": draws(posterior, **coords),
        "unconstrained_posterior": draws({"log_theta": (("production",), log_theta)}, **coords),
        "constant_data": xr.Dataset(
            {"count": ("observation", observed.table["count"].to_numpy())}, {"observation": rows}
        ),
    }
    if log_likelihood is not None:
        groups["log_likelihood"] = draws({"trial": (("observation",), log_likelihood)}, **coords)
    if drawn.stats:
        groups["sample_stats"] = draws({name: ((), values) for name, values in drawn.stats.items()})
    return make_trace(groups)


def _mode_table(modes: list[Mode], observed: Observations) -> pd.DataFrame:
    counts = observed.counts.numpy()
    rows = [
        (
            mode.log_density,
            -np.average(mode.log_likelihood, weights=counts) / math.log(2),
            *np.exp(mode.log_theta),
        )
        for mode in modes
    ]
    names = observed.space.productions.names
    return pd.DataFrame(rows, columns=["log_density", "bits", *names], dtype=float)
