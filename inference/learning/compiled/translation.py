"""From a learning task to the numbers that compiled code takes."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import cast

import numpy as np

from mentalese.grammar.cfg.meanings import IF, INPUT, RECURSE, VARIABLE, Lazy, Meaning
from mentalese.grammar.cfg.rule_analysis import finishing_weights
from mentalese.grammar.cfg.rules import Rule, Rules
from mentalese.inference.learning.compiled.dialogue import Speaker
from mentalese.inference.learning.compiled.rule_table import INPUT_SLOT, NumberedRule, Operation
from mentalese.inference.learning.learning_task import LearningTask

_BUILT_IN = (
    (INPUT, Operation.READ),
    (VARIABLE, Operation.READ),
    (IF, Operation.IF),
    (RECURSE, Operation.RECURSE),
)


def obstacle(task: LearningTask) -> str | None:
    """Why the compiled kernel cannot take this task, if that can be seen beforehand."""
    if type(task) is not LearningTask:
        return f"it takes no {type(task).__name__}"
    if task.random:
        return "a meaning is random"
    for rule in task.grammar.rules:
        meaning = task.grammar.meanings[rule.name]
        if _operation(rule, meaning) is None:
            return f"the meaning of {rule.name} is a {type(meaning).__name__}"
    return None


def slots(rules: Rules) -> dict[str, int]:
    """The slot of each variable's name."""
    names = dict.fromkeys(name for rule in rules for bound in rule.binds for name in bound)
    return {name: slot for slot, name in enumerate(names, INPUT_SLOT + 1)}


def numbered_rules(task: LearningTask) -> tuple[NumberedRule, ...]:
    grammar = task.grammar
    rules, slot_of = grammar.rules, slots(grammar.rules)
    names = dict.fromkeys([rules.start, *rules.by_nonterminal])
    number_of = {name: number for number, name in enumerate(names)}
    log_weights = tuple(task.log_weights.tolist())
    drawing_weights = _drawing_weights(rules, log_weights)
    return tuple(
        NumberedRule(
            number_of[rule.nonterminal],
            tuple(number_of[child] for child in rule.children),
            log_weight,
            drawing_weight,
            cast(Operation, _operation(rule, grammar.meanings[rule.name])),
            slot_of.get(rule.variable, INPUT_SLOT),
            frozenset(slot_of[name] for names in rule.binds for name in names),
        )
        for rule, log_weight, drawing_weight in zip(
            rules, log_weights, drawing_weights, strict=True
        )
    )


def speakers(rules: Rules, meanings: Mapping[str, Meaning]) -> dict[int, Speaker]:
    """The meanings that take functions, by the numbers of their rules."""
    slot_of, found = slots(rules), {}
    for number, rule in enumerate(rules):
        meaning = meanings[rule.name]
        if _operation(rule, meaning) is Operation.DIALOGUE:
            lazy = isinstance(meaning, Lazy)
            function = meaning.function if isinstance(meaning, Lazy) else meaning
            bound = tuple(
                tuple(slot_of[name] for name in names) if names or lazy else None
                for names in rule.binds
            )
            found[number] = Speaker(rule.name, cast(Callable[..., object], function), bound)
    return found


def _operation(rule: Rule, meaning: Meaning) -> Operation | None:
    for marker, operation in _BUILT_IN:
        if meaning is marker:
            return operation
    if isinstance(meaning, Lazy):
        return Operation.DIALOGUE
    if callable(meaning):
        return Operation.DIALOGUE if any(rule.binds) else Operation.CALL
    return None


@lru_cache(maxsize=8)
def _drawing_weights(rules: Rules, log_weights: tuple[float, ...]) -> list[float]:
    """Under these, a subtree is drawn in proportion to its prior, and every drawing ends."""
    return list(finishing_weights(rules, np.exp(log_weights)).tolist())
