"""Running and scoring one program after another, reusing the parts that they share."""

from __future__ import annotations

import heapq
import math
import random
from typing import NamedTuple

import numpy as np

from mentalese.grammar.cfg.drawing import Code, Drawer
from mentalese.grammar.cfg.meanings import Outputs, blame, outputs_of
from mentalese.inference.learning.problem import Problem, blame_likelihood

BEST_KEPT = 100
_MAX_SUBTREES = 50_000
_MAX_OUTPUTS = 2_000_000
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


class Runner:
    """Keeps the outputs of subtrees, so a changed program costs only the path to the change."""

    def __init__(self, problem: Problem, inputs: Outputs | None) -> None:
        rules = problem.grammar.rules
        log_theta = problem.grammar.productions.log_theta()
        self.drawer = Drawer(rules, np.exp(log_theta))
        self._inputs = problem.arguments(inputs)
        self._rules = {
            chr(at): (rule, meaning, len(rule.children))
            for at, (rule, meaning) in enumerate(zip(rules, problem.meanings(), strict=True))
        }
        self._outputs: dict[Code, Outputs] = {}
        self._room = min(_MAX_SUBTREES, _MAX_OUTPUTS // len(self._inputs))

    def run(self, code: Code) -> tuple[Outputs, list[int]]:
        """A program's outputs, and where each of its subtrees ends."""
        known = self._outputs
        if len(known) > self._room:
            known.clear()
        ends = [0] * len(code)
        stack: list[Outputs] = []
        for at in range(len(code) - 1, -1, -1):
            rule, meaning, arity = self._rules[code[at]]
            end, children = at + 1, []
            for _ in range(arity):
                end = ends[end]
                children.append(stack.pop())
            ends[at] = end
            outputs = known.get(subtree := code[at:end])
            if outputs is None:
                try:
                    outputs = known[subtree] = outputs_of(meaning, children, self._inputs)
                except Exception as error:
                    blame(error, rule, self.drawer.decode(code))
                    raise
            stack.append(outputs)
        return stack.pop(), ends


class Scorer(Runner):
    """Also keeps scores, and the best programs. `estimated` says if any likelihood was."""

    def __init__(self, problem: Problem, rng: random.Random) -> None:
        super().__init__(problem, problem.inputs)
        self._problem, self._rng = problem, rng
        log_theta = problem.grammar.productions.log_theta().tolist()
        self._log_weight = {chr(at): weight for at, weight in enumerate(log_theta)}.__getitem__
        self._scores: dict[Code, Scored] = {}
        self._best: dict[Code, Scored] = {}
        self._worst_of_best = -math.inf
        self.estimated = False

    def score(self, code: Code) -> Scored:
        if (scored := self._scores.get(code)) is not None:
            return scored
        outputs, ends = self.run(code)
        try:
            log_likelihood, estimated = self._problem.log_likelihood(outputs, self._rng)
        except Exception as error:
            blame_likelihood(error, self.drawer.decode(code))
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
