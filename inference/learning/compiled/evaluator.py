"""The stack machine together with the Python that serves it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TypeVarTuple

from mentalese.grammar.errors import LimitError, MentaleseError
from mentalese.inference.learning.compiled.answering import Answerer
from mentalese.inference.learning.compiled.dialogue import NotCompilable
from mentalese.inference.learning.compiled.early_stopping import Score, new_scorebook
from mentalese.inference.learning.compiled.hashing import copy_entries
from mentalese.inference.learning.compiled.listed_programs import (
    Marks,
    Progress,
    mark_listed,
    score_listed,
)
from mentalese.inference.learning.compiled.machine import STACK_LENGTH, StackFull, new_machine
from mentalese.inference.learning.compiled.memo import Answer, Stopped, new_memo
from mentalese.inference.learning.compiled.rule_table import Operation, rule_table
from mentalese.inference.learning.compiled.structs import Codes, Records, blank
from mentalese.inference.learning.compiled.translation import numbered_rules, slots
from mentalese.inference.learning.learning_task import LearningTask
from mentalese.inference.learning.program_scores import BEST_KEPT

Arguments = TypeVarTuple("Arguments")

MAX_ANSWERS = 1 << 21
"""Places in the memo, of 32 bytes each."""

_FIRST_ANSWERS = 1 << 11


class ValuesFull(LimitError):
    """The values have passed their limit at a time when they cannot be forgotten."""


class Evaluator:
    """Runs and scores the programs of a task in compiled code. Call `close` at the end.

    `programs` is roughly how many will be scored. `extra_inputs` have no data, but are run too
    when programs are compared by value.
    """

    def __init__(
        self,
        task: LearningTask,
        programs: int,
        max_value_bytes: int,
        extra_inputs: Sequence[object] = (),
    ) -> None:
        grammar = task.grammar
        self.rules = numbered_rules(task)
        self.table = rule_table(self.rules)
        self.recursive = any(rule.operation is Operation.RECURSE for rule in self.rules)
        memo = new_memo(_FIRST_ANSWERS)
        width, calls = 1 + len(slots(grammar.rules)), grammar.max_calls if self.recursive else 0
        self.machine = new_machine(self.table.rules, memo, task.max_size, width, calls)
        self._answerer = answerer = Answerer(task, self.machine, max_value_bytes, extra_inputs)
        self.inputs = answerer.all_inputs
        if len(self.inputs) >= STACK_LENGTH:
            raise NotCompilable(f"there are over {STACK_LENGTH:,} distinct inputs")
        self.book = new_scorebook(
            answerer.inputs.tolist(),
            answerer.largest_terms,
            None if task.log_prior is None else task.log_prior_at_most,
            task.max_size,
            programs,
            BEST_KEPT,
        )

    def scores(self, codes: Codes, *, forgetting: bool) -> Records[Score]:
        """The complete score of each row. `forgetting` lets the values be numbered afresh."""
        scores, progress = blank(Score, len(codes)), blank(Progress, 1)[0]
        while progress.row < len(codes):
            self.make_room(forgetting=forgetting)
            self.serve(score_listed, self.machine, self.book, codes, scores, progress)
        return scores

    def marks(self, codes: Codes) -> Records[Marks]:
        """The fingerprints of each row, which is a subtree with no free variable, and its values.

        A subtree that raises is left unmarked, since an IF may guard it in every program.
        """
        marks, progress = blank(Marks, len(codes)), blank(Progress, 1)[0]
        while progress.row < len(codes):
            self.make_room(forgetting=False)
            try:
                self.serve(
                    mark_listed, self.machine, self.inputs, codes, marks, progress, whole=False
                )
            except MentaleseError:
                raise
            except Exception:
                progress.row += 1
        return marks

    def serve(
        self, kernel: Callable[[*Arguments], None], *arguments: *Arguments, whole: bool = True
    ) -> None:
        """Call compiled code, and raise again what the user's functions raised.

        `whole` says that it runs whole programs, and not subtrees.
        """
        try:
            kernel(*arguments)
            return
        except StackFull:
            raise NotCompilable(f"a program nests over {STACK_LENGTH:,} calls or values") from None
        except Stopped:
            error = self._answerer.error()
        if isinstance(error, Exception):
            if whole and self._answerer.would_be_caught(error):
                raise NotCompilable(f"a meaning catches the {type(error).__name__} of its body")
            self._answerer.explain(error)
        raise error

    def make_room(self, *, forgetting: bool) -> None:
        """If the memo is crowded, enlarge it or, at its limit, empty it. No result changes."""
        memo = self.machine.memo
        if not memo.mailbox.crowded:
            return
        self.check_values()
        full = self._answerer.is_full
        if full and not forgetting:
            raise ValuesFull("the programs' values would take too much memory")
        if full:
            self._answerer.forget()
        if full or len(memo.answers) >= MAX_ANSWERS:
            answers, memo.mailbox.entries = blank(Answer, len(memo.answers)), 0
        else:
            answers = blank(Answer, min(4 * len(memo.answers), MAX_ANSWERS))
            copy_entries(memo.answers, answers)
        memo.mailbox.crowded = 0
        self.machine = self.machine._replace(memo=memo._replace(answers=answers))

    def check_values(self) -> None:
        """Raise if a meaning has changed a value that programs share."""
        self._answerer.values.check_unchanged()

    def close(self) -> None:
        self._answerer.close()
