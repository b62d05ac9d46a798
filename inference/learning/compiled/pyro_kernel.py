"""The compiled chain as a Pyro kernel."""

from __future__ import annotations

from collections.abc import Sequence

import torch
from pyro.infer.mcmc.mcmc_kernel import MCMCKernel

from mentalese.grammar.cfg.purity import no_random_choices
from mentalese.inference.learning.compiled.chain import CompiledChain
from mentalese.inference.learning.subtree_kernel import Params
from mentalese.inference.parallel import step


class CompiledKernel(MCMCKernel):
    """Metropolis-Hastings over programs, in compiled code.

    A turn of Pyro's driver costs as much as hundreds of steps. So the n-th call of `sample` takes
    every batch of steps in `blocks[n]`, and reports a vector with the state after each.
    """

    def __init__(self, chain: CompiledChain, blocks: Sequence[Sequence[int]]) -> None:
        self.transforms: dict[str, object] = {}  # the driver reads this when sampling has ended
        self._chain, self._blocks, self._guard = chain, blocks, no_random_choices()

    def setup(self, warmup_steps: int, *args: object, **kwargs: object) -> None:
        self._warmup_calls, self._calls = warmup_steps, 0
        with self._guard:
            self._chain.start()
        self._advance([])

    @property
    def initial_params(self) -> Params:
        scores, sizes = torch.from_numpy(self._draws.T)
        return {"log_posterior": scores, "size": sizes}

    def sample(self, params: Params) -> Params:
        if self._calls == self._warmup_calls:
            self._chain.forget_visits()
        self._advance(self._blocks[self._calls])
        self._calls += 1
        return self.initial_params

    def _advance(self, block: Sequence[int]) -> None:
        # Pyro wants vectors of one length, so a short block is filled with batches of no steps.
        padding = [0] * (len(self._blocks[0]) - len(block))
        with self._guard:
            self._draws = self._chain.advance([*block, *padding])
        for _ in block:
            step()
