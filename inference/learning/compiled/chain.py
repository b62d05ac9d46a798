"""One compiled chain: its arrays, and the work that Python does between sweeps."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from random import Random

import numpy as np

from mentalese.grammar.arrays import Floats
from mentalese.grammar.cfg.drawing import Drawer
from mentalese.grammar.cfg.rules import Code
from mentalese.inference.learning.compiled.early_stopping import Score
from mentalese.inference.learning.compiled.equal_values import (
    MAX_LISTED,
    EqualValues,
    equal_values,
    no_equal_values,
    small_subtrees,
)
from mentalese.inference.learning.compiled.evaluator import Evaluator, ValuesFull
from mentalese.inference.learning.compiled.moves import Generator, Mixture
from mentalese.inference.learning.compiled.structs import as_rows, as_text, blank
from mentalese.inference.learning.compiled.sweeps import Counts, Ladder, sweep
from mentalese.inference.learning.compiled.visits import counted, no_visits, with_room
from mentalese.inference.learning.first_program import first_program
from mentalese.inference.learning.learning_task import LearningTask
from mentalese.inference.learning.program_scores import Scored

MAX_VALUE_BYTES = 150_000_000


class CompiledChain:
    """Call `start` or `place`, then `advance` at will, and then `close`.

    `steps` is roughly how many will be taken, which sets how much is worth preparing.
    """

    def __init__(
        self,
        task: LearningTask,
        temperatures: Sequence[float],
        seed: int,
        steps: int,
        mixture: Mixture | None = None,
    ) -> None:
        self._task, self._seed, self._steps = task, seed, steps
        self.evaluator = Evaluator(task, steps * len(temperatures), MAX_VALUE_BYTES)
        # In a recursive call, subtrees that agree on the inputs need not agree at all. And
        # comparing subtrees runs them all, though a prior may forbid some because they would hang.
        comparable = not (self.evaluator.recursive or task.prior_may_forbid)
        usual = Mixture() if comparable else Mixture(equal_values=0.0)
        self._mixture = mixture or usual
        self._equals: EqualValues | None = None

        rows = len(temperatures) + 1
        rng = blank(Generator, 1)[0]
        rng.state = np.random.SeedSequence(seed).generate_state(1, np.uint64)[0]
        self._ladder = Ladder(
            1 / np.array(temperatures, float),
            np.arange(rows),
            np.zeros((rows, task.max_size), np.uint32),
            blank(Score, rows),
            np.zeros(task.max_size + self.evaluator.table.children.shape[1], np.int64),
            rng,
            blank(Counts, 1)[0],
        )
        self._visits = no_visits(task.max_size)

    def start(self) -> None:
        """Begin at a draw from the prior."""
        weights = np.array([rule.drawing_weight for rule in self.evaluator.rules])
        drawer = Drawer(self._task.grammar.rules, weights)
        first_program(self._task, drawer, self.place, self._steps, Random(self._seed))

    def place(self, code: Code) -> float:
        """Put a program at every temperature, and return its score."""
        row, states = as_rows([code]), self._ladder.states
        state = self.evaluator.scores(row, forgetting=True)[0]
        self._ladder.codes[:, : len(code)] = row
        for at in range(len(states)):
            states[at] = state
        return float(state.log_prior + state.log_likelihood)

    def advance(self, batches: Sequence[int]) -> Floats:
        """Take each batch of steps, and return a row for each: the score and the size after it."""
        if self._equals is None:
            self._equals = self._list_equal_values()
        lengths, draws = np.array(batches, np.int64), np.empty((len(batches), 2))
        evaluator, counts = self.evaluator, self._ladder.counts
        counts.batch = counts.step = 0
        while counts.batch < len(batches):
            evaluator.make_room(forgetting=True)
            self._visits = with_room(self._visits, self._task.max_size)
            evaluator.serve(
                sweep,
                evaluator.table,
                self._equals,
                self._mixture,
                evaluator.machine,
                evaluator.book,
                self._ladder,
                self._visits,
                lengths,
                draws,
            )
        return draws

    def forget_visits(self) -> None:
        self._visits = no_visits(self._task.max_size)
        self._ladder.counts.moves = self._ladder.counts.swaps = 0

    @property
    def visits(self) -> Counter[Code]:
        return counted(self._visits)

    @property
    def moves(self) -> int:
        return int(self._ladder.counts.moves)

    @property
    def swaps(self) -> int:
        return int(self._ladder.counts.swaps)

    def best(self) -> list[Scored]:
        book, found = self.evaluator.book, []
        for at, row in enumerate(book.best_codes):
            kept = book.best[at]
            if code := as_text(row[: kept.length]):
                ends = self._task.grammar.rules.subtree_ends(code)
                found.append(Scored(code, ends, float(kept.log_prior), float(kept.log_likelihood)))
        return found

    def close(self) -> None:
        self.evaluator.close()

    def _list_equal_values(self) -> EqualValues:
        if not self._mixture.equal_values:
            return no_equal_values()
        # A subtree costs about a proposal on each input, and the list must cost less than the run.
        affordable = self._steps * len(self._ladder.powers) // max(len(self.evaluator.inputs), 1)
        most = min(affordable, MAX_LISTED)
        subtrees = small_subtrees(self.evaluator.rules, self._task.max_size, most)
        try:
            return equal_values(subtrees, self.evaluator.marks(subtrees.codes))
        except ValuesFull:
            return no_equal_values()  # values too large to hold together cannot be compared
