"""Reads from a model's trace what Gibbs sampling needs, and checks that it is valid there."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyro
import pyro.distributions as dist
import torch
from pyro import poutine
from pyro.poutine.util import prune_subsample_sites
from torch import Tensor

from mentalese.grammar.arrays import Floats, Ints
from mentalese.grammar.errors import ModelError
from mentalese.model.priors.log_dirichlet import LogDirichlet, draw_log_gamma
from mentalese.model.programs import SumOut, Trials, to_numpy

_PROBES = 4
_NOT_PROPORTIONAL = "a weight is not a fixed multiple of one Dirichlet share"


class NotConjugateError(ModelError):
    """Gibbs sampling would be wrong for this model."""


def _refusal(reason: str) -> NotConjugateError:
    return NotConjugateError(f"Gibbs sampling is not valid here: {reason}; use nuts or svi")


@dataclass(frozen=True, eq=False)
class Shares:
    """The model's Dirichlet sites, end to end in one vector of log shares."""

    names: tuple[str, ...]
    in_logs: tuple[bool, ...]
    bounds: Ints
    site_of: Ints
    concentration: Floats

    def normalise(self, log_weights: Floats) -> Floats:
        return log_weights - np.logaddexp.reduceat(log_weights, self.bounds[:-1])[self.site_of]

    def draw(self, concentration: Floats, rng: np.random.Generator) -> Floats:
        return self.normalise(draw_log_gamma(concentration, rng))

    def to_sites(self, log_shares: Floats) -> dict[str, Tensor]:
        spans = zip(self.names, self.in_logs, self.bounds, self.bounds[1:], strict=False)
        return {
            name: torch.from_numpy(log_shares[a:b] if in_logs else np.exp(log_shares[a:b]))
            for name, in_logs, a, b in spans
        }

    def from_sites(self, values: dict[str, Tensor]) -> Floats:
        pairs = zip(self.names, self.in_logs, strict=True)
        logs = [values[name] if in_logs else values[name].double().log() for name, in_logs in pairs]
        return to_numpy(torch.cat(logs, -1))


@dataclass(frozen=True, eq=False)
class Conjugate:
    """Production p has log weight `log_shares[source[p]] + offset[p]`; source -1 is no share."""

    shares: Shares
    source: Ints
    offset: Floats
    program_site: str
    trials: Trials

    def log_theta(self, log_shares: Floats) -> Floats:
        return np.where(self.source < 0, 0.0, log_shares[..., self.source]) + self.offset

    def by_share(self, by_production: Floats) -> Floats:
        sums = np.bincount(self.source + 1, by_production, len(self.shares.site_of) + 1)
        return sums[1:].astype(float, copy=False)


def read_conjugate(model: Callable[[], Any]) -> Conjugate:
    """Run the model at a few values of θ and see how everything else depends on them."""
    with torch.random.fork_rng(devices=[]):
        sites, program = _run(model, {})
    shares = _dirichlet_sites(sites)
    rng = np.random.default_rng(0)
    probes = np.array(
        [shares.draw(np.ones_like(shares.concentration), rng) for _ in range(_PROBES)]
    )
    log_thetas, extras = [], []
    for probe in probes:
        sites, probed = _run(model, shares.to_sites(probe))
        _check_concentration(sites, shares)
        log_thetas.append(to_numpy(probed["fn"].log_theta))
        others = [
            float(site["log_prob_sum"]) for name, site in sites.items() if name not in shares.names
        ]
        total = float(probed["fn"].log_total.sum())
        if successes := probed["fn"].trials.successes:
            total -= successes.log_total(log_thetas[-1])[0]
        if not np.isfinite(total):
            raise ModelError("under this prior, some trial has no program with any weight")
        extras.append((sum(others) - total, abs(total)))
    leftover, size = np.array(extras).T
    if not np.ptp(leftover) <= 1e-6 + 1e-12 * size.max():
        raise _refusal(
            "theta enters the likelihood through more than the programs' weights, "
            "as it does under a normalised likelihood"
        )
    stated = [name for name, site in sites.items() if not site["infer"].get("_deterministic")]
    if len(factors := [name for name in stated if name not in shares.names]) > 1:
        extra = next(name for name in factors if name != "observed")
        raise _refusal(f"the site {extra} adds to the likelihood")
    source, offset = _match(probes, np.array(log_thetas))
    return Conjugate(shares, source, offset, program["name"], program["fn"].trials)


