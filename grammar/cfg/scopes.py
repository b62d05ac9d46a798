"""Bound variables, written out as plain rules.

Each nonterminal gets a copy for every *scope*, which is the variables that can be used there. A
variable is named by its kind and rank, so the scope in which `s` has two of kind x gives "s x1 x2".
Parsing, listing and weighing then need to know nothing of variables.
"""

from __future__ import annotations

import math

from mentalese.grammar.cfg.rule_analysis import useful
from mentalese.grammar.cfg.rules import Rule, Rules

MAX_BOUND = 9  # so that a variable's rank is its last character

Scope = tuple[str, ...]


def expand(written: Rules, max_bound: int) -> Rules:
    """The rules in every scope, without those that no program can use."""
    rules: list[Rule] = []
    scopes: list[Scope] = [()]
    for scope in scopes:  # which grows as binders open new ones
        for rule in written:
            rules += _in_scope(rule, scope, max_bound)
        opened = {scope_of(child) for rule in rules for child in rule.children}
        scopes += sorted(opened - set(scopes))
    return Rules(useful(Rules(rules), written.start), written)


def scope_of(nonterminal: str) -> Scope:
    return tuple(nonterminal.split()[1:])


def kind_of(variable: str) -> str:
    return variable[:-1]


def _in_scope(rule: Rule, scope: Scope, max_bound: int) -> list[Rule]:
    nonterminal = " ".join((rule.nonterminal, *scope))
    if rule.variable:
        visible = [name for name in scope if kind_of(name) == rule.nonterminal]
        return [
            Rule(rule.name, nonterminal, (), (name,), (), name, -math.log(len(visible)))
            for name in visible
        ]
    children, binds, literals = [], [], list(rule.literals)
    for at, (child, kinds) in enumerate(zip(rule.children, rule.binds, strict=True)):
        if len(scope) + len(kinds) > max_bound:
            return []
        bound: Scope = ()
        for kind in kinds:
            rank = 1 + sum(kind_of(name) == kind for name in scope + bound)
            bound += (f"{kind}{rank}",)
        children.append(" ".join((child, *sorted(scope + bound))))
        binds.append(bound)
        literals[at] += "".join(f"{name}." for name in bound)
    return [Rule(rule.name, nonterminal, tuple(children), tuple(literals), tuple(binds))]
