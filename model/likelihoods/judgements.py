"""The likelihood of yes/no judgements, through the exact posterior of a learner."""

from __future__ import annotations

from collections.abc import Sequence, Set
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
import torch
from scipy.special import xlogy
from torch import Tensor

from mentalese.grammar.arrays import Flags, Floats, Ints
from mentalese.grammar.cfg import INPUT, UNDEFINED, Grammar
from mentalese.grammar.cfg.value_forest import value_forest
from mentalese.grammar.errors import DataError, LimitError, ModelError
from mentalese.grammar.forest import Forest, Weights, separate
from mentalese.model.data.literals import from_literal, to_literal
from mentalese.model.data.of_grammars import Judgements
from mentalese.model.likelihoods.concepts import space_of_ratios
from mentalese.model.observations import Observations

MAX_POSTERIOR_CELLS = 50_000_000
_TINY = torch.finfo(torch.float64).tiny


@dataclass(frozen=True, eq=False, kw_only=True)
class LearnerObservations(Observations):
    """Each root is a concept, and a *lesson* is the examples that somebody was shown.

    `evidence[lesson, concept]` is their log likelihood. `answers[concept, a]` is 1 if the concept
    gives answer a, which is an item and a response. `explains` holds each row's lesson and answer.
    """

    evidence: Tensor
    answers: Tensor
    owner_of_lesson: Ints

    @property
    def has_programs(self) -> bool:
        return False

    def _from_totals(self, totals: Tensor) -> Tensor:
        chances = self._chances(totals)
        return chances.clamp(min=_TINY).log().masked_fill(chances == 0, -torch.inf)

    def _chances(self, totals: Tensor) -> Tensor:
        priors = totals.reshape(-1, len(self.answers))
        scores = self.evidence + (priors[self.owner_of_lesson] if self.space.owners else priors)
        return (scores.softmax(1) @ self.answers)[self.explains[:, 0], self.explains[:, 1]]

    def impossible(self, log_theta: Floats) -> Ints:
        totals = Weights(self.forest, log_theta.reshape(-1)).log_totals
        return np.flatnonzero(self._chances(torch.from_numpy(totals)).isnan())

    def by_owner(self, column: str) -> Self:
        owner, owners = pd.factorize(self.table[column], sort=True)
        owner_of_lesson = np.empty_like(self.owner_of_lesson)
        owner_of_lesson[self.explains[:, 0]] = owner
        roots = np.tile(self.forest.roots, len(owners))
        whose = np.repeat(np.arange(len(owners)), len(self.answers))
        return replace(
            self,
            space=replace(self.space, owners=tuple(owners)),
            forest=separate(replace(self.forest, roots=roots), whose, len(owners)),
            owner_of_lesson=owner_of_lesson,
        )


def judged_items(data: Judgements, grammar: Grammar, by: str | None) -> LearnerObservations:
    """The chance of a yes is the posterior mass of the concepts that hold the item, or a guess."""
    table = data.distinct(by)
    domain = list(data.inputs or ())
    position = {to_literal(item): at for at, item in enumerate(domain)}
    if len(position) < len(domain):
        raise DataError("the domain lists an item twice")
    forest, members = _concepts(grammar, domain, data.max_size)

    context = table.drop(columns=["item", "response", "count"])
    lessons = context.drop_duplicates()
    if len(lessons) * len(members) > MAX_POSTERIOR_CELLS:
        raise LimitError(
            f"{len(members):,} concepts after each of {len(lessons):,} sets of examples is past "
            f"the limit of {MAX_POSTERIOR_CELLS:,} in all; lower max_size"
        )
    evidence = _evidence(data, lessons, members, position)
    for hopeless in np.flatnonzero(np.isneginf(evidence).all(axis=1)):
        raise DataError(
            f"no concept of {grammar.name} fits the examples {lessons['examples'].iloc[hopeless]}; "
            "allow some noise, or raise max_size"
        )
    items = table["item"].map({t: _position(t, position) for t in table["item"].unique()})
    asked, answer = np.unique(2 * items + table["response"], return_inverse=True)
    lesson = context.groupby(list(context), sort=False).ngroup()
    return LearnerObservations(
        likelihood="yes-no",
        table=table,
        space=space_of_ratios(grammar),
        forest=forest,
        explains=np.column_stack([lesson, answer]),
        guess=0.5,
        evidence=torch.from_numpy(evidence),
        answers=torch.from_numpy(members[:, asked // 2] == asked % 2).double(),
        owner_of_lesson=np.zeros(len(lessons), dtype=int),
    )


def _concepts(grammar: Grammar, domain: list[Any], max_size: int | None) -> tuple[Forest, Flags]:
    """A root for each distinct subset of the domain that a program picks out, and those subsets."""
    takes_input = any(meaning is INPUT for meaning in grammar.meanings.values())
    values = value_forest(grammar, domain if takes_input else None, max_size)
    held = np.array([_holds(value, domain) for value in values.values])
    members, which = np.unique(held, axis=0, return_inverse=True)
    order = np.argsort(which, kind="stable")
    groups = np.split(order, np.cumsum(np.bincount(which))[:-1])
    return values.grouped([group.tolist() for group in groups]), members


def _holds(concept: Any, domain: list[Any]) -> Sequence[bool]:
    if concept is UNDEFINED:
        return [False] * len(domain)
    if isinstance(concept, Set | range):
        return [item in concept for item in domain]
    truths = concept.tolist() if isinstance(concept, np.ndarray) else concept
    listed = isinstance(truths, tuple | list) and len(truths) == len(domain)
    if listed and all(t is UNDEFINED or isinstance(t, bool | np.bool_) for t in truths):
        return [truth is not UNDEFINED and truth for truth in truths]
    raise ModelError(
        f"a concept must be a set, or True or False for each item of domain, not {concept!r:.60}"
    )


def _evidence(
    data: Judgements, lessons: pd.DataFrame, members: Flags, position: dict[str, int]
) -> Floats:
    inside, outside, noise = members.T * 1.0, ~members.T * 1.0, data.noise
    shown = _tally(lessons["examples"], position)
    if data.sampling == "strong":
        stray = noise / len(position)
        chance = stray + (1 - noise) / np.maximum(members.sum(axis=1), 1)
        return xlogy(shown @ inside, chance) + xlogy(shown @ outside, stray)
    denied = _tally(lessons.get("counterexamples", ["()"] * len(lessons)), position)
    right, wrong = shown @ inside + denied @ outside, shown @ outside + denied @ inside
    return xlogy(right, 1 - noise) + xlogy(wrong, noise)


def _tally(lists: Sequence[str], position: dict[str, int]) -> Floats:
    """How often each list shows each item of the domain."""
    counts = np.zeros((len(lists), len(position)))
    for row, text in zip(counts, lists, strict=True):
        for item in from_literal(text):
            row[_position(to_literal(item), position)] += 1
    return counts


def _position(item: str, position: dict[str, int]) -> int:
    if item not in position:
        raise DataError(f"the item {item} is not in the domain")
    return position[item]
