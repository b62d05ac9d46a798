"""The interpreter: the one place where meanings are called and programs are run."""

from __future__ import annotations

import contextvars
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from mentalese.grammar.cfg.meanings import INPUT, UNDEFINED, Meaning, Outputs
from mentalese.grammar.cfg.rules import Code, Expression, Rule, Rules

_LEVELS_A_STACK = 64
_MAX_SUBTREES = 50_000
_MAX_OUTPUTS = 2_000_000


def apply(meaning: Any, rows: Iterable[Sequence[Any]], results: list[Any]) -> None:
    """Append `meaning` of each row to `results`, whose length then tells where it failed."""
    for arguments in rows:
        for argument in arguments:
            if argument is UNDEFINED:
                results.append(UNDEFINED)
                break
        else:
            try:
                results.append(meaning(*arguments))
            except ArithmeticError:
                results.append(UNDEFINED)


def call(meaning: Meaning, arguments: Sequence[Any]) -> Any:
    """The value of one call of a meaning."""
    results: list[Any] = []
    apply(meaning, [arguments], results)
    return results[0]


def blame(error: Exception, rule: Rule, program: Expression) -> None:
    """Let a meaning's exception keep its type, and say which program raised it."""
    error.add_note(f"raised by the meaning of {rule.name} in the program {program}")


class Interpreter:
    """Runs programs on `inputs`, all inputs at once.

    If `remember`, it keeps the outputs of subtrees, so that a changed program costs only the path
    to the change. Meanings must then give the same result each time.
    """

    def __init__(
        self, rules: Rules, meanings: Mapping[str, Meaning], inputs: Outputs, *, remember: bool
    ) -> None:
        self._rules, self._inputs = rules, inputs
        self._steps = {chr(at): (rule, meanings[rule.name]) for at, rule in enumerate(rules)}
        self._known: dict[Code, Outputs] = {}
        self._room = min(_MAX_SUBTREES, _MAX_OUTPUTS // len(inputs)) if remember else 0

    def run(self, code: Code, ends: list[int] | None = None) -> Outputs:
        """A program's output on each input. `ends` are its `subtree_ends`, if they are at hand."""
        if len(self._known) > self._room:
            self._known.clear()
        return self._outputs(code, ends or self._rules.subtree_ends(code), 0, 1)

    def _outputs(self, code: Code, ends: list[int], at: int, depth: int) -> Outputs:
        rule, meaning = self._steps[code[at]]
        if meaning is INPUT:
            return self._inputs
        children, child = [], at + 1
        for _ in rule.children:
            known = self._known.get(code[child : ends[child]])
            if known is None and depth % _LEVELS_A_STACK == 0:
                known = _on_new_stack(self._outputs, code, ends, child, depth + 1)
            children.append(known or self._outputs(code, ends, child, depth + 1))
            child = ends[child]
        results: list[Any] = []
        try:
            apply(meaning, zip(*children, strict=True) if children else [()], results)
        except Exception as error:
            blame(error, rule, self._rules.decode(code))
            raise
        outputs = tuple(results) if children else tuple(results) * len(self._inputs)
        if self._room:
            self._known[code[at:child]] = outputs
        return outputs


def _on_new_stack(function: Callable[..., Outputs], *arguments: object) -> Outputs:
    """Call `function` on a thread, and wait. Python limits the depth of each thread alone."""
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(contextvars.copy_context().run, function, *arguments).result()
