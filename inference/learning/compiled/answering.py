"""Python's side of the memo: it calls the user's meanings, likelihood and prior."""

from __future__ import annotations

import ctypes
import math
import random
from collections.abc import Generator, Sequence
from typing import cast

import numpy as np

from mentalese.grammar.cfg import UNDEFINED, Expression
from mentalese.grammar.cfg.interning import ValueTable
from mentalese.grammar.cfg.interpreter import blame, call, has_outgrown
from mentalese.grammar.cfg.keys import is_data
from mentalese.grammar.errors import MentaleseError, ModelError
from mentalese.inference.learning.compiled.dialogue import (
    Escaped,
    NotCompilable,
    Request,
    Result,
    next_turn,
)
from mentalese.inference.learning.compiled.machine import Machine
from mentalese.inference.learning.compiled.memo import (
    FINISHED,
    LIKELIHOOD,
    MORE_TO_BIND,
    NO,
    NO_SLOT,
    NOTHING,
    OUTGROWN,
    PRIOR,
    TERM,
    TRUTH,
    UNDEFINED_NUMBER,
    YES,
)
from mentalese.inference.learning.compiled.structs import column, shared
from mentalese.inference.learning.compiled.translation import speakers
from mentalese.inference.learning.learning_task import LearningTask, blame_likelihood
from mentalese.inference.learning.metropolis import check_log
from mentalese.inference.learning.output_likelihoods import NoisyMatch, Pointwise

_ROUNDING = 1e-9


