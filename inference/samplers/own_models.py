"""What a user's own Pyro model does, as far as the rest of the library must know."""

from __future__ import annotations

from dataclasses import dataclass

import torch
from pyro.poutine.messenger import Messenger

from mentalese.grammar.errors import ModelError
from mentalese.inference.samplers.draws import (
    Draw,
    Model,
    Site,
    is_evidence,
    observed_site,
    run_once,
)
from mentalese.model.observations import Observations
from mentalese.model.programs import sum_out

_TRACE_NAMES = ("theta", "individual_theta", "chain", "draw", "production", "individual")
_REMEDY = (
    "so it cannot be scored response by response. Write that part as the log_prob of a subclass "
    "of mt.Likelihood, and pass it as likelihood; the manual's page on likelihoods shows how"
)


@dataclass(frozen=True)
class ModelTraits:
    """`unscorable` says why the likelihood alone does not give the model's predictions, if so.

    `params` are its `pyro.param` sites and `factors` its other evidence. `rescales` says that it
    scales or masks the likelihood.
    """

    unscorable: str | None = None
    params: tuple[str, ...] = ()
    factors: tuple[str, ...] = ()
    rescales: bool = False


class _Watcher(Messenger):
    def __init__(self) -> None:
        super().__init__()
        self.reads_data = False
        self.params: list[str] = []

    def _pyro_read_data(self, site: Site) -> None:
        self.reads_data = True

    def _pyro_param(self, site: Site) -> None:
        self.params.append(site["name"])


def examine(model: Model, data: Observations) -> ModelTraits:
    """Run the model once. Sites that the trace could not keep are refused."""
    with _Watcher() as watcher:
        sites = run_once(sum_out(model))
    observed = observed_site(sites)
    _check_names(Draw.of(sites))
    # The factor _mirror only restates the prior of weights that are relabelled.
    evidence = [site["name"] for site in sites if is_evidence(site) and site is not observed]
    factors = tuple(name for name in evidence if name != "_mirror")
    unscorable = None
    if observed["fn"].data is not data:
        unscorable = (
            "the model observes other data than it was given; call data.observe on its argument"
        )
    elif factors and (watcher.reads_data or observed["mask"] is not None):
        # A factor that does not look at the responses may be a part of the prior.
        unscorable = f"the model's site {factors[0]} adds to the likelihood, {_REMEDY}"
    rescales = observed["mask"] is not None or bool(torch.as_tensor(observed["scale"]) != 1)
    return ModelTraits(unscorable, tuple(dict.fromkeys(watcher.params)), factors, rescales)


def _check_names(draw: Draw) -> None:
    kept = {name: value for name, value in draw.sites.items() if not name.startswith("_")}
    dimensions = [f"{name}_dim_{at}" for name, value in kept.items() for at in range(value.ndim)]
    for name in kept | draw.parameters:
        if name in (*_TRACE_NAMES, *dimensions):
            raise ModelError(f"the trace needs the name {name}; give the model's site another")
        if "/" in name or not name.isprintable() or name in ("", "."):
            raise ModelError(f"a saved trace cannot hold the name {name!r}; give the site another")
