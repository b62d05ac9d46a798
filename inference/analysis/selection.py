"""Which productions belong in the language."""

from __future__ import annotations

import html
import math
from dataclasses import dataclass

import numpy as np
import pandas as pd

from mentalese.grammar.errors import DataError, warn
from mentalese.grammar.sequences.language import Language
from mentalese.inference.analysis.held_out import default_unit, drop_costs, make_folds
from mentalese.inference.controls import random_control
from mentalese.inference.fit import Fit
from mentalese.inference.run import announce, run_fit
from mentalese.model.likelihoods.registry import AnyLanguage
from mentalese.model.priors.scalars import number

_DROP, _KEEP = 0.9, 0.1


@dataclass(frozen=True, eq=False, repr=False)
class Selection:
    """The evidence on each production in `table`, and `language` without the dropped ones.

    `p_below` is the posterior probability of a weight below `threshold`: the verdict is `drop`
    from 0.9, `keep` up to 0.1, and `undecided` between. `control_mean` is the weight that random
    data gets, and `drop_cost` the held-out bits an observation that dropping it would cost.
    """

    table: pd.DataFrame
    language: AnyLanguage
    fit: Fit
    control: Fit | None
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
    fit: Fit,
    threshold: float | None,
    control: bool,
    costs: bool,
    by: str | None,
    jobs: int | None,
    progress: bool,
) -> Selection:
    language, observed = fit.language, fit.observations
    productions = language.productions
    judged = [name for name in productions.names if name in _judged(fit)]
    table = _verdicts(fit, judged, check_threshold(threshold))
    ties = [tuple(members) for members in fit.prior.restrict(observed.space).classes]
    groups = [group for group in ties if all(productions.names[at] in judged for at in group)]
    _heed_the_prior(fit, table)
    notes = _keep_the_needed(fit, table, groups)
    if len(judged) < len(language.removable):
        notes.append(
            "The joint likelihood does not recover how people repeat, so only atoms are judged."
        )

    control_fit = None
    if control:
        try:
            noise = random_control(fit.data, language, fit.settings.start, fit.settings.seed)
            control_fit = run_fit(noise, fit.settings, jobs=jobs, progress=progress)
        except DataError as error:
            notes.append(f"There is no random control: {error}.")
            warn(notes[-1])
        else:
            table["control_mean"] = announce(control_fit, "Random control: ").theta
    if costs and observed.normalised:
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
    dropped = list(table.index[table["verdict"] == "drop"])
    return Selection(table, language.without(dropped), fit, control_fit, tuple(notes))


def _judged(fit: Fit) -> tuple[str, ...]:
    language = fit.language
    if fit.observations.normalised or not isinstance(language, Language):
        return language.removable
    return tuple(language.atoms)


def _verdicts(fit: Fit, judged: list[str], threshold: float | None) -> pd.DataFrame:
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


def _heed_the_prior(fit: Fit, table: pd.DataFrame) -> None:
    """A light shared weight is no reason to drop what is fixed, or what some people use."""
    if (column := fit.prior.owner_column) is not None:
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


def _keep_the_needed(fit: Fit, table: pd.DataFrame, groups: list[tuple[int, ...]]) -> list[str]:
    """Drop from the lightest up, and change the verdict on any that the data cannot do without."""
    observed, names = fit.observations, np.array(fit.language.productions.names)
    doomed = [list(g) for g in groups if (table.loc[names[list(g)], "verdict"] == "drop").all()]
    # Not the language's own weights, which a fit ignores and which may hold zeros.
    log_theta = np.full((max(1, len(observed.space.owners)), len(names)), -1.0)
    notes = []
    for group in sorted(doomed, key=lambda group: table.loc[names[group[0]], "mean"]):
        without = log_theta.copy()
        without[:, group] = -math.inf
        lost = observed.impossible(without)
        if len(lost):
            reason = f"had to stay: nothing else describes {observed.describe(lost[0])}"
            table.loc[names[group], ["verdict", "note"]] = "keep", reason
            notes.append(f"{' and '.join(names[group])} fell below the threshold but {reason}.")
            warn(notes[-1])
        else:
            log_theta = without
    return notes