class Answerer:
    """Answers the questions that `machine` puts in its mailbox, until it is closed.

    A *case* is a distinct input. `inputs` has the number of each case's input, and
    `largest_terms` the most that each can add to the log likelihood, if that is a sum over them.
    """

    def __init__(
        self, task: LearningTask, machine: Machine, max_bytes: int, extra_inputs: Sequence[object]
    ) -> None:
        self._max_bytes, self._extra_inputs = max_bytes, extra_inputs
        self._task, self._rules = task, task.grammar.rules
        self._rule_at = list(self._rules).__getitem__
        self._mailbox, self._reply = shared(machine.memo.mailbox), shared(machine.memo.reply)
        self._stack = machine.stack.data
        self._loaded, self._ends = (column(machine.nodes, name).data for name in ("rule", "end"))
        self._rng = random.Random(0)  # never drawn from, since no likelihood here is estimated

        observed, extra = self.forget()
        self.inputs, self._case_of = np.unique(np.array(observed, np.int64), return_inverse=True)
        self.all_inputs = np.unique(np.array(observed + extra, np.int64))
        self.largest_terms: list[float] | None = None
        if _is_sum_of_terms(likelihood := task.likelihood):
            self._pointwise = cast(Pointwise, likelihood)
            self._observations: list[list[int]] = [[] for _ in self.inputs]
            for at in range(len(self._pointwise.observed)):
                self._observations[0 if task.inputs is None else self._case_of[at]].append(at)
            largest = self._pointwise.largest_term
            self.largest_terms = [len(seen) * largest if seen else 0 for seen in self._observations]

        self._error: BaseException | None = None
        self._server = self._serve()
        next(self._server)
        self._callback = ctypes.CFUNCTYPE(None)(self._server.__next__)
        self._mailbox.callback = ctypes.cast(self._callback, ctypes.c_void_p).value or 0

    def forget(self) -> tuple[list[int], list[int]]:
        """Number the values afresh. The inputs keep their numbers, which are returned."""
        meanings = self._task.meanings()  # their guard holds values too
        self._meanings = [meanings[rule.name] for rule in self._rules]
        self._speakers = speakers(self._rules, meanings)
        self.values = ValueTable()
        assert self.values.number(UNDEFINED) == UNDEFINED_NUMBER
        observed = list(map(self.values.number, self._task.arguments(self._task.inputs)))
        extra = list(map(self.values.number, self._extra_inputs))
        self.values.bytes = 0  # the user holds the inputs anyway
        return observed, extra

    @property
    def is_full(self) -> bool:
        return self.values.bytes > self._max_bytes

    def error(self) -> BaseException:
        """What stopped the last answer."""
        error, self._error = self._error, None
        # With no error, Python itself failed on its way into `_serve`, and has printed why.
        return error or RuntimeError("the compiled kernel could not call Python")

    def close(self) -> None:
        self._server.close()

    def _serve(self) -> Generator[None, None, None]:
        """Answers one question each time it is resumed.

        ctypes swallows exceptions, and a function would raise a pending Ctrl-C before it could
        reach a `try`. A generator resumes inside one.
        """
        mailbox, reply, stack = self._mailbox, self._reply, self._stack
        others = {
            TRUTH: self._truth,
            OUTGROWN: self._outgrown,
            TERM: self._term,
            LIKELIHOOD: self._likelihood,
        }
        log_prior, most_added = self._task.log_prior, self._task.log_prior_at_most + _ROUNDING
        while True:
            try:
                mailbox.answered = 0
                while True:
                    yield
                    topic, table = mailbox.topic, self.values
                    if topic == PRIOR and log_prior is not None:
                        reply.log = added = check_log(log_prior(self._program()), "log_prior")
                        if added > most_added:
                            raise ModelError(f"log_prior gave {added:g}, past log_prior_at_most")
                    elif topic in others:
                        others[topic](stack[mailbox.start : mailbox.stop].tolist())
                    elif topic != NOTHING:
                        values = table.values
                        given = [values[at] for at in stack[mailbox.start : mailbox.stop]]
                        if topic in self._speakers:
                            self._converse(topic, given)
                        else:
                            reply.value = table.number(call(self._meanings[topic], given))
                        if table.bytes > self._max_bytes:
                            mailbox.crowded = 1
                    mailbox.answered = 1
            except GeneratorExit:
                return
            except Escaped as error:
                self._error = NotCompilable(str(error))
            except BaseException as error:
                self._error = error

    def explain(self, error: Exception) -> None:
        """Say which program raised `error`."""
        topic = self._mailbox.topic
        if isinstance(error, NotCompilable):
            return
        if topic >= 0:
            blame(error, self._rules[topic], self._program())
        elif topic == PRIOR:
            error.add_note(f"raised by log_prior on the program {self._program()}")
        elif topic == TRUTH:
            error.add_note(f"raised by the test of an IF in the program {self._program()}")
        else:
            blame_likelihood(error, self._program())

    def would_be_caught(self, error: Exception) -> bool:
        """Whether a meaning catches `error` from its body, which it cannot do in a dialogue."""
        of_meaning = self._mailbox.topic >= 0 or self._mailbox.topic == TRUTH
        if not of_meaning or not self._speakers or isinstance(error, MentaleseError):
            return False
        try:
            self._task.interpreter(self._task.inputs).run(self._rules.encode(self._program()))
        except Exception:
            return False
        return True

    def _program(self) -> Expression:
        return Expression(tuple(map(self._rule_at, self._loaded[: self._ends[0]])))

    def _converse(self, rule: int, heard: list[object]) -> None:
        speaker, reply, part = self._speakers[rule], self._reply, self._mailbox.part
        turn, known = next_turn(speaker, heard), len(self.values.values)
        if isinstance(turn, Result):
            reply.child, reply.slot, reply.value = FINISHED, NO_SLOT, self.values.number(turn.value)
            return
        reply.child = MORE_TO_BIND if part + 1 < len(turn.bindings) else turn.child
        reply.slot, value = turn.bindings[part] if turn.bindings else (NO_SLOT, UNDEFINED)
        reply.value = number = self.values.number(value)
        if number >= known and not is_data(value):
            # A replay makes its objects anew, which matters if they are compared by identity.
            again = cast(Request, next_turn(speaker, heard)).bindings[part][1]
            if self.values.number(again) != number:
                raise NotCompilable(
                    f"the meaning of {speaker.name} binds a new {type(value).__name__}, "
                    "which is equal only to itself"
                )

    def _truth(self, numbers: list[int]) -> None:
        truth = call(bool, [self.values.values[numbers[0]]])
        self._reply.value = UNDEFINED_NUMBER if truth is UNDEFINED else (YES if truth else NO)

    def _outgrown(self, numbers: list[int]) -> None:
        argument, given = (self.values.values[number] for number in numbers)
        self._reply.value = YES if has_outgrown(argument, given) else NO

    def _term(self, numbers: list[int]) -> None:
        case, output = numbers[0], self.values.values[numbers[1]]
        term, total = self._pointwise.term, 0.0
        for at in self._observations[case]:
            total += check_log(term(output, at), "log_likelihood")
        largest = cast(list[float], self.largest_terms)[case]
        if total > largest and not math.isclose(total, largest, abs_tol=_ROUNDING):
            raise ModelError(
                f"log_likelihood gave {total:g} on one input, but says that the most is {largest:g}"
            )
        self._reply.log = total

    def _likelihood(self, numbers: list[int]) -> None:
        outputs = tuple(self.values.values[numbers[case]] for case in self._case_of.tolist())
        self._reply.log = self._task.log_likelihood(outputs, self._rng)[0]


def _is_sum_of_terms(likelihood: object) -> bool:
    """A subclass that has a `__call__` of its own may do more than add its terms."""
    kind = type(likelihood)
    return kind is NoisyMatch or (
        issubclass(kind, Pointwise) and kind.__call__ is Pointwise.__call__
    )