def check_at(conjugate: Conjugate, model: Callable[[], Any], log_shares: Floats) -> None:
    """Refuse a model that is not what the probes took it for at this value, as a clamp may be."""
    sites, program = _run(model, conjugate.shares.to_sites(log_shares))
    _check_concentration(sites, conjugate.shares)
    theta = np.exp(to_numpy(program["fn"].log_theta))
    if not np.allclose(theta, np.exp(conjugate.log_theta(log_shares)), rtol=1e-4, atol=1e-30):
        raise _refusal(_NOT_PROPORTIONAL)


def _check_concentration(sites: dict[str, Any], shares: Shares) -> None:
    if not np.array_equal(_concentration(sites, shares.names), shares.concentration):
        raise _refusal("one Dirichlet's concentration depends on another's value")


def _run(model: Callable[[], Any], values: dict[str, Tensor]) -> tuple[dict[str, Any], Any]:
    summed = SumOut()
    with torch.no_grad(), pyro.validation_enabled(False), poutine.block():
        trace = poutine.trace(poutine.condition(summed(model), values)).get_trace()
        trace = prune_subsample_sites(trace)
        trace.compute_log_prob()
    if len(summed.skipped) != 1:
        raise _refusal(
            "it needs one latent program for each trial, which this model or likelihood lacks"
        )
    program = summed.skipped[0]
    sites = {name: site for name, site in trace.nodes.items() if site["type"] == "sample"}
    for site in (program, *sites.values()):
        if not site["is_observed"] and (site["mask"] is not None or site["scale"] != 1):
            raise _refusal(f"the site {site['name']} is scaled or masked")
    return sites, program


def _dirichlet_sites(sites: dict[str, Any]) -> Shares:
    latent = {name: site["fn"] for name, site in sites.items() if not site["is_observed"]}
    for name, prior in latent.items():
        if type(prior) not in (LogDirichlet, dist.Dirichlet) or prior.batch_shape:
            raise _refusal(f"the site {name.lstrip('_')} is not a single Dirichlet")
    if not latent:
        raise ModelError("every weight is fixed, so there is nothing to infer")
    sizes = [prior.event_shape[0] for prior in latent.values()]
    return Shares(
        tuple(latent),
        tuple(isinstance(prior, LogDirichlet) for prior in latent.values()),
        np.cumsum([0, *sizes]),
        np.repeat(np.arange(len(sizes)), sizes),
        _concentration(sites, tuple(latent)),
    )


def _concentration(sites: dict[str, Any], names: tuple[str, ...]) -> Floats:
    return np.concatenate([to_numpy(sites[name]["fn"].concentration) for name in names])


def _match(log_shares: Floats, log_thetas: Floats) -> tuple[Ints, Floats]:
    """Which share each production's weight is proportional to, and the log of the factor."""
    candidates = np.column_stack([np.zeros(len(log_shares)), log_shares])
    source, offset = np.full(log_thetas.shape[1], -1), log_thetas[0].copy()
    for production, values in enumerate(log_thetas.T):
        if not np.isneginf(values).all():
            differences = values[:, None] - candidates
            best = int(np.ptp(differences, axis=0).argmin())
            if not np.ptp(differences[:, best]) < 1e-5:
                raise _refusal(_NOT_PROPORTIONAL)
            source[production], offset[production] = best - 1, differences[:, best].mean()
    return source, offset
