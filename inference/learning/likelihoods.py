"""Ready likelihoods. Each is a function from a program's outputs to a log probability."""

from __future__ import annotations

import math
import numbers
import operator
from collections import Counter
from collections.abc import Callable, Iterable, Sequence, Set, Sized
from itertools import compress
from typing import Any

import numpy as np

from mentalese.grammar.cfg.keys import loose_key
from mentalese.grammar.cfg.meanings import UNDEFINED, listed
from mentalese.grammar.errors import DataError, ModelError, whole_number
from mentalese.model.likelihoods.sampling_assumptions import strong_sampling, weak_sampling


class Pointwise:
    """A likelihood with a term for each observation, which depends on one output.

    A random program is run afresh for each, so its likelihood is a product of small sums.
    """

    def __init__(self, observed: Iterable[Any]) -> None:
        self.observed = listed("observed", observed)

    def term(self, output: Any, at: int) -> float:
        """The log probability of observation number `at`, given the output."""
        raise NotImplementedError

    def __call__(self, outputs: Sequence[Any]) -> float:
        self.check_count(len(outputs))
        return sum(map(self.term, outputs, range(len(outputs))))

    def check_count(self, count: int) -> None:
        if count != len(self.observed):
            raise DataError(f"there are {count} inputs but {len(self.observed)} observations")


class Terms(Pointwise):
    """The user's own function for each observation."""

    def term(self, output: Any, at: int) -> float:
        return float(self.observed[at](output))


class NoisyMatch(Pointwise):
    """Each observation is the program's output with probability `reliability`.

    Otherwise it is any of `outcomes` equally likely things. An undefined output is a miss.
    """

    def __init__(self, observed: Iterable[Any], *, reliability: float, outcomes: int) -> None:
        super().__init__(observed)
        _check_probability("reliability", reliability)
        guess = (1 - reliability) / whole_number("outcomes", outcomes, 1, error=ModelError)
        self._hit, self._miss = _log(reliability + guess), _log(guess)
        self._keys = tuple(map(loose_key, self.observed))
        self._simple = all(isinstance(key, int | float | str) for key in self._keys)

    def term(self, output: Any, at: int) -> float:
        return self._hit if loose_key(output) == self._keys[at] else self._miss

    def __call__(self, outputs: Sequence[Any]) -> float:
        # Counting matches with == is several times quicker, and the same for simple values.
        simple = self._simple and _SIMPLE.issuperset(map(type, outputs))
        if not simple or len(outputs) != len(self._keys):
            return super().__call__(outputs)
        hits: int = sum(map(operator.eq, outputs, self._keys))
        misses = len(outputs) - hits
        return hits * self._hit + (misses and misses * self._miss)


class Gaussian(Pointwise):
    """Each observation is the output plus normal noise. An undefined or NaN output is ruled out."""

    def __init__(self, observed: Iterable[float], *, sd: float) -> None:
        super().__init__(observed)
        for value in self.observed:
            if not isinstance(value, numbers.Real) or not math.isfinite(value):
                raise DataError(f"observed must hold finite numbers, not {value!r}")
        if not isinstance(sd, int | float | np.number) or not 0 < sd < math.inf:
            raise ModelError(f"sd must be a positive number, not {sd!r}")
        self._sd = float(sd)
        self._peak = -math.log(sd * math.sqrt(2 * math.pi))

    def term(self, output: Any, at: int) -> float:
        if output is UNDEFINED:
            return -math.inf
        try:
            distance: float = (float(output) - self.observed[at]) / self._sd
        except OverflowError:
            return -math.inf
        return -math.inf if math.isnan(distance) else self._peak - distance * distance / 2


class OfConcept:
    """A likelihood of examples of a concept, which is a set or a truth value for each input."""

    def __init__(
        self, examples: Iterable[Any], domain: Iterable[Any] | None, noise: float, *others: Any
    ) -> None:
        _check_probability("noise", noise)
        self._noise = noise
        self._examples = Counter(_items("examples", examples))
        self._order = None if domain is None else _items("domain", domain)
        self._domain = None if self._order is None else frozenset(self._order)
        for item in (*self._examples, *others):
            if self._domain is not None and item not in self._domain:
                raise DataError(f"the example {item!r} is not in the domain")

    def check_inputs(self, inputs: Sequence[Any]) -> None:
        if self._order is None or loose_key(self._order) != loose_key(inputs):
            raise DataError("give the same list as domain and as inputs, in the same order")

    def _members(self, concept: Any) -> Set[Any] | range:
        if concept is UNDEFINED:
            return frozenset()
        if isinstance(concept, Set | range):
            return concept if self._domain is None else self._domain.intersection(concept)
        truths = concept.tolist() if isinstance(concept, np.ndarray) else concept
        if (
            self._order is None
            or not isinstance(truths, tuple | list)
            or len(truths) != len(self._order)
            or not all(truth is UNDEFINED or isinstance(truth, bool | np.bool_) for truth in truths)
        ):
            raise ModelError(
                "a concept must be a set, or True or False for each item of domain, "
                f"not {concept!r:.60}"
            )
        return frozenset(compress(self._order, (t is not UNDEFINED and t for t in truths)))


class WeakSampling(OfConcept):
    """Items were chosen regardless of the concept and then labelled, wrongly with chance `noise`.

    `examples` were labelled as members and `counterexamples` as not.
    """

    def __init__(
        self,
        examples: Iterable[Any],
        *,
        counterexamples: Iterable[Any] = (),
        domain: Iterable[Any] | None = None,
        noise: float = 0.0,
    ) -> None:
        self._counterexamples = _items("counterexamples", counterexamples)
        super().__init__(examples, domain, noise, *self._counterexamples)

    def __call__(self, concept: Any) -> float:
        members = self._members(concept)
        wrong = sum(times for item, times in self._examples.items() if item not in members)
        wrong += sum(item in members for item in self._counterexamples)
        right = self._examples.total() + len(self._counterexamples) - wrong
        return float(weak_sampling(right, wrong, self._noise))


class StrongSampling(OfConcept):
    """Examples were drawn evenly from the concept or, with chance `noise`, from all of `domain`.

    So of two concepts that hold them, the smaller is the likelier.
    """

    def __init__(
        self, examples: Iterable[Any], *, domain: Iterable[Any] | None = None, noise: float = 0.0
    ) -> None:
        super().__init__(examples, domain, noise)
        if noise and self._domain is None:
            raise ModelError("noise needs a domain for the stray examples to come from")

    def __call__(self, concept: Any) -> float:
        members = self._members(concept)
        inside = sum(times for item, times in self._examples.items() if item in members)
        outside = self._examples.total() - inside
        domain_size = len(self._domain) if self._domain else math.inf
        return float(strong_sampling(inside, outside, len(members), domain_size, self._noise))


LogLikelihood = Callable[[Any], float] | Sequence[Callable[[Any], float]]

_SIMPLE = frozenset({int, float, bool, str, type(UNDEFINED)})


def _items(name: str, items: Iterable[Any]) -> tuple[Any, ...]:
    """Like `listed`, but there may be none, and in any order."""
    if isinstance(items, Set) or (isinstance(items, Sized) and len(items) == 0):
        return tuple(items)
    return listed(name, items)


def _log(probability: float) -> float:
    return math.log(probability) if probability > 0 else -math.inf


def _check_probability(name: str, value: object) -> None:
    if not isinstance(value, numbers.Real) or not 0 <= float(value) <= 1:
        raise ModelError(f"{name} must be a probability from 0 to 1, not {value!r}")
