"""Simple rivals to a sequence language: chance, and a Markov model of the steps between points."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Iterable

import numpy as np
import pandas as pd

from mentalese.grammar.arrays import Floats
from mentalese.grammar.sequences.points import to_points
from mentalese.model.data.observed_table import Data

Steps = tuple[int, ...]


def step_baselines(
    points: int,
    train: Data,
    test: Data | None,
    paths: Callable[[pd.DataFrame], Iterable[str]],
    *,
    last_only: bool,
) -> dict[str, Floats]:
    """Log probabilities of the steps of each row's path: of all, or of the last one only."""

    def events_of(path: str) -> list[Steps]:
        """Each step to be predicted, after up to two steps before it."""
        steps = tuple((np.diff(to_points(path, points)) % points).tolist())
        events = [steps[max(0, at - 2) : at + 1] for at in range(len(steps))]
        return events[-1:] if last_only else events

    seen: Counter[Steps] = Counter()
    contexts: Counter[Steps] = Counter()
    for path, count in zip(paths(train.table), train.table["count"], strict=True):
        for event in events_of(path):
            seen[event] += count
            contexts[event[:-1]] += count
    markov, chance = [], []
    for events in map(events_of, paths((train if test is None else test).table)):
        left_out = events if test is None else []
        left_out_contexts = [event[:-1] for event in left_out]
        log_prob = 0.0
        for event in events:
            hits = max(seen[event] - left_out.count(event), 0)
            tries = max(contexts[event[:-1]] - left_out_contexts.count(event[:-1]), 0)
            # Adding one to every count keeps unseen steps possible.
            log_prob += math.log(hits + 1) - math.log(tries + points)
        markov.append(log_prob)
        chance.append(-len(events) * math.log(points))
    return {"markov": np.array(markov), "chance": np.array(chance)}
