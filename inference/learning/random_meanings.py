"""Programs with random meanings, whose outputs are distributions.

Where children are evaluated once and independently, a meaning is *lifted*: it takes their
distributions and returns its own, so caching values and merging equal ones work as for any other.
With variables, branches or recursion, the whole program is run once for each way that it can go.
"""

from __future__ import annotations

import itertools
import math
import random
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from functools import lru_cache, partial
from typing import Any, NamedTuple

from mentalese.grammar.cfg import Grammar
from mentalese.grammar.cfg.interpreter import Calls, Case, Interpreter, call
from mentalese.grammar.cfg.keys import strict_key
from mentalese.grammar.cfg.meanings import UNDEFINED, Meaning, Outputs, is_eager
from mentalese.grammar.cfg.purity import guarded
from mentalese.grammar.cfg.rules import Code
from mentalese.grammar.errors import LimitError
from mentalese.inference.learning.random_choices import (
    MAX_OUTCOMES,
    Choices,
    Enumerated,
    NotFinite,
    enumerate_runs,
)

MAX_RUNS = 100_000  # to enumerate one program on one input, its recursive calls included
_RUNS_BEFORE_ESTIMATING = 1_000
_REMEMBERED = 20_000


class Simulator(NamedTuple):
    """A distribution that can only be drawn from."""

    draw: Callable[[random.Random], object]


Distribution = Enumerated | Simulator


def jointly(parts: Sequence[object]) -> Iterator[tuple[tuple[Any, ...], float]] | None:
    """Every joint outcome of independent `parts`, or None if they cannot be listed."""
    tables = [part.outcomes for part in parts if isinstance(part, Enumerated)]
    if len(tables) < len(parts) or math.prod(map(len, tables)) > MAX_OUTCOMES:
        return None
    return (
        (tuple(value for value, _ in row), math.prod(probability for _, probability in row))
        for row in itertools.product(*tables)
    )


def not_finite(what: str, advice: str = "") -> LimitError:
    return LimitError(f"{what} are not finite, or have more than {MAX_OUTCOMES:,} outcomes{advice}")


def certain(inputs: Outputs) -> Outputs:
    """Inputs as lifted meanings take them."""
    return tuple(Enumerated([(value, 1.0)]) for value in inputs)


class RandomMeaning:
    """A meaning that may call `pyro.sample`, with the distributions that it was found to have."""

    def __init__(self, name: str, function: Callable[..., Any]) -> None:
        self.name, self.function = name, function
        self.always_finite = True  # so far
        self._known: dict[Hashable, Enumerated | None] = {}

    def distribution(self, arguments: Sequence[Any]) -> Enumerated | None:
        """The distribution of its value, or None if that cannot be listed."""
        if len(self._known) > _REMEMBERED:
            self._known.clear()
        if (key := strict_key(arguments)) not in self._known:
            try:
                self._known[key] = enumerate_runs(lambda _: call(self.function, arguments))
            except NotFinite:
                self._known[key], self.always_finite = None, False
        return self._known[key]

    def lifted(self, exact: bool, *children: Enumerated | None) -> Enumerated | None:
        """The same from its children's distributions. If `exact`, None is an error."""
        found = self._mixture(children)
        if found is None and exact:
            raise not_finite(f"the random choices under {self.name}")
        return found

    def _mixture(self, children: Sequence[Enumerated | None]) -> Enumerated | None:
        if (cases := jointly(children)) is None:
            return None
        outcomes: list[tuple[Any, float]] = []
        for arguments, weight in cases:
            if (part := self.distribution(arguments)) is None or len(outcomes) > MAX_OUTCOMES:
                return None
            outcomes += [(value, weight * probability) for value, probability in part.outcomes]
        return Enumerated(outcomes)


def lifted_meanings(grammar: Grammar, exact: bool) -> dict[str, Meaning]:
    """The meanings of an eager grammar, as functions of distributions."""
    return _wrapped(grammar, lambda meaning: partial(meaning.lifted, exact))


def _wrapped(grammar: Grammar, wrap: Callable[[RandomMeaning], Meaning]) -> dict[str, Meaning]:
    meanings: Mapping[str, Meaning] = guarded(grammar.meanings, may_vary=True)
    return {n: wrap(RandomMeaning(n, m)) if callable(m) else m for n, m in meanings.items()}


