"""A fit, and the ways to use it."""

from __future__ import annotations

import html
import itertools
import math
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from mentalese.grammar.arrays import Floats
from mentalese.grammar.errors import ModelError, unknown, whole_number
from mentalese.grammar.forest import Ranking, Weights
from mentalese.grammar.productions import LAPSE
from mentalese.grammar.sequences.alphabet import Alphabet
from mentalese.grammar.sequences.language_file import language as sequence_language
from mentalese.grammar.sequences.points import PointsLike, Start
from mentalese.inference import diagnostics
from mentalese.inference.forecasts import Forecaster
from mentalese.inference.responses import response_grid
from mentalese.inference.settings import Settings
from mentalese.inference.traces import Trace
from mentalese.model.data.base import Data
from mentalese.model.likelihoods.registry import AnyLanguage
from mentalese.model.observations import Observations
from mentalese.model.priors.weights import Prior

if TYPE_CHECKING:
    from mentalese.inference.analysis.checks import PredictiveCheck
    from mentalese.inference.analysis.selection import Selection

_PREDICTION_DRAWS = 400


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Fit:
    """The posterior over θ, with all that made it. `mentalese.fit` and `load` return one.

        fit = mt.fit("amalric2017:adults", language="geo+adhoc")
        fit.summary()            # a row for each production
        az.plot_rank(fit.trace)  # any of ArviZ's diagnostics
        fit.programs(k=3)        # what each trial most probably was
        fit.select().language    # without the productions that people do not use

    `modes` lists the modes found before NUTS or SVI, `warnings` what is wrong with the
    sampling, and `notes` what a reader must know about the data.
    """

    trace: Trace
    data: Data
    settings: Settings
    modes: pd.DataFrame
    versions: Mapping[str, str]
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()

    @property
    def language(self) -> AnyLanguage:
        return self.settings.language

    @property
    def prior(self) -> Prior:
        return self.settings.prior

    @property
    def theta(self) -> pd.Series:
        """The posterior mean of each production's weight."""
        means = self.trace.posterior["theta"].mean(("chain", "draw")).values
        return pd.Series(means, self._index, name="mean")

    @cached_property
    def observations(self) -> Observations:
        """The data as the model took it. Its `table` has the rows of the trace's `observation`."""
        return self.settings.observe(self.data)

    def summary(self) -> pd.DataFrame:
        """A row for each production and the lapse; `low` and `high` bound the central 95%."""
        return self._summary.copy()

    def families(self) -> pd.DataFrame:
        """A row for each family of productions, with their summed weight."""
        theta, families = self.trace.posterior["theta"].values, self.language.productions.families
        sums = np.column_stack([theta[..., at].sum(axis=-1).ravel() for at in families.values()])
        table = diagnostics.interval_table(sums, pd.Index(families, name="family"))
        return table.assign(productions=[len(members) for members in families.values()])

    def individuals(self) -> pd.DataFrame:
        """Under a hierarchical prior, a row for each person or group and each production."""
        values = self._individual_theta()
        labels = [values["individual"].values, self._index]
        index = pd.MultiIndex.from_product(labels, names=[self.prior.owner_column, "production"])
        return diagnostics.interval_table(values.values.reshape(-1, len(index)), index)

    def programs(self, k: int = 1, *, most: int | None = None) -> pd.DataFrame:
        """The k most probable programs of each distinct observation, at the posterior mean of θ.

        `most` keeps to that many of the most frequent observations.
        """
        observed, k = self.observations, whole_number("k", k, 1)
        if not observed.has_programs:
            raise ModelError(f"under {observed.likelihood}, no one program explains an observation")
        theta = self._individual_theta() if observed.space.owners else self.trace.posterior["theta"]
        with np.errstate(divide="ignore"):
            log_theta = np.log(theta.mean(("chain", "draw")).values).ravel()
        forest = observed.forest
        ranking, totals = (
            Ranking.by_weight(forest, log_theta),
            Weights(forest, log_theta).log_totals,
        )
        chosen = observed.table["count"].sort_values(ascending=False, kind="stable").index[:most]
        found = []
        for row, root in zip(chosen, observed.explains[chosen, 0], strict=True):
            for rank, (cost, edges) in enumerate(itertools.islice(ranking.ranked(root), k), 1):
                program = forest.program(edges)
                share = math.exp(-cost - totals[root])
                start = getattr(program, "start", None)
                found.append((row, rank, str(program), program.size, share, start))
        columns = ["row", "rank", "program", "size", "probability", "start"]
        best = pd.DataFrame(found, columns=columns).set_index("row").dropna(axis=1, how="all")
        return observed.in_symbols(observed.table.join(best, how="right").reset_index(drop=True))

    def predict(
        self,
        prefix: PointsLike,
        length: int,
        *,
        start: Start | None = None,
        individual: str | None = None,
    ) -> pd.DataFrame:
        """The posterior probability of each next point, lapse included, at the horizon `length`."""
        return self._forecaster(start, individual).next_point(prefix, length)

    def surprise(
        self,
        sequence: PointsLike,
        *,
        length: int | None = None,
        start: Start | None = None,
        individual: str | None = None,
    ) -> pd.DataFrame:
        """Bits of surprise at each position after the first. `length` is the horizon."""
        return self._forecaster(start, individual).surprise(sequence, length)

    def responses(self, data: Data | None = None) -> pd.DataFrame:
        """For clicks or judgements, each possible response's `observed` and `predicted` share.

        `data` is the fit's own unless other is given, such as some that was held out.
        """
        own = self.data if data is None else data
        grid, observed, probabilities = response_grid(own, self.settings)
        draws = self.parameter_draws(_PREDICTION_DRAWS, observed.space.owners or None)
        predicted = sum(probabilities(*draw) for draw in zip(*draws, strict=True)) / len(draws[1])
        counts = grid["count"].to_numpy().reshape(np.shape(predicted))
        shares = counts / np.where(counts.any(axis=1), counts.sum(axis=1), np.nan)[:, None]
        return grid.assign(observed=shares.ravel(), predicted=np.ravel(predicted))

    def check(
        self,
        *,
        statistics: Mapping[str, Callable[[Any], float]] | None = None,
        draws: int = 200,
        seed: int = 0,
    ) -> PredictiveCheck:
        """A posterior predictive check: statistics of the data beside those of replicates."""
        from mentalese.inference.analysis.checks import posterior_check

        return posterior_check(self, statistics, draws, seed)

    def select(
        self,
        threshold: float | None = None,
        *,
        control: bool = True,
        costs: bool = True,
        by: str | None = None,
        jobs: int | None = None,
        progress: bool = False,
    ) -> Selection:
        """Judge each production, and prune those below `threshold` (half an equal share).

        `control` adds the weights that random data gets. `costs` adds, under a normalised
        likelihood, what dropping each production costs when each label of `by` is held out.
        """
        from mentalese.inference.analysis.selection import select

        return select(self, threshold, control, costs, by, jobs, progress)

    def loo(self) -> pd.DataFrame:
        """ArviZ's leave-one-out estimate for one trial of each distinct observation.

        The total is `elpd` weighted by `count`. `az.loo(fit.trace)` alone ignores the counts.
        """
        from mentalese.inference.analysis.comparison import pointwise_loo

        return pointwise_loo(self)

    def save(self, folder: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Write the fit to a folder, all of it or none. Other results there need `overwrite`."""
        from mentalese.inference.io.storage import save

        save(self, folder, overwrite)

    def parameter_draws(
        self, most: int, individual: str | tuple[str, ...] | None = None
    ) -> tuple[Floats, Floats]:
        """Up to `most` evenly spaced draws of log θ and the lapse: shared, or of individuals."""
        if individual is None:
            log_theta = self.trace["unconstrained_posterior"]["log_theta"].values
        else:
            theta = self._individual_theta()
            labels = theta["individual"].values.tolist()
            wanted = list(individual) if isinstance(individual, tuple) else individual
            for stranger in set(np.atleast_1d(wanted).tolist()) - set(labels):
                raise ModelError(unknown(str(self.prior.owner_column), stranger, labels))
            with np.errstate(divide="ignore"):
                log_theta = np.log(theta.sel(individual=wanted).values)
        log_theta = log_theta.reshape(-1, *log_theta.shape[2:])
        lapse = np.zeros(len(log_theta))
        if LAPSE in self.trace.posterior:
            lapse = self.trace.posterior[LAPSE].values.ravel()
        kept = np.linspace(0, len(lapse) - 1, min(most, len(lapse))).astype(int)
        return log_theta[kept], lapse[kept]

    @property
    def _index(self) -> pd.Index:
        return pd.Index(self.language.productions.names, name="production")

    @cached_property
    def _summary(self) -> pd.DataFrame:
        posterior, mcmc = self.trace.posterior, self.settings.method != "svi"
        log_theta = self.trace["unconstrained_posterior"]["log_theta"].values
        table = diagnostics.summarise(
            posterior["theta"].values, self._index, ranked=log_theta, mcmc=mcmc
        )
        table["nonterminal"] = [item.nonterminal for item in self.language.productions]
        table["family"] = [item.family for item in self.language.productions]
        if LAPSE not in posterior:
            return table
        values, index = posterior[LAPSE].values[..., None], pd.Index([LAPSE], name="production")
        return pd.concat([table, diagnostics.summarise(values, index, ranked=None, mcmc=mcmc)])

    def _individual_theta(self) -> Any:
        if "individual_theta" not in self.trace.posterior:
            raise ModelError("this fit has one theta for everybody; use a Hierarchical prior")
        return self.trace.posterior["individual_theta"]

    def _forecaster(self, start: Start | None, individual: str | None) -> Forecaster:
        language = sequence_language(self.language)
        if start is None and "start" in self.data.table:
            raise ModelError("each trial of this fit had its own start point; give one as start")
        return Forecaster(
            language,
            Alphabet(getattr(self.data, "alphabet", None), language.points),
            self.settings.start if start is None else start,
            *self.parameter_draws(_PREDICTION_DRAWS, individual),
            pooled=getattr(self.data, "pooled", False),
        )

    def __repr__(self) -> str:
        settings = self.settings
        own = "" if settings.model is None else "a model of your own given "
        return (
            f"<Fit of {self.language.name} to {self.data.name} ({len(self.data):,} observations): "
            f"{settings.likelihood} likelihood, {own}{self.prior!r}, {settings.method}, "
            f"{settings.chains} × {settings.draws} draws, seed {settings.seed}>"
        )

    def _repr_html_(self) -> str:
        lines = [f"<p><b>{html.escape(repr(self)[1:-1])}</b></p>"]
        lines += [f"<p><b>Warning.</b> {html.escape(text)}</p>" for text in self.warnings]
        lines += [f"<p><small>{html.escape(text)}</small></p>" for text in self.notes]
        return "".join(lines) + self._summary.to_html(float_format="{:.4g}".format, na_rep="")
