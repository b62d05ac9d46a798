"""Data made ready for the model: its distinct observations, their forest and their likelihood."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
import pyro
import torch
from torch import Tensor

from mentalese.grammar.arrays import Floats, Ints
from mentalese.grammar.errors import ModelError
from mentalese.grammar.forest import Forest, Weights, separate
from mentalese.grammar.sequences.alphabet import Alphabet
from mentalese.model.data.base import Data
from mentalese.model.priors.parameter_space import Space
from mentalese.model.programs import Programs, Trials, log_totals, to_numpy

# Stands for log 0 inside a log-sum-exp, whose gradient is NaN when every term is -inf.
_FLOOR = -torch.finfo(torch.float64).max


@dataclass(frozen=True, eq=False, kw_only=True)
class Observations:
    """A row of `table` is a distinct observation with its `count`.

    Its likelihood is W(`explains`) / W(`given`), where both are positions among the forest's
    roots, averaged over their second axis (the frames of pooled data). With a lapse, that is
    mixed with a guess of probability `guess`.
    """

    likelihood: str
    table: pd.DataFrame
    space: Space
    forest: Forest
    explains: Ints
    given: Ints | None = None
    guess: float | None = None
    normalised: bool = True
    """Whether the likelihood is a probability of the data, so that models can be compared."""
    notes: tuple[str, ...] = ()
    symbols: Alphabet | None = None
    dropped: tuple[int, ...] = ()
    """Productions whose weight goes to the others of their nonterminal."""

    def __len__(self) -> int:
        return len(self.table)

    @cached_property
    def counts(self) -> Tensor:
        return torch.tensor(self.table["count"].to_numpy(), dtype=torch.float64)

    @cached_property
    def trials(self) -> Trials:
        return Trials(self.forest, np.repeat(self.explains[:, 0], self.table["count"]))

    @cached_property
    def _positions(self) -> tuple[Tensor, Tensor | None]:
        given = None if self.given is None else torch.tensor(self.given.ravel())
        return torch.tensor(self.explains.ravel()), given

    @property
    def has_lapse(self) -> bool:
        return self.guess is not None

    @property
    def has_programs(self) -> bool:
        """Whether the roots in `explains` hold the programs behind each observation."""
        return True

    def observe(self, log_theta: Tensor, lapse: Tensor | float = 0.0) -> None:
        """The Pyro statements that condition on the data, with every program summed out."""
        log_prob = self.log_prob(log_theta, lapse)
        self._check_sums(to_numpy(log_theta))
        if self.has_lapse:
            pyro.deterministic("_lapse", torch.as_tensor(lapse, dtype=torch.float64))
        pyro.deterministic("log_theta", log_theta)
        pyro.deterministic("log_likelihood", log_prob)
        pyro.factor("observed", self.counts @ log_prob)

    def programs(self, log_theta: Tensor) -> Programs:
        """The distribution of each trial's program, given what the trial showed."""
        return Programs(self.trials, log_theta)

    def log_prob(self, log_theta: Tensor, lapse: Tensor | float = 0.0) -> Tensor:
        """The log likelihood of one trial of each distinct observation."""
        self._check(log_theta)
        log_prob = self._from_totals(log_totals(self.forest, self._without_dropped(log_theta)))
        if not isinstance(lapse, Tensor) and lapse == 0:
            return log_prob
        if self.guess is None:
            raise ModelError(f"the {self.likelihood} likelihood has no lapse")
        rate = torch.as_tensor(lapse, dtype=torch.float64)
        if rate.dim() or rate < 0 or rate > 1:
            raise ModelError(f"the lapse must be one probability, not {rate.tolist()!r:.60}")
        return torch.logaddexp(log_prob + torch.log1p(-rate), (rate * self.guess).log())

    def _from_totals(self, totals: Tensor) -> Tensor:
        """The log likelihood before any lapse, from log W of the roots."""
        explains, given = self._positions
        log_prob = totals.index_select(0, explains)
        if given is not None:
            log_prob = log_prob - totals.index_select(0, given)
        frames = self.explains.shape[1]
        if frames == 1:
            return log_prob
        log_prob = log_prob.view(-1, frames)
        mean = log_prob.clamp(min=_FLOOR).logsumexp(1) - math.log(frames)
        return mean.masked_fill(mean == _FLOOR, -torch.inf)

    def impossible(self, log_theta: Floats) -> Ints:
        """The rows that have no likelihood under these weights, even with a lapse."""
        needed = self.explains if self.given is None or not self.has_lapse else self.given
        totals = Weights(self.forest, log_theta.reshape(-1)).log_totals
        return np.flatnonzero(np.isneginf(totals[needed]).any(axis=1))

    def describe(self, row: int) -> str:
        """An observation, for a message."""
        values = self.in_symbols(self.table.iloc[[row]]).iloc[0].drop("count")
        return ", ".join(f"{name} {value}" for name, value in values.items())

    def in_symbols(self, table: pd.DataFrame) -> pd.DataFrame:
        """Rows of observations, with their points as the user wrote them."""
        if (symbols := self.symbols) is None:
            return table
        single = dict(enumerate(symbols.symbols))
        writers: dict[str, Any] = {"sequence": symbols.text, "prefix": symbols.text}
        writers |= dict.fromkeys(("response", "start"), single.__getitem__)
        return table.assign(**{n: table[n].map(f) for n, f in writers.items() if n in table})

    def by_owner(self, column: str) -> Self:
        """The same observations, with a θ for each label of `column`."""
        owner, owners = pd.factorize(self.table[column], sort=True)
        used = self.explains if self.given is None else np.hstack([self.explains, self.given])
        pairs, position = np.unique(
            owner[:, None] * len(self.forest.roots) + used, return_inverse=True
        )
        whose, roots = np.divmod(pairs, len(self.forest.roots))
        forest = separate(replace(self.forest, roots=self.forest.roots[roots]), whose, len(owners))
        explains, given = np.split(position.reshape(used.shape), [self.explains.shape[1]], axis=1)
        return replace(
            self,
            space=replace(self.space, owners=tuple(owners)),
            forest=forest,
            explains=explains,
            given=None if self.given is None else given,
        )

    def _check(self, log_theta: Tensor) -> None:
        owners = (len(self.space.owners),) if self.space.owners else ()
        expected = (*owners, len(self.space.productions))
        if log_theta.shape != expected:
            raise ModelError(f"log_theta must have shape {expected}, not {tuple(log_theta.shape)}")
        values = to_numpy(log_theta)
        if values.max() > 1e-6:
            raise ModelError("log_theta has a positive entry; pass the logs of the probabilities")
        self.space.check_ties(values)

    def _check_sums(self, log_theta: Floats) -> None:
        nonterminals = self.space.productions.nonterminals
        sums = np.add.reduceat(np.exp(log_theta), [at[0] for at in nonterminals.values()], axis=-1)
        if (np.abs(sums - 1) > 2e-3).any():
            sizes = ", ".join(f"{name} ({len(at)})" for name, at in nonterminals.items())
            raise ModelError(f"theta must be these probability vectors, end to end: {sizes}")

    def _without_dropped(self, log_theta: Tensor) -> Tensor:
        if not self.dropped:
            return log_theta
        gone = torch.zeros(len(self.space.productions), dtype=torch.bool)
        gone[list(self.dropped)] = True
        parts = []
        for members in self.space.productions.nonterminals.values():
            part = log_theta[..., members].masked_fill(gone[members], -torch.inf)
            parts.append(part if gone[members].all() else part.log_softmax(-1))
        return torch.cat(parts, -1)


def by_row(data: Data, observed: Observations, values: Floats) -> Floats:
    """Values for the distinct observations, spread over the rows of the data."""
    keys = [name for name in observed.table if name != "count"]
    table = observed.table[keys].assign(_value=values)
    return data.table[keys].merge(table, how="left")["_value"].to_numpy(dtype=float)
