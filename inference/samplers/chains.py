"""Gibbs, NUTS and SVI behind one outline: settings and observations in, draws out."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import pyro
import torch
from pyro import poutine
from pyro.infer import MCMC, NUTS, SVI, Trace_ELBO, autoguide
from pyro.optim import ClippedAdam
from pyro.poutine.util import prune_subsample_sites

from mentalese.grammar.arrays import Floats
from mentalese.grammar.errors import ModelError
from mentalese.grammar.productions import LAPSE
from mentalese.inference.diagnostics import CLOSE_RIVAL
from mentalese.inference.parallel import run_tasks, seeded, seeds, step
from mentalese.inference.samplers.conjugacy import NotConjugateError, read_conjugate
from mentalese.inference.samplers.density import Density
from mentalese.inference.samplers.gibbs import Gibbs
from mentalese.inference.samplers.modes import Mode, find_modes, whitening
from mentalese.inference.settings import Settings
from mentalese.model.observations import Observations
from mentalese.model.programs import sum_out, to_numpy

Sites = dict[str, Floats]

_MOST_FOR_NUTS = 300
_MOST_LOG_LIKELIHOODS = 50_000_000


@dataclass
class Draws:
    """Each site's values and the sampler's statistics, led by chain and draw."""

    sites: Sites
    stats: Sites = field(default_factory=dict)
    modes: list[Mode] = field(default_factory=list)
    losses: Floats | None = None


def choose_method(settings: Settings, data: Observations) -> str:
    """The method asked for, if it is valid; else Gibbs where valid, NUTS, or SVI when large."""
    model = settings.bound_model(data)
    if settings.method in ("nuts", "svi"):
        return settings.method
    try:
        conjugate = read_conjugate(model)
    except NotConjugateError:
        if settings.method is not None:
            raise
        return "nuts" if Density(model).size <= _MOST_FOR_NUTS else "svi"
    if settings.method == "enumerate":
        conjugate.trials.require_enumerable()
    return settings.method or "gibbs"


def sample(settings: Settings, data: Observations, jobs: int | None, progress: bool) -> Draws:
    chains, draws, warmup = settings.lengths
    search_seed, *chain_seeds = seeds(settings.seed, chains + 1)
    modes: list[Mode] = []
    starts: list[tuple[Floats, Floats | None] | None] = [None]
    if settings.method in ("nuts", "svi"):
        with seeded(search_seed):
            density = Density(settings.bound_model(data))
            space = settings.prior.restrict(data.space)
            modes = find_modes(density, space, np.random.default_rng(search_seed))
            close = [
                mode for mode in modes if modes[0].log_density - mode.log_density < CLOSE_RIVAL
            ]
            whiten = settings.method == "nuts" and density.shared.all()
            starts = [
                (m.vector, whitening(density.gradient, m.vector, 0.1) if whiten else None)
                for m in close[:chains]
            ]
    run = {"nuts": _nuts_chain, "svi": _svi_run}.get(str(settings.method), _gibbs_chain)
    results = run_tasks(
        partial(_seeded_run, run, settings, data),
        [(seed, starts[chain % len(starts)]) for chain, seed in enumerate(chain_seeds)],
        jobs=jobs,
        slow=settings.method != "gibbs" and draws + warmup > 200,
        progress=str(settings.method) if progress else None,
        steps=draws + warmup,
    )
    sites, stats = _stack(r.sites for r in results), _stack(r.stats for r in results)
    return Draws(sites, stats, modes, results[0].losses)


def _seeded_run(
    run: Callable[..., Draws], settings: Settings, data: Observations, task: tuple[int, Any]
) -> Draws:
    with seeded(task[0]):
        return run(settings, data, task[1])


def _stack(rows: Iterable[Sites]) -> Sites:
    listed = list(rows)
    return {name: np.stack([row[name] for row in listed]) for name in listed[0]}


def _mcmc(kernel: Any, settings: Settings, on_draw: Callable[[], None], **options: Any) -> Any:
    """One chain. Pyro's own way to run several needs a spare core, and hangs in notebooks."""

    def hook(_kernel: Any, _params: Any, stage: str, _step: int) -> None:
        step()
        if stage.startswith("Sample"):
            on_draw()

    _, draws, warmup = settings.lengths
    mcmc = MCMC(kernel, draws, warmup, hook_fn=hook, disable_progbar=True, **options)
    mcmc.run()
    return mcmc


