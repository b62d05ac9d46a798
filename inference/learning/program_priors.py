"""Priors over programs that a grammar's weights cannot express."""

from __future__ import annotations

import math
import numbers
from collections import Counter
from collections.abc import Callable, Mapping, Sequence

from mentalese.grammar.cfg import Expression, Grammar
from mentalese.grammar.errors import ModelError, check_known
from mentalese.inference.learning.metropolis import check_log


class RationalRules:
    """For `learn(log_prior=)`: each nonterminal's weights are Dirichlet, and are integrated out.

    So a program that uses a production once is likelier to use it again. The grammar's weights
    then only guide the sampler, except that a production of weight 0 is left out. This is the
    prior of Goodman, Tenenbaum, Feldman and Griffiths (2008).

    Parameters
    ----------
    concentration : float or dict
        The Dirichlet's parameter for every production, or a dict by production in which those
        not named have 1. The lower it is, the more reuse is favoured.

    Examples
    --------
    >>> bits = mt.Grammar(
    ...     's: "0" s -> more | "1" -> stop', meanings={"more": lambda n: n + 1, "stop": lambda: 0}
    ... )
    >>> flat = lambda value: 0.0
    >>> posterior = mt.learn(bits, log_likelihood=flat, log_prior=mt.RationalRules(1), max_size=2)
    >>> round(posterior.probability("01"), 3)  # 1/6 against 1/2
    0.25
    """

    def __init__(self, concentration: float | Mapping[str, float] = 1.0) -> None:
        given = concentration.values() if isinstance(concentration, Mapping) else [concentration]
        for value in given:
            if not isinstance(value, numbers.Real) or not 0 < float(value) < math.inf:
                raise ModelError(f"a concentration must be a positive number, not {value!r:.60}")
        self.concentration = (
            dict(concentration) if isinstance(concentration, Mapping) else concentration
        )

    def log_prior(self, grammar: Grammar, program: Expression | str) -> float:
        """The log of a program's probability under this prior.

        Parameters
        ----------
        grammar : Grammar
            The grammar whose weights are integrated out.
        program : Expression or str
            A program, or its text.

        Returns
        -------
        float
            What takes the place of ``grammar.log_prior(program)``.

        Examples
        --------
        >>> bits = mt.Grammar('s: "0" s -> more | "1" -> stop')
        >>> round(mt.RationalRules(1).log_prior(bits, "01"), 3)  # log(1/2 * 1/3)
        -1.792
        """
        program = grammar.expression(program)
        return grammar.log_prior(program) + IntegratedWeights(self, grammar)(program)

    def __repr__(self) -> str:
        return f"RationalRules({self.concentration!r})"


class IntegratedWeights:
    """What a `RationalRules` adds to a program's log prior under one grammar's weights."""

    def __init__(self, prior: RationalRules, grammar: Grammar) -> None:
        names, given = grammar.productions.names, prior.concentration
        if isinstance(given, Mapping):
            check_known("production", given, names, ModelError)
        self._log_theta = dict(zip(names, grammar.productions.log_theta().tolist(), strict=True))
        self._nonterminal = {rule.name: rule.nonterminal for rule in grammar.rules.written}
        self._concentration = {
            name: float(given.get(name, 1) if isinstance(given, Mapping) else given)
            for name in names
            if self._log_theta[name] > -math.inf
        }
        self._total = dict.fromkeys(self._nonterminal.values(), 0.0)
        for name, concentration in self._concentration.items():
            self._total[self._nonterminal[name]] += concentration

    def __call__(self, program: Expression) -> float:
        # Pólya's urn: each use of a production makes the next one likelier.
        uses, expansions = Counter[str](), Counter[str]()
        added = 0.0
        for name in program.productions:
            if name not in self._concentration:
                return -math.inf
            nonterminal = self._nonterminal[name]
            favouring = self._concentration[name] + uses[name]
            in_all = self._total[nonterminal] + expansions[nonterminal]
            added += math.log(favouring / in_all) - self._log_theta[name]
            uses[name] += 1
            expansions[nonterminal] += 1
        return added


_Term = Callable[[Expression], float] | RationalRules
LogPrior = _Term | Sequence[_Term]


def may_forbid(given: LogPrior | None) -> bool:
    """Whether it holds a function of the user's, which could rule out what is unsafe to run."""
    return any(map(callable, given if isinstance(given, Sequence) else [given]))


def added_prior(given: LogPrior | None, grammar: Grammar) -> Callable[[Expression], float] | None:
    """`learn`'s `log_prior` as one function, which is added to the grammar's log prior."""
    if given is None:
        return None
    terms = list(given) if isinstance(given, Sequence) else [given]
    if sum(isinstance(term, RationalRules) for term in terms) > 1:
        raise ModelError("log_prior has RationalRules twice, but weights are integrated out once")
    functions = [
        IntegratedWeights(t, grammar) if isinstance(t, RationalRules) else t for t in terms
    ]
    if not all(callable(one) and not isinstance(one, type) for one in functions):
        raise ModelError(
            "log_prior must be a function of a program, RationalRules(concentration) or a list "
            f"of those, not {given!r:.60}"
        )
    return lambda program: sum(check_log(one(program), "log_prior") for one in functions)
