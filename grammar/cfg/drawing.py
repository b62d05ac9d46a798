"""Random programs, from the top down."""

from __future__ import annotations

from bisect import bisect
from collections.abc import Callable

import numpy as np

from mentalese.grammar.arrays import Floats
from mentalese.grammar.cfg import analysis
from mentalese.grammar.cfg.rules import Expression, Rules

Code = str
"""A program as one character a rule, parents first: strings are the quickest to cut and hash."""


class Drawer:
    """Draws programs under weights, which it normalises within each nonterminal."""

    def __init__(self, rules: Rules, weights: Floats) -> None:
        self._rules = rules
        self._letters = {rule: chr(at) for at, rule in enumerate(rules)}
        self._choices = {}
        for name, members in analysis.by_nonterminal(rules).items():
            possible = [at for at in members if weights[at] > 0]
            bounds = (np.cumsum(weights[possible])[:-1] / weights[possible].sum()).tolist()
            self._choices[name] = bounds, [(chr(at), rules[at].children[::-1]) for at in possible]

    def draw(self, nonterminal: str, limit: int, uniform: Callable[[], float]) -> Code | None:
        """A program of `nonterminal`, or None once it would pass the size `limit`."""
        code, pending = "", [nonterminal]
        while pending:
            bounds, options = self._choices[pending.pop()]
            letter, children = options[bisect(bounds, uniform())]
            code += letter
            pending += children
            if len(code) + len(pending) > limit:
                return None
        return code

    def decode(self, code: Code) -> Expression:
        return Expression(tuple(self._rules[ord(letter)] for letter in code))

    def encode(self, program: Expression) -> Code:
        return "".join(self._letters[rule] for rule in program.rules)
