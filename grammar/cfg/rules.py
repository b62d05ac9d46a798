"""The rules of a grammar, and the programs made of them."""

from __future__ import annotations

import json
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from mentalese.grammar.arrays import Floats, Ints

VAR = "VAR"


class Rule(NamedTuple):
    """A production, as written or in one scope.

    Its `literals` stand before, between and after its `children`. As written, `binds` has the kinds
    of variable that each child binds, and `variable` is `VAR` for a variable. In a scope both hold
    names such as "x1", and `log_share` is the log of a variable's part of its production's weight.
    In a program, a constant has a `value`.
    """

    name: str
    nonterminal: str
    children: tuple[str, ...]
    literals: tuple[str, ...]
    binds: tuple[tuple[str, ...], ...] = ()
    variable: str = ""
    log_share: float = 0.0
    value: float | None = None

    @property
    def expansion(self) -> str:
        """The right-hand side of a rule as written."""
        children = [
            "".join(f"bind{{{kind}, " for kind in kinds) + child + "}" * len(kinds)
            for child, kinds in zip(self.children, self.binds, strict=True)
        ]
        parts = []
        for literal, child in zip(self.literals, (*children, self.variable), strict=True):
            parts += [literal and json.dumps(literal, ensure_ascii=False), child]
        return " ".join(part for part in parts if part)


Code = str
"""A program as one character a rule, parents first: strings are the quickest to cut and hash."""


class Rules(tuple[Rule, ...]):
    """A grammar's rules. The first belongs to the start symbol.

    `written` has one rule for each production, in the order of θ. Only bound variables make the
    rules differ from these: see `scopes`.
    """

    written: tuple[Rule, ...]

    def __new__(cls, rules: Iterable[Rule], written: Iterable[Rule] | None = None) -> Self:
        self = super().__new__(cls, rules)
        self.written = tuple(self if written is None else written)
        return self

    @property
    def kinds(self) -> set[str]:
        """The nonterminals of which some production binds a variable."""
        return {kind for rule in self.written for kinds in rule.binds for kind in kinds}

    @cached_property
    def positions(self) -> list[int]:
        """Where each rule's production stands in θ."""
        position = {rule.name: at for at, rule in enumerate(self.written)}
        return [position[rule.name] for rule in self]

    def log_weights(self, log_theta: Floats) -> Floats:
        """The log weight of each rule."""
        return log_theta[self.positions] + np.array([rule.log_share for rule in self])

    @cached_property
    def parents(self) -> Ints:
        """The number of each rule's nonterminal, in the order of `by_nonterminal`."""
        number = {name: at for at, name in enumerate(self.by_nonterminal)}
        return np.array([number[rule.nonterminal] for rule in self])

    @cached_property
    def child_table(self) -> Ints:
        """The numbers of each rule's children, padded with one past the last nonterminal's."""
        number = {name: at for at, name in enumerate(self.by_nonterminal)}
        table = np.full((len(self), max(len(rule.children) for rule in self)), len(number))
        for row, rule in zip(table, self, strict=True):
            row[: len(rule.children)] = [number[child] for child in rule.children]
        return table

    @property
    def start(self) -> str:
        return self[0].nonterminal

    @cached_property
    def by_nonterminal(self) -> dict[str, list[int]]:
        """The positions of each nonterminal's rules."""
        groups: dict[str, list[int]] = {}
        for at, rule in enumerate(self):
            groups.setdefault(rule.nonterminal, []).append(at)
        return groups

    def encode(self, program: Expression) -> Code:
        return "".join(chr(self.index(rule)) for rule in program.form.rules)

    def decode(self, code: Code) -> Expression:
        return Expression(tuple(self[ord(letter)] for letter in code))

    def subtree_ends(self, code: Code) -> list[int]:
        """For each position of a program, where the subtree that begins there stops."""
        ends, children = [0] * len(code), self._children_by_letter
        at = len(code)
        for letter in reversed(code):
            end = at
            for _ in children[letter]:
                end = ends[end]
            at -= 1
            ends[at] = end
        return ends

    @cached_property
    def _children_by_letter(self) -> dict[Code, tuple[str, ...]]:
        return {chr(at): rule.children for at, rule in enumerate(self)}


@dataclass(frozen=True)
class Expression:
    """A program of a `Grammar`: its rules, each followed by those of its children.

    It is flat, so that no depth of nesting overflows the stack. `str` gives its text, and
    `production` and `children` show it as a tree.

    Examples
    --------
    >>> program = mt.Grammar('s: "(" s s ")" -> pair | "a" -> a').parse("(a(aa))")
    >>> program.production, program.children
    ('pair', (<Expression a>, <Expression (aa)>))
    """

    rules: tuple[Rule, ...]

    @property
    def size(self) -> int:
        """How many productions it uses."""
        return len(self.rules)

    @property
    def productions(self) -> tuple[str, ...]:
        """The names of its productions, parents first."""
        return tuple([rule.name for rule in self.rules])

    @property
    def production(self) -> str:
        """The name of the production at its root."""
        return self.rules[0].name

    @property
    def children(self) -> tuple[Expression, ...]:
        """The part for each nonterminal of that production."""
        parts, begin, unfinished = [], 1, 1
        for end, rule in enumerate(self.rules[1:], 2):
            unfinished += len(rule.children) - 1
            if not unfinished:
                parts.append(Expression(self.rules[begin:end]))
                begin, unfinished = end, 1
        return tuple(parts)

    @property
    def constants(self) -> tuple[float, ...]:
        """The values of its constants, from left to right."""
        return tuple(rule.value for rule in self.rules if rule.value is not None)

    @property
    def form(self) -> Expression:
        """The program without the values of its constants."""
        if not self.constants:
            return self
        return Expression(tuple(rule._replace(value=None) for rule in self.rules))

    def __str__(self) -> str:
        pieces: list[str] = []
        unfinished: list[list[str]] = []  # the literals that each open rule has yet to print
        for rule in self.rules:
            unfinished.append(list(reversed(rule.literals)))
            if rule.value is not None:
                unfinished[-1][0] += f"[{rule.value!r}]"
            while unfinished:
                pieces.append(unfinished[-1].pop())
                if unfinished[-1]:
                    break
                unfinished.pop()
        return "".join(pieces)

    def __repr__(self) -> str:
        return f"<Expression {self}>"
