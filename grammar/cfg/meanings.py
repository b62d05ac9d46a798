"""What productions mean, and the inputs that programs take."""

from __future__ import annotations

import enum
import inspect
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from mentalese.grammar.cfg.rules import Rule, Rules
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


def check_meanings(rules: Rules, meanings: Mapping[str, Meaning]) -> dict[str, Meaning]:
    """A meaning for each rule, in their order."""
    if missing := [rule.name for rule in rules if rule.name not in meanings]:
        raise LanguageError(f"meanings has nothing for: {', '.join(missing)}")
    for rule in rules:
        _check_meaning(rule, meanings[rule.name])
    return {rule.name: meanings[rule.name] for rule in rules}


def _check_meaning(rule: Rule, meaning: object) -> None:
    if meaning is INPUT:
        if rule.children:
            raise LanguageError(f"{rule.name} has nonterminals, so its meaning cannot be INPUT")
        return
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


def check_inputs(meanings: Mapping[str, Meaning], inputs: Iterable[Any] | None) -> Outputs:
    """The inputs as a tuple. A grammar with no INPUT runs once, on a placeholder."""
    if inputs is None and any(meaning is INPUT for meaning in meanings.values()):
        raise DataError("the grammar uses INPUT, so its programs need inputs")
    return (None,) if inputs is None else listed("inputs", inputs)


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
