"""What productions mean, and running them."""

from __future__ import annotations

import enum
import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from mentalese.grammar.cfg.rules import Expression, Rule, Rules
from mentalese.grammar.errors import DataError, LanguageError


class _Marker(enum.Enum):
    INPUT = enum.auto()
    UNDEFINED = enum.auto()

    def __repr__(self) -> str:
        return self.name

    __str__ = __repr__


INPUT = _Marker.INPUT
"""The meaning of a production that stands for the program's input."""

UNDEFINED = _Marker.UNDEFINED
"""The value of a meaning that raised an arithmetic error, and of all that is built on it."""

Meaning = Callable[..., Any] | _Marker
Outputs = tuple[Any, ...]
"""A program's value on each input."""


def check_meanings(rules: Rules, meanings: Mapping[str, Meaning]) -> tuple[Meaning, ...]:
    """A meaning for each rule, in their order."""
    if missing := [rule.name for rule in rules if rule.name not in meanings]:
        raise LanguageError(f"meanings has nothing for: {', '.join(missing)}")
    for rule in rules:
        _check_meaning(rule, meanings[rule.name])
    return tuple(meanings[rule.name] for rule in rules)


def _check_meaning(rule: Rule, meaning: object) -> None:
    if meaning is INPUT and not rule.children:
        return
    if meaning is INPUT:
        raise LanguageError(f"{rule.name} has nonterminals, so its meaning cannot be INPUT")
    if not callable(meaning):
        raise LanguageError(
            f"the meaning of {rule.name} must be a function or INPUT; "
            f"for a constant, write lambda: {meaning!r}"
        )
    try:
        inspect.signature(meaning).bind(*rule.children)
    except ValueError:
        pass  # some built-in functions have no signature
    except TypeError:
        raise LanguageError(
            f"the meaning of {rule.name} must take {len(rule.children)} argument(s), "
            f"one for each nonterminal in {rule.nonterminal}: {rule.expansion}"
        ) from None


def check_inputs(meanings: Sequence[Meaning], inputs: Iterable[Any] | None) -> Outputs:
    """The inputs as a tuple. A grammar with no INPUT runs once, on a placeholder."""
    if inputs is None:
        if any(meaning is INPUT for meaning in meanings):
            raise DataError("the grammar uses INPUT, so its programs need inputs")
        return (None,)
    return listed("inputs", inputs)


def listed(name: str, items: Any) -> tuple[Any, ...]:
    """A user's list, array or column as a tuple."""
    unordered = isinstance(items, str | Mapping | set | frozenset) or hasattr(items, "columns")
    if unordered or not isinstance(items, Iterable):
        raise DataError(f"{name} must be a list, not a {type(items).__name__}")
    given: Any = items
    # NumPy's own numbers wrap round on overflow, and divide by zero without raising.
    result = tuple(given.tolist() if getattr(given, "ndim", None) == 1 else given)
    if not result:
        raise DataError(f"{name} is empty")
    return result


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


def outputs_of(meaning: Meaning, children: Sequence[Outputs], inputs: Outputs) -> Outputs:
    """A rule's outputs, given those of its children."""
    if meaning is INPUT:
        return inputs
    results: list[Any] = []
    apply(meaning, zip(*children, strict=True) if children else [()], results)
    return tuple(results) if children else tuple(results) * len(inputs)


def run(program: Expression, meanings: Mapping[str, Meaning], inputs: Outputs) -> Outputs:
    """A program's outputs, computed from nothing."""
    stack: list[Outputs] = []
    for rule in reversed(program.rules):
        children = [stack.pop() for _ in rule.children]
        try:
            stack.append(outputs_of(meanings[rule.name], children, inputs))
        except Exception as error:
            blame(error, rule, program)
            raise
    return stack.pop()


def blame(error: Exception, rule: Rule, program: Expression) -> None:
    """Let a meaning's exception keep its type, and say which program raised it."""
    error.add_note(f"raised by the meaning of {rule.name} in the program {program}")
