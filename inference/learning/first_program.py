"""Where a chain starts."""

from __future__ import annotations

import math
from collections.abc import Callable
from random import Random

import numpy as np

from mentalese.grammar.cfg.drawing import Drawer
from mentalese.grammar.cfg.rules import Code
from mentalese.grammar.cfg.size_forest import ALL_SIZES
from mentalese.grammar.errors import DataError
from mentalese.inference.learning.learning_task import LearningTask

_LEAST_TRIES = 10_000
_DRAWS_BEFORE_THE_FOREST = 20


def first_program(
    task: LearningTask, drawer: Drawer, score: Callable[[Code], float], steps: int, rng: Random
) -> None:
    """Score draws from the prior, and stop at the first that the data do not rule out."""
    rules, tries = task.grammar.rules, max(steps, _LEAST_TRIES)
    for _ in range(tries):
        draws = (
            drawer.draw(rules.start, task.max_size, rng.random)
            for _ in range(_DRAWS_BEFORE_THE_FOREST)
        )
        code = next(filter(None, draws), None)
        if code is None:
            # The forest is slow to build and to draw from, but it never passes the cap.
            derivation = task.prior.sample(ALL_SIZES, np.random.default_rng(rng.getrandbits(64)))
            code = rules.encode(task.prior.forest.program(derivation))
        if score(code) > -math.inf:
            return
    raise DataError(
        f"none of {tries:,} programs drawn from the prior can have produced the data, "
        "so the chain has nowhere to start; allow some noise in the likelihood"
    )
