"""Data as a likelihood receives it: the distinct observations, and what was built to score them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from torch import Tensor

from mentalese.grammar.arrays import Floats, Ints
from mentalese.grammar.sequences.points import Start
from mentalese.model.data.observed_table import AnyLanguage, Data
from mentalese.model.priors.parameter_space import ParameterSpace
from mentalese.model.ratios import WeightRatios

T = TypeVar("T")


@dataclass(frozen=True, eq=False, kw_only=True)
class PreparedData:
    """A row of `table` is a distinct observation of `source`, with its `count`.

    Each label of the column `by`, if there is one, has a θ of its own. A likelihood's `prepare`
    may add `notes`, change `space`, and keep its work in `ratios` or in `precomputed`.
    """

    source: Data
    language: AnyLanguage
    start: Start
    by: str | None
    table: pd.DataFrame
    space: ParameterSpace
    notes: tuple[str, ...] = ()
    ratios: WeightRatios | None = None
    precomputed: Any = None
    _memo: dict[str, Any] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def of(
        cls,
        data: Data,
        language: AnyLanguage,
        start: Start,
        by: str | None = None,
        covariates: Sequence[str] = (),
    ) -> PreparedData:
        source, notes = data.scored_part()
        labels = [by] if by is not None and by not in covariates else []
        table = source.distinct([*labels, *covariates])
        individuals = () if by is None else tuple(sorted(set(table[by])))
        space = ParameterSpace(language.productions, individuals=individuals)
        return cls(
            source=source,
            language=language,
            start=start,
            by=by,
            table=table,
            space=space,
            notes=notes,
        )

    @cached_property
    def individual(self) -> Ints:
        """For each row, whose θ applies: its position in `space.individuals`, or 0."""
        if self.by is None:
            return np.zeros(len(self.table), dtype=int)
        return pd.Index(self.space.individuals).get_indexer(self.table[self.by])

    @cached_property
    def row_of_trial(self) -> Ints:
        """Trials are numbered row by row."""
        return np.repeat(np.arange(len(self.table)), self.table["count"])

    def distinct_of_trials(self) -> Ints:
        """The row of `table` for each trial.

        The trials are sorted by what was observed and then by their labels, so that ArviZ pairs
        the same ones in any two fits to the same data.
        """
        trials = self.source.table.sort_values(
            [*self.source.key, *sorted(self.source.labels, key=str)]
        )
        return np.repeat(self.rows_of(trials), trials["count"])

    def log_weight(self, log_theta: Tensor, production: str) -> Tensor:
        """For each row, a production's log weight under the θ that applies to it."""
        weights = log_theta[..., self.space.productions.index(production)]
        return weights.reshape(-1)[self.individual]

    def rows_of(self, table: pd.DataFrame) -> Ints:
        """Which of these observations each row of `table` is; -1 for none."""
        keys = self.table.columns.drop("count")
        known = pd.MultiIndex.from_frame(self.table[keys])
        return known.get_indexer(pd.MultiIndex.from_frame(table[keys]))

    def spread_over(self, table: pd.DataFrame, values: Floats) -> Floats:
        """A value for each observation, as one for each row of `table`; NaN for rows left out."""
        return np.append(values, np.nan)[self.rows_of(table)]

    def once(self, name: str, compute: Callable[[], T]) -> T:
        """`compute()`, kept under a name, for work that does not depend on the parameters."""
        if name not in self._memo:
            self._memo[name] = compute()
        return self._memo[name]
