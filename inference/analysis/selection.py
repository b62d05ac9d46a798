"""Which productions belong in the language."""

from __future__ import annotations

import html
import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Generic

import numpy as np
import pandas as pd
import torch

from mentalese.grammar.errors import DataError, ModelError, warn
from mentalese.inference.analysis.held_out import default_unit, drop_costs, make_folds
from mentalese.inference.result import Result, ResultT, announce
from mentalese.model.data.observed_table import AnyLanguage, Data, UnlistableError
from mentalese.model.priors.scalars import number

_DROP, _KEEP = 0.9, 0.1


@dataclass(frozen=True, eq=False, repr=False)
class Selection(Generic[ResultT]):
    """The evidence on each production in `table`, and `language` without the dropped ones.

    Parameters
    ----------
    table : DataFrame
        `p_below` is the posterior probability of a weight below `threshold`: the verdict is `drop`
        from 0.9, `keep` up to 0.1, and `undecided` between. `control_mean` is the weight that
        random data gets, and `drop_cost` the held-out bits an observation that dropping would cost.
    language : Language or Grammar
        The pruned language.
    fit, control : Fit
        The fit that was judged, and that to random data, if any.
    notes : tuple of str
        What a reader must know about the verdicts.

    Examples
    --------
    >>> words = mt.Grammar('s: "a" -> a | "b" -> b')
    >>> fit = mt.fit(mt.Strings.of(["a"], count=[50]), words, draws=50, progress=False)
    >>> fit.select(control=False, costs=False).dropped
    ['b']
    """

    table: pd.DataFrame
    language: AnyLanguage
    fit: ResultT
    control: ResultT | None
    notes: tuple[str, ...]

    @property
    def dropped(self) -> list[str]:
        return list(self.table.index[self.table["verdict"] == "drop"])

    def __repr__(self) -> str:
        return f"<Selection from {self.fit.language.name}: drop {' '.join(self.dropped) or 'none'}>"

    def _repr_html_(self) -> str:
        notes = "".join(f"<p><small>{html.escape(note)}</small></p>" for note in self.notes)
        table = self.table.to_html(float_format="{:.3g}".format, na_rep="")
        return f"<p><b>{html.escape(repr(self)[1:-1])}</b></p>{notes}{table}"


def check_threshold(threshold: float | None) -> float | None:
    return None if threshold is None else number("threshold", threshold, 0, 1)


def select(
    fit: ResultT,
    threshold: float | None,
    refit: Callable[[Data], ResultT] | None,
    costs: bool,
    by: str | None,
    jobs: int | None,
    progress: bool,
) -> Selection[ResultT]:
    """`refit` fits the same model to the random control, if one is wanted."""
    language, observed = fit.language, fit.observations
    productions = language.productions
    removable, scope = fit.likelihood.judged(language)
    judged = [name for name in productions.names if name in removable]
    table = _verdicts(fit, judged, check_threshold(threshold))
    ties = [tuple(members) for members in fit.prior.restrict(observed.space).classes]
    groups = [group for group in ties if all(productions.names[at] in judged for at in group)]
    _heed_the_prior(fit, table)
    notes = [*_keep_the_needed(fit, table, groups), *scope]

    control_fit = None
    if refit is not None:
        try:
            control_fit = refit(observed.random_control(fit.settings.seed))
        except (DataError, UnlistableError) as error:
            notes.append(f"There is no random control: {error}.")
            warn(notes[-1])
        else:
            table["control_mean"] = announce(control_fit, "Random control: ").theta
    if costs and observed.normalised:
        if fit.unscorable or fit.learns_params:
            reason = fit.unscorable or "costs come from modes, at which no pyro.param is learnt"
            raise ModelError(f"{reason}. To select by the weights alone, pass costs=False")
        by = by or default_unit(fit.data)
        folds = make_folds(fit.data, by, None, fit.settings.seed)
        lost = drop_costs(fit.settings, folds, groups, jobs, progress)
        by_name = {
            productions.names[at]: bits
            for group, bits in zip(groups, lost, strict=True)
            for at in group
        }
        table["drop_cost"] = pd.Series(by_name, dtype=float)
        notes.append(
            f"Costs come from {len(folds)} folds by {by or 'trial'}, each at its posterior mode "
            "with one θ for everybody. Tied productions are dropped together."
        )
    table["note"] = table.pop("note")
    notes += fit.likelihood.advice(table)
    dropped = list(table.index[table["verdict"] == "drop"])
    return Selection(table, language.without(dropped), fit, control_fit, tuple(notes))


def _verdicts(fit: Result, judged: list[str], threshold: float | None) -> pd.DataFrame:
    productions = fit.language.productions
    sizes = [len(productions.nonterminals[productions[name].nonterminal]) for name in judged]
    thresholds = np.array([threshold or 0.5 / size for size in sizes])
    theta = fit.trace.posterior["theta"].sel(production=judged).values
    below = (theta < thresholds).mean(axis=(0, 1))
    summary = fit.summary().loc[judged]
    table = summary[["mean"]].assign(
        verdict=np.select([below >= _DROP, below <= _KEEP], ["drop", "keep"], "undecided"),
        p_below=below,
        threshold=thresholds,
    )
    return table.join(summary[["sd", "low", "high", "family"]]).assign(note="")


def _heed_the_prior(fit: Result, table: pd.DataFrame) -> None:
    """A light shared weight is no reason to drop what is fixed, or what some people use."""
    if (column := fit.prior.individual_column) is not None:
        own = fit.trace.posterior["individual_theta"].sel(production=list(table.index)).values
        users = ((own < table["threshold"].to_numpy()).mean(axis=(0, 1)) <= _KEEP).sum(axis=0)
        spared = (table["verdict"] == "drop") & (users > 0)
        table.loc[spared, "verdict"] = "undecided"
        table.loc[spared, "note"] = [
            f"above the threshold for {n} by {column}" for n in users[spared]
        ]
    weights = fit.prior.restrict(fit.observations.space).fixed_weights
    fixed = pd.Series(weights, fit.language.productions.names).reindex(table.index).dropna()
    table.loc[fixed.index, "verdict"] = np.where(fixed > 0, "keep", "drop")
    table.loc[fixed.index, "note"] = "fixed by the prior"


def _keep_the_needed(fit: Result, table: pd.DataFrame, groups: list[tuple[int, ...]]) -> list[str]:
    """Drop from the lightest up, and change the verdict on any that the data cannot do without."""
    observed, names = fit.observations, np.array(fit.language.productions.names)
    candidates = [list(g) for g in groups if (table.loc[names[list(g)], "verdict"] == "drop").all()]
    # Not the language's own weights, which a fit ignores and which may hold zeros.
    even = [
        np.full(len(at), -math.log(len(at)))
        for at in fit.language.productions.nonterminals.values()
    ]
    log_theta = torch.from_numpy(np.concatenate(even))
    everything = tuple(at for group in candidates for at in group)
    if not replace(observed, dropped=everything).impossible(log_theta):
        return []
    dropped: list[int] = []
    notes = []
    for group in sorted(candidates, key=lambda group: table.loc[names[group[0]], "mean"]):
        lost = replace(observed, dropped=(*dropped, *group)).impossible(log_theta)
        if lost:
            reason = f"had to stay: nothing else describes {lost[0]}"
            table.loc[names[group], ["verdict", "note"]] = "keep", reason
            notes.append(f"{' and '.join(names[group])} fell below the threshold but {reason}.")
            warn(notes[-1])
        else:
            dropped += group
    return notes