class RandomInterpreter(Interpreter):
    """Gives a `Distribution` for each input. If `exact`, it must be `Enumerated`."""

    def __init__(self, grammar: Grammar, inputs: Outputs, exact: bool) -> None:
        meanings = _wrapped(grammar, lambda meaning: partial(self._outcome, meaning))
        rules, max_calls = grammar.rules, grammar.max_calls
        super().__init__(rules, meanings, inputs, remember=False, max_calls=max_calls)
        self._exact = exact
        self._lifted = None
        if is_eager(rules, grammar.meanings):
            lifted = lifted_meanings(grammar, exact)
            self._lifted = Interpreter(rules, lifted, certain(inputs), remember=True)
        self._remembered = lru_cache(0 if exact else 1_000)(self._distributions)
        self._choices = Choices(None)  # those of the run under way, which follows a script
        self._rng: random.Random | None = None  # or else, if this is set, draws
        self._results: dict[Hashable, Enumerated] = {}
        self._runs_left = 0

    def run(self, code: Code, ends: list[int] | None = None) -> Outputs:
        return self._distributions(code) if self._constants else self._remembered(code)

    def _distributions(self, code: Code) -> Outputs:
        ends = self._rules.subtree_ends(code)
        if self._lifted:
            found = self._lifted.run(code, ends)
        else:
            found = tuple(self._enumerated(code, ends, given) for given in self._inputs)
        return tuple(
            listed or Simulator(partial(self._draw, code, ends, given))
            for listed, given in zip(found, self._inputs, strict=True)
        )

    def _draw(self, code: Code, ends: list[int], given: object, rng: random.Random) -> object:
        self._rng = rng
        self._allow_depth_of(code)
        case = Case(given, {}, Calls(given, self._max_calls))
        with Choices(None):
            return self._values(code, ends, 0, [case], 1)[0]

    def _enumerated(self, code: Code, ends: list[int], given: object) -> Enumerated | None:
        self._rng, self._results = None, {}
        self._runs_left = MAX_RUNS if self._exact else _RUNS_BEFORE_ESTIMATING
        self._allow_depth_of(code)
        try:
            results = self._results_of(
                code, ends, Case(given, {}, Calls(given, self._max_calls)), 1
            )
        except NotFinite:
            if not self._exact:
                return None
            advice = "; a lower max_calls may help" if self._recursive else ""
            raise not_finite(f"the random choices of {self._rules.decode(code)}", advice) from None
        return Enumerated((value, probability) for (value, _), probability in results.outcomes)

    def _results_of(self, code: Code, ends: list[int], case: Case, depth: int) -> Enumerated:
        """The joint distribution of the program's value and of the recursive calls then left.

        Keeping these lets a recursive call be one choice, however many paths lie under it.
        """

        def run_once(choices: Choices) -> tuple[object, int]:
            self._runs_left -= 1
            if self._runs_left < 0:
                raise NotFinite
            self._choices, calls = choices, Calls(case.calls.input, case.calls.left)
            (value,) = self._values(code, ends, 0, [Case(case.input, {}, calls)], depth)
            return value, 0 if value is UNDEFINED else calls.left

        key = strict_key(case.input), case.calls.left
        if key not in self._results:
            outer = self._choices
            self._results[key] = enumerate_runs(run_once)
            self._choices = outer
        return self._results[key]

    def _rerun(self, code: Code, ends: list[int], cases: list[Case], depth: int) -> Outputs:
        if self._rng:
            return super()._rerun(code, ends, cases, depth)
        (case,) = cases
        value, case.calls.left = self._pick(self._results_of(code, ends, case, depth))
        return (value,)

    def _outcome(self, meaning: RandomMeaning, *arguments: object) -> object:
        """One value of a meaning. Picking from its distribution is far quicker than Pyro."""
        plain = meaning.always_finite and not any(map(callable, arguments))
        distribution = meaning.distribution(arguments) if plain else None
        return self._pick(distribution) if distribution else meaning.function(*arguments)

    def _pick(self, distribution: Enumerated) -> Any:
        if len(distribution.outcomes) == 1:
            return distribution.outcomes[0][0]
        if self._rng:
            return distribution.draw(self._rng)
        return distribution.outcomes[self._choices.choose(distribution.probabilities)][0]
