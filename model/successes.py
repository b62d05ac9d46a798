"""The condition that each trial's derivation did not fail, under a grammar with bound variables."""

from __future__ import annotations

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from mentalese.grammar.arrays import Floats, Ints
from mentalese.grammar.cfg.failures import Failures


class Successes:
    """Row i of the data has `counts[i]` trials, under the θ of `individual[i]`.

    Methods take log θ with a row for each individual, or those rows end to end.
    """

    def __init__(self, failures: Failures, individual: Ints, counts: Ints) -> None:
        self._failures, self._individual = failures, individual
        self._trials = np.bincount(individual, counts).astype(int)

    def log_prob(self, log_theta: Tensor) -> Tensor:
        """For each row, the log probability that a derivation does not fail."""
        logs = _LogSuccess.apply(log_theta.reshape(len(self._trials), -1), self)  # type: ignore[no-untyped-call]
        return logs[self._individual]

    def by_individual(self, log_theta: Floats) -> tuple[Floats, Floats]:
        """The same for each individual, with its gradient."""
        rows = log_theta.reshape(len(self._trials), -1)
        logs, gradients = zip(*map(self._failures.log_success, rows), strict=True)
        return np.array(logs), np.array(gradients)

    def log_total(self, log_theta: Floats) -> tuple[float, Floats]:
        """The sum over all trials, with its gradient."""
        logs, gradients = self.by_individual(log_theta)
        return float(self._trials @ logs), (self._trials[:, None] * gradients).ravel()

    def failed_counts(self, log_theta: Floats, rng: np.random.Generator) -> Floats | None:
        """A draw of the productions used by the failures that came before the trials' successes.

        With these added to the data, a Dirichlet prior is conjugate again.
        """
        counts = []
        for row, trials in zip(log_theta.reshape(len(self._trials), -1), self._trials, strict=True):
            if (drawn := self._failures.sample_counts(row, trials, rng)) is None:
                return None
            counts.append(drawn)
        return np.concatenate(counts)


class _LogSuccess(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, log_theta: Tensor, successes: Successes) -> Tensor:
        logs, ctx.gradients = successes.by_individual(log_theta.detach().double().numpy())
        return torch.from_numpy(logs)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, coefficients: Tensor) -> tuple[Tensor, None]:
        return coefficients[:, None] * torch.from_numpy(ctx.gradients), None
