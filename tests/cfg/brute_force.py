"""The obvious way to list and run a grammar's programs, and random grammars to try it on."""

import itertools
import math
from typing import NamedTuple

from hypothesis import assume, strategies as st

import mentalese as mt


class Tree(NamedTuple):
    rule: object
    children: tuple

    @property
    def names(self):
        return (self.rule.name, *(name for child in self.children for name in child.names))

    @property
    def text(self):
        texts = [*(child.text for child in self.children), ""]
        return "".join(a + b for a, b in zip(self.rule.literals, texts, strict=True))

    def prior(self, grammar):
        siblings = [p for p in grammar.productions if p.nonterminal == self.rule.nonterminal]
        own = grammar.productions[self.rule.name].weight / sum(p.weight for p in siblings)
        return own * math.prod(child.prior(grammar) for child in self.children)

    def value(self, grammar, given):
        meaning = grammar.meanings[self.rule.name]
        arguments = [child.value(grammar, given) for child in self.children]
        if any(argument is mt.UNDEFINED for argument in arguments):
            return mt.UNDEFINED
        try:
            return given if meaning is mt.INPUT else meaning(*arguments)
        except ArithmeticError:
            return mt.UNDEFINED


def trees(grammar, max_size):
    """Every program up to a size."""
    found = {}

    def of_size(nonterminal, size):
        if (nonterminal, size) not in found:
            found[nonterminal, size] = [
                Tree(rule, children)
                for rule in grammar.rules
                if rule.nonterminal == nonterminal
                for sizes in itertools.product(range(1, size), repeat=len(rule.children))
                if sum(sizes) == size - 1
                for children in itertools.product(*map(of_size, rule.children, sizes))
            ]
        return found[nonterminal, size]

    start = grammar.rules[0].nonterminal
    return [tree for size in range(1, max_size + 1) for tree in of_size(start, size)]


_MEANINGS = [
    [mt.INPUT, lambda: 0, lambda: 1.0, lambda: 2],
    [lambda a: -a, lambda a: a == 0, lambda a: len(repr(a))],
    [lambda a, b: a - b, lambda a, b: a / b, lambda a, b: a * b],
    [lambda a, b, c: b if a else c],
    [lambda a, b, c, d: a + 2 * b - c * d],
]
_SYMBOLS = st.sampled_from(["s", "t", '"a"', '"b"', '"ab"'])


@st.composite
def grammars(draw):
    """Two nonterminals, with empty, unit, long and ambiguous productions."""
    expansions = st.lists(st.lists(_SYMBOLS, max_size=4).map(" ".join), max_size=3, unique=True)
    lines, meanings, weights = [], {}, {}
    for nonterminal, base in (("s", '"b" t'), ("t", draw(st.sampled_from(['"a"', ""])))):
        alternatives = []
        for expansion in dict.fromkeys([base, *draw(expansions)]):
            name = f"p{len(meanings)}"
            arity = sum(symbol in ("s", "t") for symbol in expansion.split())
            meanings[name] = draw(st.sampled_from(_MEANINGS[arity]))
            weights[name] = draw(st.sampled_from([0.1, 1, 3]))
            alternatives.append(f"{expansion} -> {name}")
        lines.append(f"{nonterminal}: {' | '.join(alternatives)}")
    try:
        return mt.Grammar("\n".join(lines), meanings=meanings, weights=weights)
    except mt.LanguageError as error:
        if "are the same production" not in str(error):
            raise
        assume(False)
