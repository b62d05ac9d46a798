"""What a model computes at a few fixed points, by which code that is given again is recognised.

A function's name and source do not say what it closes over; its values do. Saved fits hold these
numbers, so the points and the sums taken must stay as they are.
"""

from __future__ import annotations

import json
import zlib
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import torch
from pyro.distributions.util import scale_and_mask
from pyro.poutine.messenger import Messenger
from pyro.poutine.util import site_is_subsample
from torch.distributions import biject_to

from mentalese.inference.samplers.draws import Model, isolated, observed_site, run_once
from mentalese.inference.settings import Settings
from mentalese.inference.traces import Trace
from mentalese.model.observations import Observations
from mentalese.model.pcfg import pcfg
from mentalese.model.priors.weights import Dirichlet, Hierarchical
from mentalese.model.programs import sum_out, to_numpy

Probe = dict[str, list[float]]
"""For each site, its log probability at each point; and under `log_theta`, a sum of the weights."""

_POINTS = 3
_ATTRIBUTE = "probe"


class _AtPoint(Messenger):
    """Gives each latent site a value that depends only on its name, its support and the point."""

    def __init__(self, point: int) -> None:
        super().__init__()
        self._point = point

    def _pyro_sample(self, site: dict[str, Any]) -> None:
        if site["is_observed"] or site_is_subsample(site) or site["fn"].support.is_discrete:
            return
        transform = biject_to(site["fn"].support)
        # Unlike a Generator, a RandomState gives the same numbers in every version of NumPy.
        rng = np.random.RandomState([zlib.crc32(site["name"].encode()), self._point])
        free = rng.standard_normal(tuple(transform.inverse_shape(site["fn"].shape())))
        site["value"] = transform(torch.as_tensor(free, dtype=torch.float64))


def probes(settings: Settings, data: Observations) -> Iterator[tuple[str, Probe]]:
    """The likelihood alone, with the prior, and in the model: one may be given without the next."""
    by = settings.prior.individual_column
    yield "likelihood", _probe(partial(pcfg, data, Hierarchical(by=by) if by else Dirichlet()))
    yield "prior", _probe(partial(pcfg, data, settings.prior))
    yield "model", _probe(settings.bound_model(data))


def probe_attributes(settings: Settings, data: Observations) -> dict[str, str]:
    """What a trace keeps from the time of the fit, since closed-over values may change later."""
    if not settings.holds_code:
        return {}
    pairs = zip(probes(settings, data), probes(settings, data), strict=True)
    # Code that is random in itself cannot be recognised.
    steady = {part: one for (part, one), (_, again) in pairs if not first_difference(one, again)}
    return {_ATTRIBUTE: json.dumps(steady)}


def recorded_probes(trace: Trace) -> dict[str, Probe] | None:
    return json.loads(trace.posterior.attrs.get(_ATTRIBUTE, "null"))


def first_difference(one: Probe, other: Probe) -> str | None:
    """A site at which two models differ by more than single precision may between machines."""
    close = partial(np.allclose, rtol=1e-6, atol=1e-4, equal_nan=True)
    for name in one | other:
        mine, theirs = one.get(name, []), other.get(name, [])
        if len(mine) != len(theirs) or not close(mine, theirs):
            return name
    return None


def _probe(model: Model) -> Probe:
    values: Probe = defaultdict(list)
    with isolated(0):
        for point in range(_POINTS):
            sites = run_once(_AtPoint(point)(sum_out(model)))
            for site in sites:
                if not site["infer"].get("_deterministic"):
                    log_prob = site["fn"].log_prob(site["value"])
                    total = scale_and_mask(log_prob, site["scale"], site["mask"]).sum()
                    values[site["name"]].append(total.item())
            theta = np.exp(to_numpy(observed_site(sites)["fn"].log_theta))
            values["log_theta"].append(float((theta * np.arange(theta.shape[-1])).sum()))
    return dict(values)
