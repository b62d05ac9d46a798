"""The obvious way to list and run programs with variables and recursion, and grammars to try.

It reads a table of productions, and shares nothing with the library's expanded rules.
"""

import itertools
import math
from functools import cache
from typing import NamedTuple

from hypothesis import strategies as st

import mentalese as mt


class Production(NamedTuple):
    """A child is a nonterminal, after the kinds that it binds: "n b" is bind{n, b}."""

    name: str
    nonterminal: str
    children: tuple
    meaning: object
    weight: float = 1


class Node(NamedTuple):
    production: Production
    children: tuple
    text: str
    prior: float


_ALWAYS = [
    Production("x", "n", (), mt.INPUT),
    Production("odd", "b", ("n",), lambda a: a % 2 == 1),
    Production("sum", "n", ("n n",), lambda f: f(0) + f(1)),
    Production("nvar", "n", (), None),
]
_SOMETIMES = [
    [Production("two", "n", (), lambda: 2)],
    [Production("div", "n", ("n", "n"), lambda a, b: a // b)],
    [Production("dec", "n", ("n",), lambda a: a - 1)],
    [Production("if", "n", ("b", "n", "n"), mt.IF)],
    [Production("f", "n", ("n",), mt.RECURSE)],
    [Production("or", "n", ("n", "n"), mt.lazy(lambda a, b: a() or b()))],
    [Production("let", "n", ("n", "n n"), lambda a, f: f(a))],
    [
        Production("pair", "n", ("b n n",), lambda f: f(True, 0) - f(False, 1)),
        Production("bvar", "b", (), None),
    ],
]


class Model(NamedTuple):
    productions: tuple
    max_bound: int
    max_calls: int

    def grammar(self, **options):
        lines = [
            f"{name}: " + " | ".join(_written(p) for p in self.productions if p.nonterminal == name)
            for name in "nb"
        ]
        return mt.Grammar(
            "\n".join(lines),
            meanings={p.name: p.meaning for p in self.productions if p.meaning},
            weights={p.name: p.weight for p in self.productions},
            max_bound=self.max_bound,
            max_calls=self.max_calls,
            **options,
        )

    def programs(self, max_size):
        @cache
        def of_size(child, outer, size):
            *kinds, nonterminal = child.split()
            scope = outer + tuple(kinds)
            if len(scope) > self.max_bound:
                return []
            head = "".join(f"{name}." for name in _names(scope)[len(outer) :])
            siblings = [p for p in self.productions if p.nonterminal == nonterminal]
            found = []
            for p in siblings:
                theta = p.weight / sum(sibling.weight for sibling in siblings)
                if p.meaning is None:
                    visible = [name for name in _names(scope) if name[0] == nonterminal]
                    if size == 1:
                        found += [Node(p, (), head + v, theta / len(visible)) for v in visible]
                    continue
                for sizes in itertools.product(range(1, size), repeat=len(p.children)):
                    if sum(sizes) == size - 1:
                        parts = map(of_size, p.children, [scope] * len(sizes), sizes)
                        for nodes in itertools.product(*parts):
                            text = f"{head}{p.name}({','.join(node.text for node in nodes)})"
                            prior = theta * math.prod(node.prior for node in nodes)
                            found.append(Node(p, nodes, text, prior))
            return found

        return [node for size in range(1, max_size + 1) for node in of_size("n", (), size)]

    def output(self, program, given):
        calls = itertools.count(1)

        def value(node, x, scope, values):
            def part(at):
                *kinds, _ = node.production.children[at].split()
                return lambda *bound: value(node.children[at], x, (*scope, *kinds), values + bound)

            meaning = node.production.meaning
            parts = [part(at) for at in range(len(node.children))]
            if meaning is mt.INPUT:
                return x
            if meaning is None:
                return values[_names(scope).index(node.text.split(".")[-1])]
            if meaning is mt.IF:
                return parts[1]() if parts[0]() else parts[2]()
            if meaning is mt.RECURSE:
                argument = parts[0]()
                if next(calls) > self.max_calls:
                    raise ArithmeticError
                return value(program, argument, (), ())
            if not callable(meaning):
                return meaning.function(*parts)
            binding = [" " in child for child in node.production.children]
            return meaning(*[f if binds else f() for f, binds in zip(parts, binding, strict=True)])

        try:
            return value(program, given, (), ())
        except ArithmeticError:
            return mt.UNDEFINED


def _names(scope):
    return [f"{kind}{scope[: at + 1].count(kind)}" for at, kind in enumerate(scope)]


def _written(production):
    if production.meaning is None:
        return f"VAR -> {production.name}"
    children = []
    for child in production.children:
        *kinds, body = child.split()
        children.append("".join(f"bind{{{kind}, " for kind in kinds) + body + "}" * len(kinds))
    inside = ' "," '.join(children)
    return f'"{production.name}(" {inside} ")" -> {production.name}'


@st.composite
def models(draw):
    groups = draw(st.lists(st.sampled_from(range(len(_SOMETIMES))), max_size=4, unique=True))
    test = Production("test", "n", ("b",), int)
    chosen = [*_ALWAYS, test, *(p for group in groups for p in _SOMETIMES[group])]
    weighted = [p._replace(weight=draw(st.sampled_from([1, 0.2, 3]))) for p in chosen]
    order = draw(st.permutations(weighted))
    return Model(tuple(order), draw(st.sampled_from([3, 2, 1, 0])), draw(st.integers(0, 4)))
