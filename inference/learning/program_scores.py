"""Scoring one program after another, and keeping the best."""

from __future__ import annotations

import heapq
import math
import random
from typing import NamedTuple

from mentalese.grammar.cfg.rules import Code
from mentalese.inference.learning.learning_task import LearningTask, blame_likelihood

BEST_KEPT = 100
_MAX_SCORES = 200_000


class Scored(NamedTuple):
    """A program and its score. The subtree that begins at position i stops before `ends[i]`."""

    code: Code
    ends: list[int]
    log_prior: float
    log_likelihood: float

    @property
    def score(self) -> float:
        return self.log_prior + self.log_likelihood


class Scorer:
    """Remembers scores, and the best programs. `estimated` says if any likelihood was."""

    def __init__(self, task: LearningTask, rng: random.Random) -> None:
        self._task, self._rng, self._rules = task, rng, task.grammar.rules
        self._interpreter = task.interpreter(task.inputs)
        self._log_weight = {
            chr(at): w for at, w in enumerate(task.log_weights.tolist())
        }.__getitem__
        self._scores: dict[Code, Scored] = {}
        self._best: dict[Code, Scored] = {}
        self._worst_of_best = -math.inf
        self.estimated = False

    def score(self, code: Code) -> Scored:
        if (scored := self._scores.get(code)) is not None:
            return scored
        ends = self._rules.subtree_ends(code)
        outputs = self._interpreter.run(code, ends)
        try:
            log_likelihood, estimated = self._task.log_likelihood(outputs, self._rng)
        except Exception as error:
            blame_likelihood(error, self._rules.decode(code))
            raise
        log_prior = sum(map(self._log_weight, code))
        scored = Scored(code, ends, log_prior, log_likelihood)
        if len(self._scores) > _MAX_SCORES:
            self._scores.clear()
        if estimated:
            # A chain is valid only if every proposal gets a new estimate, so none is kept.
            self.estimated = True
        else:
            self._scores[code] = scored
        if log_prior + log_likelihood > self._worst_of_best:
            self._best[code] = scored
            if len(self._best) > 2 * BEST_KEPT:
                self._best = {kept.code: kept for kept in self.best()}
                self._worst_of_best = min(kept.score for kept in self._best.values())
        return scored

    def best(self) -> list[Scored]:
        return heapq.nlargest(BEST_KEPT, self._best.values(), key=lambda scored: scored.score)
