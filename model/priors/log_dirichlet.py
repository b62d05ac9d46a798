"""The Dirichlet distribution on log weights, which stays right at tiny concentrations."""

from __future__ import annotations

from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import torch
from pyro.distributions import TorchDistribution
from scipy.special import expit, log_expit
from torch import Tensor
from torch.autograd.function import once_differentiable
from torch.distributions import Transform, biject_to, constraints, transform_to

from mentalese.grammar.arrays import Floats

# Beyond this many units, a step in the unconstrained space multiplies a logit rather than adds.
_STRETCH = 4.0


def numpy_generator() -> np.random.Generator:
    """A NumPy generator seeded by torch's, so that `pyro.set_rng_seed` governs both."""
    return np.random.default_rng(int(torch.randint(2**62, ())))


def draw_log_gamma(concentration: Floats, rng: np.random.Generator) -> Floats:
    """Logs of Gamma draws. The draws themselves underflow below a concentration of about 0.01."""
    boosted = rng.standard_gamma(concentration + 1)
    return np.log(boosted) - rng.standard_exponential(concentration.shape) / concentration


class _LogSimplex(constraints.Constraint):
    event_dim = 1

    def check(self, value: Tensor) -> Tensor:
        return value.logsumexp(-1).abs() < 1e-6


log_simplex = _LogSimplex()


class LogDirichlet(TorchDistribution):
    """log θ for a Dirichlet θ. Unlike torch's, it stays right at tiny concentrations.

    The density is that of the log ratios of θ.

    Parameters
    ----------
    concentration : Tensor
        One positive number for each production.
    validate_args : bool, optional
        As for any torch distribution.

    Examples
    --------
    >>> import torch
    >>> round(mt.LogDirichlet(torch.full((3,), 0.001)).sample().exp().sum().item(), 6)
    1.0
    """

    arg_constraints: ClassVar = {"concentration": constraints.independent(constraints.positive, 1)}
    support = log_simplex

    def __init__(self, concentration: Tensor, validate_args: bool | None = None) -> None:
        self.concentration = torch.as_tensor(concentration, dtype=torch.float64)
        shape = self.concentration.shape
        super().__init__(shape[:-1], shape[-1:], validate_args=validate_args)

    def expand(self, batch_shape: Any, _instance: None = None) -> LogDirichlet:
        return LogDirichlet(self.concentration.expand(*batch_shape, -1))

    def sample(self, sample_shape: Any = ()) -> Tensor:
        concentration = self.concentration.detach().expand(self.shape(torch.Size(sample_shape)))
        log_gamma = draw_log_gamma(concentration.numpy(), numpy_generator())
        return torch.from_numpy(log_gamma).log_softmax(-1)

    def log_prob(self, value: Tensor) -> Tensor:
        return (self.concentration * value).sum(-1) + self._log_normaliser

    @cached_property
    def _log_normaliser(self) -> Tensor:
        return self.concentration.sum(-1).lgamma() - self.concentration.lgamma().sum(-1)


class _LogStickBreaking(Transform):
    """Stick-breaking on logs, with stretched logits.

    At concentration 0.001 a logit ranges over thousands of units and then meets a wall, and
    NUTS diverges. The stretch brings the range and the wall to a like scale.
    """

    domain = constraints.real_vector
    codomain = log_simplex
    bijective = True

    def _call(self, x: Tensor) -> Tensor:
        return _BreakSticks.apply(x)  # type: ignore[no-untyped-call]

    def _inverse(self, y: Tensor) -> Tensor:
        logits = y[..., :-1] - y.flip(-1).logcumsumexp(-1).flip(-1)[..., 1:]
        return _STRETCH * torch.asinh((logits + _even_shares(logits)) / _STRETCH)

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        # From stick logits to log ratios the determinant is 1, so only the stretch counts.
        return torch.cosh(x / _STRETCH).log().sum(-1)

    def forward_shape(self, shape: Any) -> Any:
        return (*shape[:-1], shape[-1] + 1)

    def inverse_shape(self, shape: Any) -> Any:
        return (*shape[:-1], shape[-1] - 1)


class _BreakSticks(torch.autograd.Function):
    """In NumPy, with its gradient: as torch's small operations it took a third of a NUTS step."""

    @staticmethod
    def forward(ctx: Any, x: Tensor) -> Tensor:
        ctx.scaled = x.detach().numpy() / _STRETCH
        with np.errstate(over="ignore"):
            ctx.logits = _STRETCH * np.sinh(ctx.scaled) - np.log(np.arange(x.shape[-1], 0, -1))
        log_weights = np.zeros((*x.shape[:-1], x.shape[-1] + 1))
        log_weights[..., :-1] = log_expit(ctx.logits)  # each stick's share of what is left
        log_weights[..., 1:] += log_expit(-ctx.logits).cumsum(-1)  # what is left
        return torch.from_numpy(log_weights)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, coefficients: Tensor) -> Tensor:
        own = coefficients.numpy()
        later = own[..., :0:-1].cumsum(-1)[..., ::-1]
        by_logit = own[..., :-1] * expit(-ctx.logits) - later * expit(ctx.logits)
        with np.errstate(over="ignore", invalid="ignore"):
            return torch.from_numpy(by_logit * np.cosh(ctx.scaled))


def _even_shares(x: Tensor) -> Tensor:
    """The offsets that send zero to equal weights."""
    return torch.arange(x.shape[-1], 0, -1, dtype=x.dtype).log()


for _registry in (biject_to, transform_to):
    _registry.register(_LogSimplex, lambda _: _LogStickBreaking())
