"""The Gibbs sampler of Romano et al. 2018, as a Pyro kernel."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from pyro import poutine
from pyro.infer import config_enumerate, infer_discrete
from pyro.infer.mcmc.mcmc_kernel import MCMCKernel
from torch import Tensor

from mentalese.grammar.arrays import Floats
from mentalese.grammar.forest import Weights
from mentalese.inference.samplers.conjugacy import check_at, read_conjugate
from mentalese.inference.samplers.hamiltonian import HamiltonianMove, Position
from mentalese.model.priors.log_dirichlet import numpy_generator
from mentalese.model.programs import to_numpy

_CHECK_EVERY = 200


class Gibbs(MCMCKernel):
    """A sweep draws a program for each trial, then θ from Dirichlet(α + their counts).

    The priors and the data come from the trace of `model`, so an edit to it takes effect; one
    that breaks conjugacy is refused. Use it as any Pyro kernel.

    Parameters
    ----------
    model : callable
        A Pyro model such as `pcfg`.
    enumerate_programs : bool
        Have Pyro list every program and pick among them, as the paper did.
    glide : bool
        Add a Hamiltonian move on the summed-out posterior, which mixes faster to the same result.

    Examples
    --------
    >>> from pyro.infer import MCMC
    >>> data = mt.observations(mt.Sequences.of(["0011", "0101"]), "binary")
    >>> mcmc = MCMC(mt.Gibbs(mt.pcfg), num_samples=10, disable_progbar=True)
    >>> mcmc.run(data, mt.Dirichlet(1.0))
    >>> mcmc.get_samples()["_log_theta_ATOM"].shape
    torch.Size([10, 2])
    """

    def __init__(
        self, model: Callable[..., object], *, enumerate_programs: bool = False, glide: bool = True
    ) -> None:
        self.model = model
        # Without this attribute, Pyro fails after sampling as it looks for transforms.
        self.transforms: dict[str, Any] = {}
        self._enumerates = enumerate_programs
        self._uses_hamiltonian = glide and not enumerate_programs
        self._given_start: dict[str, Tensor] | None = None

    def setup(self, warmup_steps: int, *args: object, **kwargs: object) -> None:
        self._bound = partial(self.model, *args, **kwargs)
        self.conjugate = read_conjugate(self._bound)
        shares, trials = self.conjugate.shares, self.conjugate.trials
        self._rng = numpy_generator()
        self._sweeps = 0
        self._draws = np.bincount(trials.roots, minlength=len(trials.forest.roots))
        self._used = np.flatnonzero(self._draws)
        self._hamiltonian = HamiltonianMove(shares, self._locate, warmup_steps)
        # A draw from a sparse prior would rule productions out before the data is heard.
        self._keep(shares.draw(np.maximum(shares.concentration, 1.0), self._rng))

    @property
    def initial_params(self) -> dict[str, Tensor]:
        return self._given_start or self._sites

    @initial_params.setter
    def initial_params(self, params: dict[str, Tensor]) -> None:
        self._given_start = params

    def sample(self, params: dict[str, Tensor]) -> dict[str, Tensor]:
        shares = self.conjugate.shares
        if params is not self._sites:
            self._keep(shares.from_sites(params))
        if self._uses_hamiltonian and self._hamiltonian.adapt(self.log_shares):
            position = self._hamiltonian.move(self._locate(self.log_shares), self._rng)
            log_shares, weights = position.log_shares, position.weights
        else:
            log_shares, weights = self.log_shares, None
        counts = self._counts(log_shares, weights)
        if counts is not None:
            pseudo_counts = shares.concentration + self.conjugate.by_share(counts)
            log_shares = shares.draw(pseudo_counts, self._rng)
        self._keep(log_shares)
        self._sweeps += 1
        if self._sweeps % _CHECK_EVERY == 0:
            check_at(self.conjugate, self._bound, self.log_shares)
        return self._sites

    def cleanup(self) -> None:
        """A start belongs to one run, and the next may be of another language."""
        self._given_start = None

    def diagnostics(self) -> dict[str, list[int]]:
        """ArviZ's `from_pyro` asks for these; a Gibbs sweep has none."""
        return {"divergences": []}

    def _keep(self, log_shares: Floats) -> None:
        self.log_shares = log_shares
        self._sites = self.conjugate.shares.to_sites(log_shares)

    def _counts(self, log_shares: Floats, weights: Weights | None) -> Floats | None:
        """Uses of each production by a program for each trial, and by any failures before them.

        None means that the failures were too many to draw. To keep θ then leaves the chain valid.
        """
        if self._enumerates:
            counts = self._enumerated_counts()
        else:
            counts = (weights or self._weigh(log_shares)).sample_counts(self._draws, self._rng)
        if (successes := self.conjugate.trials.successes) is None:
            return counts
        failed = successes.failed_counts(self.conjugate.log_theta(log_shares), self._rng)
        return None if failed is None else counts + failed

    def _enumerated_counts(self) -> Floats:
        given_theta = config_enumerate(poutine.condition(self._bound, self._sites))
        trace = poutine.trace(infer_discrete(given_theta, first_available_dim=-2)).get_trace()
        programs = trace.nodes[self.conjugate.program_site]["value"]
        return to_numpy(self.conjugate.trials.production_counts(programs).sum(0))

    def _weigh(self, log_shares: Floats) -> Weights:
        return Weights(self.conjugate.trials.forest, self.conjugate.log_theta(log_shares))

    def _locate(self, log_shares: Floats) -> Position:
        shares, weights = self.conjugate.shares, self._weigh(log_shares)
        uses = weights.gradient(self._draws)
        log_likelihood = self._draws[self._used] @ weights.log_totals[self._used]
        if successes := self.conjugate.trials.successes:
            log_success, slope = successes.log_total(self.conjugate.log_theta(log_shares))
            log_likelihood, uses = log_likelihood - log_success, uses - slope
        pseudo_counts = shares.concentration + self.conjugate.by_share(uses)
        gradient = (
            pseudo_counts
            - np.exp(log_shares) * np.bincount(shares.site_of, pseudo_counts)[shares.site_of]
        )
        density = float(shares.concentration @ log_shares + log_likelihood)
        return Position(log_shares, density, gradient, weights)
