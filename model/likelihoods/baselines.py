"""Simple rivals to a language: chance, and a Markov model of the steps between points."""

from __future__ import annotations

import math
from collections import Counter

import numpy as np

from mentalese.grammar.arrays import Floats
from mentalese.grammar.sequences.language import Language
from mentalese.grammar.sequences.points import to_points
from mentalese.model.data.base import Data
from mentalese.model.data.of_grammars import Judgements
from mentalese.model.data.on_points import Clicks
from mentalese.model.likelihoods.registry import AnyLanguage

Steps = tuple[int, ...]


def baselines(language: AnyLanguage, train: Data, test: Data | None) -> dict[str, Floats]:
    """Each baseline's log probability of each row of `test`, or of `train` left out in turn."""
    if not isinstance(language, Language):
        rows = len((train if test is None else test).table)
        return {"chance": np.full(rows, -math.log(2))} if isinstance(train, Judgements) else {}
    points = language.points
    seen: Counter[Steps] = Counter()
    contexts: Counter[Steps] = Counter()
    for events, count in zip(_events(train, points), train.table["count"], strict=True):
        for event in events:
            seen[event] += count
            contexts[event[:-1]] += count
    markov, chance = [], []
    for events in _events(train if test is None else test, points):
        own = events if test is None else []
        own_contexts = [event[:-1] for event in own]
        # Adding one to every count keeps unseen steps possible.
        markov.append(
            sum(
                math.log(max(seen[event] - own.count(event), 0) + 1)
                - math.log(max(contexts[event[:-1]] - own_contexts.count(event[:-1]), 0) + points)
                for event in events
            )
        )
        chance.append(-len(events) * math.log(points))
    return {"markov": np.array(markov), "chance": np.array(chance)}


def _events(data: Data, points: int) -> list[list[Steps]]:
    """For each row, every step to be predicted, after up to two steps before it."""
    clicks = isinstance(data, Clicks)
    if clicks:
        pairs = zip(data.table["prefix"], data.table["response"], strict=True)
        paths = [(*(to_points(text, points) if text else ()), last) for text, last in pairs]
    else:
        paths = [to_points(text, points) for text in data.table["sequence"]]
    rows = []
    for path in paths:
        steps = tuple((np.diff(path) % points).tolist())
        events = [steps[max(0, at - 2) : at + 1] for at in range(len(steps))]
        rows.append(events[-1:] if clicks else events)
    return rows
