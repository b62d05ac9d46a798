"""The forest as Pyro sees it: differentiable totals, and a distribution over programs."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import torch
from pyro.distributions import TorchDistribution
from pyro.poutine.messenger import Messenger
from torch import Tensor
from torch.autograd.function import once_differentiable
from torch.distributions import constraints

from mentalese.grammar.arrays import Floats, Ints
from mentalese.grammar.errors import LimitError, ModelError
from mentalese.grammar.forest import Forest, Numbering, Weights
from mentalese.grammar.limits import MAX_ENUMERATED
from mentalese.model.priors.log_dirichlet import numpy_generator
from mentalese.model.successes import Successes

_WORD = 62


def to_numpy(tensor: Tensor) -> Floats:
    return np.asarray(tensor.detach().numpy(), dtype=np.float64)


class _LogTotals(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, log_theta: Tensor, forest: Forest) -> Tensor:
        ctx.weights = Weights(forest, to_numpy(log_theta))
        return torch.from_numpy(ctx.weights.log_totals)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, coefficients: Tensor) -> tuple[Tensor, None]:
        return torch.from_numpy(ctx.weights.gradient(coefficients.numpy())), None


def log_totals(forest: Forest, log_theta: Tensor) -> Tensor:
    """log W of each root, with its exact gradient. A root of no weight has none, not NaN."""
    return _LogTotals.apply(log_theta.reshape(-1), forest)  # type: ignore[no-untyped-call]


class Trials:
    """Which root of a forest explains each trial. It keeps what does not depend on θ."""

    def __init__(self, forest: Forest, roots: Ints, successes: Successes | None = None) -> None:
        self.forest = forest
        self.roots = roots
        self.successes = successes

    def __len__(self) -> int:
        return len(self.roots)

    @cached_property
    def numbering(self) -> Numbering:
        return Numbering(self.forest)

    @cached_property
    def most_programs(self) -> int:
        return max(self.numbering.counts[root] for root in np.unique(self.roots))

    @cached_property
    def words(self) -> int:
        """How many 64-bit integers hold the number of a program."""
        return max(1, -(-(self.most_programs - 1).bit_length() // _WORD))

    @property
    def enumerable(self) -> bool:
        return self.most_programs * len(self) <= MAX_ENUMERATED

    def require_enumerable(self) -> None:
        if not self.enumerable:
            raise LimitError(
                f"enumeration would list {self.most_programs:,} programs for each of "
                f"{len(self):,} trials, past the limit of {MAX_ENUMERATED:,} in all; "
                "the gibbs method gives the same posterior without listing them"
            )

    @cached_property
    def listing(self) -> tuple[Tensor, Tensor]:
        """The distinct vectors of production counts, and which one each trial's programs have.

        A trial with fewer programs than another is padded with -1.
        """
        self.require_enumerable()
        roots, trial_rows = np.unique(self.roots, return_inverse=True)
        tables = [self.numbering.production_counts(root) for root in roots]
        counts = np.concatenate(tables)
        as_bytes = counts.view(f"V{counts.strides[0]}").ravel()
        _, first, which = np.unique(as_bytes, return_index=True, return_inverse=True)
        padded = np.full((len(roots), self.most_programs), -1)
        padded[np.arange(self.most_programs) < np.array([[len(t)] for t in tables])] = which
        return torch.from_numpy(counts[first]).double(), torch.from_numpy(padded[trial_rows])

    def production_counts(self, value: Tensor) -> Tensor:
        """Uses of each production by the numbered programs; NaN where a number is too large."""
        if self.enumerable:
            vectors, which = self._listed(value)
            return torch.where(which[..., None] < 0, torch.nan, vectors[which])
        numbers = self.numbers(value)
        counts = np.full((*numbers.shape, self.forest.labels.n_productions), np.nan)
        for at, number in np.ndenumerate(numbers):
            root = int(self.roots[at[-1]])
            if number < self.numbering.counts[root]:
                counts[at] = self.forest.production_counts(self.numbering.derivation(root, number))
        return torch.from_numpy(counts)

    def log_weights(self, value: Tensor, log_theta: Tensor) -> Tensor:
        if not self.enumerable:
            return _log_weights(self.production_counts(value), log_theta)
        vectors, which = self._listed(value)
        return torch.where(which < 0, -torch.inf, _log_weights(vectors, log_theta)[which])

    def numbers(self, value: Tensor) -> Any:
        """A value of `Programs` as Python integers, one for each trial."""
        words: Any = value.numpy().astype(object)
        if self.words > 1:
            words = sum(words[..., at] << _WORD * at for at in range(self.words))
        return np.broadcast_to(words, np.broadcast_shapes(words.shape, (len(self),)))

    def _listed(self, value: Tensor) -> tuple[Tensor, Tensor]:
        vectors, which = self.listing
        return vectors, which[torch.arange(len(self)), value]


def _log_weights(counts: Tensor, log_theta: Tensor) -> Tensor:
    # An unused production of weight 0 must add nothing, where 0 * -inf would give NaN.
    absent = log_theta.isinf()
    impossible = counts.isnan().any(-1) | (counts[..., absent] > 0).any(-1)
    weights = counts.nan_to_num() @ log_theta.masked_fill(absent, 0.0)
    return weights.masked_fill(impossible, -torch.inf)


class Programs(TorchDistribution):
    """For each trial, one of the programs that explain it, in proportion to its weight.

    A value is the program's number within its trial; `decode` gives the programs. Where the
    numbers pass 64 bits, a value has a last dimension of 62-bit words, least first.
    """

    arg_constraints: ClassVar[dict[str, Any]] = {}
    has_enumerate_support = True

    def __init__(self, trials: Trials, log_theta: Tensor) -> None:
        self.trials = trials
        self.log_theta = log_theta.reshape(-1).double()
        event_shape = torch.Size([trials.words] if trials.words > 1 else [])
        super().__init__(torch.Size([len(trials)]), event_shape, validate_args=False)

    @property
    def support(self) -> constraints.Constraint:
        return constraints.independent(constraints.nonnegative_integer, len(self.event_shape))

    @property
    def log_total(self) -> Tensor:
        """log W of each trial."""
        return log_totals(self.trials.forest, self.log_theta)[self.trials.roots]

    def expand(self, batch_shape: Any, _instance: None = None) -> Any:
        return self if tuple(batch_shape) == self.batch_shape else super().expand(batch_shape)

    def sample(self, sample_shape: Any = ()) -> Tensor:
        weights, rng = Weights(self.trials.forest, to_numpy(self.log_theta)), numpy_generator()
        roots = np.tile(self.trials.roots, torch.Size(sample_shape).numel())
        numbers = [self.trials.numbering.index(weights.sample(root, rng)) for root in roots]
        words = [
            [n >> _WORD * at & 2**_WORD - 1 for at in range(self.trials.words)] for n in numbers
        ]
        return torch.tensor(words).reshape(self.shape(torch.Size(sample_shape)))

    def log_prob(self, value: Tensor) -> Tensor:
        return self.trials.log_weights(value, self.log_theta) - self.log_total

    def enumerate_support(self, expand: bool = True) -> Tensor:
        numbers = torch.arange(self.trials.listing[1].shape[1])[:, None]
        return numbers.expand(-1, len(self.trials)) if expand else numbers

    def decode(self, value: Tensor) -> list[Any]:
        """The programs of one draw."""
        trials = self.trials
        pairs = zip(trials.roots, trials.numbers(value), strict=True)
        return [trials.forest.program(trials.numbering.derivation(*pair)) for pair in pairs]


class _SummedOut:
    """Stands in for the value of a program that was never drawn."""

    def _refuse(self, *_: Any, **__: Any) -> Any:
        raise ModelError("the model uses its programs' values, so they cannot be summed out")

    __eq__ = __ne__ = __lt__ = __gt__ = __le__ = __ge__ = __bool__ = __getitem__ = _refuse
    __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = __mod__ = __neg__ = _refuse

    @classmethod
    def __torch_function__(cls, *_: Any, **__: Any) -> Any:
        return cls()._refuse()

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return self._refuse()


class SumOut(Messenger):
    """Skips every `Programs` site, which sums it out since its probabilities add up to 1."""

    def __init__(self) -> None:
        super().__init__()
        self.skipped: list[dict[str, Any]] = []

    def __enter__(self) -> Any:
        self.skipped = []
        return super().__enter__()

    def _pyro_sample(self, site: dict[str, Any]) -> None:
        if isinstance(site["fn"], Programs) and not site["is_observed"]:
            site.update(value=_SummedOut(), done=True, stop=True)
            self.skipped.append(site)


def sum_out(model: Callable[..., object]) -> Callable[..., object]:
    """A model with its programs summed out through the forest, ready for NUTS or SVI.

    Parameters
    ----------
    model : callable
        A Pyro model such as `pcfg`.

    Returns
    -------
    callable
        The same model without its `program` site.

    Examples
    --------
    >>> from pyro import poutine
    >>> data = mt.observations(mt.Sequences.of(["0011"]), "binary")
    >>> "program" in poutine.trace(mt.sum_out(mt.pcfg)).get_trace(data, mt.Dirichlet()).nodes
    False
    """
    return SumOut()(model)
