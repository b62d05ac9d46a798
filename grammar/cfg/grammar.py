"""A probabilistic context-free grammar of programs, with what they mean."""

from __future__ import annotations

import copy
import html
import math
import numbers
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from types import MappingProxyType
from typing import Any

import numpy as np

from mentalese.grammar.cfg import analysis
from mentalese.grammar.cfg.drawing import Drawer
from mentalese.grammar.cfg.limits import MAX_DRAWN
from mentalese.grammar.cfg.meanings import Meaning, check_inputs, check_meanings, run
from mentalese.grammar.cfg.rules import Expression, Rules
from mentalese.grammar.cfg.sizes import ALL_SIZES, check_max_size, shortest_first, size_forest
from mentalese.grammar.cfg.strings import string_forest
from mentalese.grammar.cfg.text import read_rules
from mentalese.grammar.errors import (
    LanguageError,
    LimitError,
    ProgramError,
    unknown,
    warn,
    whole_number,
)
from mentalese.grammar.forest import ProgramSet, Weights
from mentalese.grammar.productions import LAPSE, Production, Productions

_NO_INPUT: Any = object()


class Grammar:
    """An immutable language of thought, written in Lark's syntax.

        sums = Grammar(
            '''
            s: "(" s "+" s ")" -> add
             | "x"             -> x
             | "1"             -> one
            ''',
            meanings={"add": lambda a, b: a + b, "x": INPUT, "one": lambda: 1},
            weights={"x": 2},
        )
        sums.evaluate("(x+1)", 3)

    The first rule starts, and an alias names a production. A meaning takes the value of each
    nonterminal in its production, and must not change them; a grammar of strings needs none.
    Weights default to 1 and are normalised within a nonterminal. Two grammars are equal if their
    productions and weights are: functions cannot be compared.
    """

    _capped: tuple[int, Weights] | None  # the last `max_size` sampled under, and its weights

    def __init__(
        self,
        text: str,
        *,
        meanings: Mapping[str, Meaning] | None = None,
        weights: Mapping[str, float] | None = None,
        name: str = "custom",
    ) -> None:
        if not isinstance(name, str) or not name:
            raise LanguageError(f"a grammar's name must be text, not {name!r}")
        self._name, self._text = name, text
        self._written = self._rules = read_rules(text)
        self._weights = {rule.name: 1.0 for rule in self._written}
        self._set_weights({} if weights is None else weights)
        self._set_meanings(meanings)

    @property
    def name(self) -> str:
        return self._name

    @property
    def rules(self) -> Rules:
        """The rules, in the order of `productions`."""
        return self._rules

    @property
    def productions(self) -> Productions:
        return self._productions

    @property
    def removable(self) -> tuple[str, ...]:
        """The productions that `without` takes."""
        return self.productions.names

    @property
    def meanings(self) -> Mapping[str, Meaning]:
        if self._meanings is None:
            raise LanguageError(f"the grammar {self.name} has no meanings, so it cannot be run")
        return MappingProxyType(self._meanings)

    def programs(self, string: str) -> ProgramSet[Expression]:
        """Every program that prints as `string`."""
        return ProgramSet(string_forest(self.rules, [string]), self.productions, repr(string))

    def parse(self, text: str) -> Expression:
        """The one program that prints as `text`."""
        found = self.programs(text)
        if found.count == 0:
            raise ProgramError(f"no program of the grammar prints as {text!r}; spaces count")
        if found.count > 1:
            raise ProgramError(
                f"{text!r} is ambiguous: {found.count:,} programs print so; programs() lists them"
            )
        return found[0]

    def evaluate(self, program: Expression | str, input: Any = _NO_INPUT) -> Any:
        """A program's value on one input. A random meaning gives a new draw each time."""
        given = None if input is _NO_INPUT else [input]
        inputs = check_inputs(list(self.meanings.values()), given)
        return run(self.expression(program), self.meanings, inputs)[0]

    def log_prior(self, program: Expression | str) -> float:
        """The log of the product of a program's weights."""
        log_theta = dict(zip(self.productions.names, self.productions.log_theta(), strict=True))
        return math.fsum(log_theta[name] for name in self.expression(program).productions)

    def expression(self, program: Expression | str) -> Expression:
        """`program`, parsed if it is text, and checked to be of this grammar."""
        if not isinstance(program, Expression):
            return self.parse(program)
        if not set(program.rules) <= set(self.rules):
            raise ProgramError(f"{program} is a program of another grammar")
        return program

    def enumerate(self, *, max_size: int | None = None) -> Iterator[Expression]:
        """Every program, shortest first and lazily."""
        cap = math.inf if max_size is None else whole_number("max_size", max_size, 1)
        return shortest_first(self.rules, min(cap, analysis.largest_size(self.rules)))

    def sample(
        self, *, max_size: int | None = None, seed: int | np.random.Generator | None = None
    ) -> Expression:
        """A program drawn by the weights, given that it ends, or that it is within `max_size`."""
        rng = np.random.default_rng(seed)
        if max_size is not None:
            cap = check_max_size(self.rules, max_size)
            if self._capped is None or self._capped[0] != cap:
                forest = size_forest(self.rules, cap)
                self._capped = cap, Weights(forest, self.productions.log_theta())
            weights = self._capped[1]
            drawn: Expression = weights.forest.program(weights.sample(ALL_SIZES, rng))
            return drawn
        ending, drawer = self._ending
        if ending < 1 - 1e-6:
            warn(
                f"only {ending:.4g} of the grammar's probability is on programs that terminate; "
                "this draw is from among those"
            )
        code = drawer.draw(self.rules[0].nonterminal, MAX_DRAWN, rng.random)
        if code is None:
            raise LimitError(f"the program drawn passed {MAX_DRAWN:,} productions; give max_size")
        return drawer.decode(code)

    def with_weights(self, weights: Mapping[str, float]) -> Grammar:
        """A new grammar in which `weights`, such as a fit's `theta`, replace those they name."""
        derived = copy.copy(self)
        derived._set_weights(weights)
        return derived

    def without(self, productions: Iterable[str], *, name: str | None = None) -> Grammar:
        """A new grammar that lacks these productions, and any that no program can then use."""
        gone = [productions] if isinstance(productions, str) else list(productions)
        for production in gone:
            if production not in self.removable:
                raise LanguageError(unknown("production", production, self.removable))
        derived = copy.copy(self)
        derived._name = name or f"{self.name}-pruned"
        kept = tuple(rule for rule in self.rules if rule.name not in gone)
        derived._rules = analysis.useful(kept, self.rules[0].nonterminal)
        if not derived._rules:
            raise LanguageError(f"without {', '.join(gone)} the grammar has no program left")
        derived._set_weights({})
        derived._set_meanings(self._meanings)
        return derived

    def to_dict(self) -> dict[str, Any]:
        """The definition as JSON can hold it, which is without the meanings."""
        removed = [rule.name for rule in self._written if rule not in self.rules]
        weights = dict(self._weights)
        return {"name": self.name, "text": self._text, "weights": weights, "removed": removed}

    @classmethod
    def from_dict(
        cls, definition: Mapping[str, Any], meanings: Mapping[str, Meaning] | None = None
    ) -> Grammar:
        """The grammar that `to_dict` described."""
        if missing := [k for k in ("name", "text", "weights", "removed") if k not in definition]:
            raise LanguageError(f"the grammar's definition lacks: {', '.join(missing)}")
        whole = cls(definition["text"])
        grammar = whole.without(definition["removed"], name=definition["name"])
        grammar._set_weights(definition["weights"])
        grammar._set_meanings(meanings)
        return grammar

    def _by_production(self, kind: str, table: Any) -> dict[str, Any]:
        if not hasattr(table, "keys") or hasattr(table, "columns"):
            raise LanguageError(f"{kind} must be a dict by production, not {type(table).__name__}")
        for name, _ in table.items():
            if name not in self._weights and name != LAPSE:
                raise LanguageError(f"{kind}: {unknown('production', name, self._weights)}")
        return {name: value for name, value in table.items() if name != LAPSE}

    def _set_weights(self, weights: Mapping[str, float]) -> None:
        self._weights = dict(self._weights)
        for name, weight in self._by_production("weights", weights).items():
            if not isinstance(weight, numbers.Real) or not 0 <= float(weight) < math.inf:
                raise LanguageError(f"the weight of {name} must be 0 or more, not {weight!r}")
            self._weights[name] = float(weight)
        self._productions = Productions(
            tuple(Production(n, family, family, self._weights[n]) for n, family, *_ in self.rules)
        )
        self._theta = np.exp(self._productions.log_theta())
        if self.rules[0].nonterminal not in analysis.least_sizes(
            tuple(rule for rule in self.rules if self._weights[rule.name])
        ):
            raise LanguageError("under these weights no program has any probability")
        self._capped = None
        vars(self).pop("_ending", None)

    def _set_meanings(self, meanings: Mapping[str, Meaning] | None) -> None:
        self._meanings = None
        if meanings is not None:
            checked = check_meanings(self.rules, self._by_production("meanings", meanings))
            self._meanings = dict(zip(self.productions.names, checked, strict=True))

    @cached_property
    def _ending(self) -> tuple[float, Drawer]:
        """The probability that a derivation ends, and a drawer of those that do."""
        weights = analysis.finishing_weights(self.rules, self._theta)
        of_start = self.productions.nonterminals[self.rules[0].nonterminal]
        return float(weights[of_start].sum()), Drawer(self.rules, weights)

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Grammar)
            and self.rules == other.rules
            and np.allclose(self._theta, other._theta, rtol=1e-12, atol=0)
        )

    def __hash__(self) -> int:
        return hash(self.rules)

    def __repr__(self) -> str:
        return f"<Grammar {self.name}: {' '.join(self.productions.names)}>"

    def _repr_html_(self) -> str:
        rows = "".join(
            f"<tr><th>{rule.name}</th>"
            f"<td><code>{html.escape(f'{rule.nonterminal}: {rule.expansion}')}</code></td>"
            f"<td>{weight:.4g}</td></tr>"
            for rule, weight in zip(self.rules, self._theta, strict=True)
        )
        head = "<tr><th>production</th><th>rule</th><th>weight</th></tr>"
        return f"<p><b>{html.escape(self.name)}</b></p><table>{head}{rows}</table>"