def _gibbs_chain(settings: Settings, data: Observations, _: None) -> Draws:
    kernel = Gibbs(settings.bound_model(data), enumerate_programs=settings.method == "enumerate")
    # Read from the kernel, since a user's Dirichlet site can underflow where its log does not.
    log_shares: list[Floats] = []
    _mcmc(kernel, settings, lambda: log_shares.append(kernel.log_shares))
    sites = {"log_theta": kernel.conjugate.log_theta(np.array(log_shares))}
    if settings.model is not None:
        summed, shares = sum_out(settings.bound_model(data)), kernel.conjugate.shares
        runs = (site_values(poutine.condition(summed, shares.to_sites(row))) for row in log_shares)
        sites = _stack(_kept(settings, data, run) for run in runs) | sites
    if _keeps_log_likelihood(settings, data):
        rows = [to_numpy(data.log_prob(torch.from_numpy(row))) for row in sites["log_theta"]]
        sites["log_likelihood"] = np.array(rows)
    return Draws(sites)


def _nuts_chain(settings: Settings, data: Observations, start: Any) -> Draws:
    density = Density(settings.bound_model(data))
    centre = torch.from_numpy(start[0])
    matrix = None if start[1] is None else torch.from_numpy(start[1])

    def unwhiten(z: torch.Tensor) -> torch.Tensor:
        return centre + (z if matrix is None else z @ matrix.T)

    kernel = NUTS(
        potential_fn=lambda params: density.potential(unwhiten(params["z"])),
        step_size=0.1 if matrix is None else 0.5,
        target_accept_prob=0.85,
        max_tree_depth=8,
    )
    jitter = torch.randn(density.size, dtype=torch.float64) * (0.1 if matrix is None else 1.0)
    mcmc = _mcmc(kernel, settings, lambda: None, initial_params={"z": jitter})
    vectors = unwhiten(mcmc.get_samples()["z"]).numpy()
    diverging = np.zeros(len(vectors), dtype=bool)
    diverging[mcmc.diagnostics()["divergences"]["chain 0"]] = True
    rows = (_kept(settings, data, density.values(vector)) for vector in vectors)
    return Draws(_stack(rows), {"diverging": diverging})


def _svi_run(settings: Settings, data: Observations, start: Any) -> Draws:
    _, draws, steps = settings.lengths
    if steps < 10:
        raise ModelError("svi needs at least 10 optimisation steps, which warmup sets")
    rows, losses = svi_draws(Density(settings.bound_model(data)), start[0], steps, draws)
    return Draws(_stack(_kept(settings, data, row) for row in rows), losses=losses)


def svi_draws(
    density: Density, start: Floats, steps: int, draws: int
) -> tuple[Iterator[Sites], Floats]:
    """Draws from a normal approximation fitted from `start`, and the loss at each step."""
    model = sum_out(density.model)
    initial = {name: torch.from_numpy(value) for name, value in density.values(start).items()}
    family = autoguide.AutoMultivariateNormal if density.shared.all() else autoguide.AutoNormal
    losses = []
    with pyro.get_param_store().scope(), pyro.validation_enabled(False):
        guide = family(model, init_loc_fn=autoguide.init_to_value(values=initial))
        optimiser = ClippedAdam({"lr": 0.05, "lrd": 0.04 ** (1 / steps), "clip_norm": 1e6})
        svi = SVI(model, guide, optimiser, Trace_ELBO())
        for _ in range(steps):
            losses.append(svi.step())
            step()
        with torch.no_grad():
            latents = [guide() for _ in range(draws)]
    return (site_values(poutine.condition(model, drawn)) for drawn in latents), np.array(losses)


def site_values(model: Callable[[], Any]) -> Sites:
    """Run a model once and return what its sample and deterministic sites hold."""
    with pyro.validation_enabled(False):
        nodes = prune_subsample_sites(poutine.trace(model).get_trace()).nodes
    samples = {name: site["value"] for name, site in nodes.items() if site["type"] == "sample"}
    return {name: to_numpy(value) for name, value in samples.items() if value.numel()}


def _keeps_log_likelihood(settings: Settings, data: Observations) -> bool:
    chains, draws, _ = settings.lengths
    return data.normalised and chains * draws * len(data) <= _MOST_LOG_LIKELIHOODS


def _kept(settings: Settings, data: Observations, sites: Sites) -> Sites:
    """What a fit stores of a draw. Sites named with an underscore are internal."""
    unwanted = () if _keeps_log_likelihood(settings, data) else ("log_likelihood",)
    kept = {n: v for n, v in sites.items() if not n.startswith("_") and n not in unwanted}
    return kept | ({LAPSE: sites["_lapse"]} if data.has_lapse else {})
