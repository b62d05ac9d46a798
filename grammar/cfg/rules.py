"""The rules of a grammar, and the programs made of them."""

from __future__ import annotations

import json
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple


class Rule(NamedTuple):
    """A production. Its `literals` stand before, between and after its `children`."""

    name: str
    nonterminal: str
    children: tuple[str, ...]
    literals: tuple[str, ...]

    @property
    def expansion(self) -> str:
        """The right-hand side, as Lark writes it."""
        parts = []
        for literal, child in zip(self.literals, (*self.children, ""), strict=True):
            parts += [literal and json.dumps(literal, ensure_ascii=False), child]
        return " ".join(part for part in parts if part)


Code = str
"""A program as one character a rule, parents first: strings are the quickest to cut and hash."""


class Rules(tuple[Rule, ...]):
    """A grammar's rules in the order of θ. The first belongs to the start symbol."""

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
        return "".join(chr(self.index(rule)) for rule in program.rules)

    def decode(self, code: Code) -> Expression:
        return Expression(tuple(self[ord(letter)] for letter in code))

    def subtree_ends(self, code: Code) -> list[int]:
        """For each position of a program, where the subtree that begins there stops."""
        ends = [0] * len(code)
        for at in range(len(code) - 1, -1, -1):
            end = at + 1
            for _ in self[ord(code[at])].children:
                end = ends[end]
            ends[at] = end
        return ends


@dataclass(frozen=True)
class Expression:
    """A program of a `Grammar`: its rules, each followed by those of its children.

    It is flat, so that no depth of nesting overflows the stack. `str` gives its text.
    """

    rules: tuple[Rule, ...]

    @property
    def size(self) -> int:
        """How many productions it uses."""
        return len(self.rules)

    @property
    def productions(self) -> tuple[str, ...]:
        """The names of its productions, parents first."""
        return tuple(rule.name for rule in self.rules)

    def __str__(self) -> str:
        pieces: list[str] = []
        unfinished: list[list[str]] = []  # the literals that each open rule has yet to print
        for rule in self.rules:
            unfinished.append(list(reversed(rule.literals)))
            while unfinished:
                pieces.append(unfinished[-1].pop())
                if unfinished[-1]:
                    break
                unfinished.pop()
        return "".join(pieces)

    def __repr__(self) -> str:
        return f"<Expression {self}>"
