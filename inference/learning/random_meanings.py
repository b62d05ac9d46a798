"""Random meanings, lifted to plain functions of distributions.

A lifted meaning takes its children's distributions and returns its own, so caching values and
merging equal ones work as they do for any other meaning. Children are independent.
"""

from __future__ import annotations

import itertools
import math
import random
from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import Any

import torch
from pyro.poutine.messenger import Messenger
from pyro.poutine.util import site_is_subsample

from mentalese.grammar.cfg.interpreter import call
from mentalese.grammar.cfg.keys import strict_key
from mentalese.grammar.cfg.meanings import Meaning
from mentalese.grammar.errors import LimitError, ModelError

MAX_OUTCOMES = 10_000
"""The most runs by which one production's distribution is enumerated."""

_MAX_CHOICES = 200  # in one run of a meaning, which may loop until a coin lands heads
_REMEMBERED = 20_000


class Enumerated:
    """A finite distribution, from values and their probabilities."""

    def __init__(self, outcomes: Iterable[tuple[Any, float]]) -> None:
        merged: dict[Hashable, tuple[Any, float]] = {}
        for value, probability in outcomes:
            key = strict_key(value)
            merged[key] = value, probability + (merged[key][1] if key in merged else 0.0)
        self.outcomes = list(merged.values())
        self._key = frozenset((key, probability) for key, (_, probability) in merged.items())

    def draw(self, rng: random.Random) -> Any:
        return rng.choices(*zip(*self.outcomes, strict=True))[0]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Enumerated) and self._key == other._key

    def __hash__(self) -> int:
        return hash(self._key)


class Simulator:
    """A distribution that can only be drawn from: a meaning, and its arguments' distributions."""

    def __init__(self, meaning: Meaning, children: Sequence[Distribution]) -> None:
        self._meaning, self._children = meaning, children

    def draw(self, rng: random.Random) -> Any:
        arguments = [child.draw(rng) for child in self._children]
        with _Choices(None):
            return call(self._meaning, arguments)


Distribution = Enumerated | Simulator


def jointly(parts: Sequence[Distribution]) -> Iterator[tuple[tuple[Any, ...], float]] | None:
    """Every joint outcome of independent `parts`, or None if they cannot be listed."""
    tables = [part.outcomes for part in parts if isinstance(part, Enumerated)]
    if len(tables) < len(parts) or math.prod(map(len, tables)) > MAX_OUTCOMES:
        return None
    return (
        (tuple(value for value, _ in row), math.prod(probability for _, probability in row))
        for row in itertools.product(*tables)
    )


def not_finite(what: str) -> LimitError:
    return LimitError(f"{what} are not finite, or have more than {MAX_OUTCOMES:,} outcomes")


def lift(name: str, meaning: Meaning, exact: bool) -> Meaning:
    """`meaning` as a function of distributions. If `exact`, it must always give an `Enumerated`."""
    if not callable(meaning):
        return meaning
    known: dict[Hashable, Enumerated | None] = {}

    def enumerated(children: Sequence[Distribution]) -> Enumerated | None:
        if (cases := jointly(children)) is None:
            return None
        outcomes: list[tuple[Any, float]] = []
        if len(known) > _REMEMBERED:
            known.clear()
        for arguments, weight in cases:
            if (key := strict_key(arguments)) not in known:
                known[key] = _enumerate(meaning, arguments)
            if (finite := known[key]) is None or len(outcomes) > MAX_OUTCOMES:
                return None
            outcomes += [(value, weight * probability) for value, probability in finite.outcomes]
        return Enumerated(outcomes)

    def lifted(*children: Distribution) -> Distribution:
        finite = enumerated(children)
        if finite is None and exact:
            raise not_finite(f"the random choices under {name}")
        return finite or Simulator(meaning, children)

    return lifted


def _enumerate(meaning: Meaning, arguments: Sequence[Any]) -> Enumerated | None:
    """Run `meaning` once for every way that its choices can go."""
    outcomes = []
    scripts: list[list[int]] = [[]]
    while scripts:
        try:
            with _Choices(scripts.pop()) as choices:
                outcomes.append((call(meaning, arguments), choices.probability))
        except _Endless:
            return None
        scripts += choices.untried
        if len(outcomes) + len(scripts) > MAX_OUTCOMES:
            return None
    return Enumerated(outcomes)


class _Endless(BaseException):
    """Abandons a run. A meaning's own `except Exception` must not catch it."""


class _Choices(Messenger):
    """Makes a meaning's choices by a script, then takes first options; with no script, at random.

    Pyro's own enumeration needs each site to have a name of its own, and a meaning that works on
    batches of tensors. Here a meaning is plain Python, run once a path.
    """

    def __init__(self, script: list[int] | None) -> None:
        super().__init__()
        self._script = script
        self._taken: list[int] = []
        self.untried: list[list[int]] = []
        self.probability = 1.0

    def _pyro_sample(self, site: dict[str, Any]) -> None:
        site["stop"] = True
        if site_is_subsample(site) or site["infer"].get("_deterministic"):
            return
        if site["is_observed"]:
            raise ModelError(f"a meaning observes {site['name']!r}; data belong in log_likelihood")
        if self._script is not None:
            site["value"] = self._pick(site["fn"], self._script)

    def _pick(self, distribution: Any, script: list[int]) -> torch.Tensor:
        shape = distribution.batch_shape + distribution.event_shape
        while isinstance(distribution, torch.distributions.Independent):
            distribution = distribution.base_dist
        if not getattr(distribution, "has_enumerate_support", False):
            raise _Endless
        try:
            support = distribution.enumerate_support(expand=True)
        except NotImplementedError:
            raise _Endless from None
        # The elements of a batch are independent, so each is a choice of its own.
        columns = _probabilities(distribution, support).reshape(len(support), -1).T
        options = support.reshape(len(support), len(columns), -1)
        picks = [self._choose(column, script) for column in columns.tolist()]
        return torch.stack([options[pick, at] for at, pick in enumerate(picks)]).reshape(shape)

    def _choose(self, probabilities: list[float], script: list[int]) -> int:
        if len(self._taken) >= _MAX_CHOICES:
            raise _Endless
        if len(self._taken) < len(script):
            pick = script[len(self._taken)]
        else:
            pick, *others = (at for at, probability in enumerate(probabilities) if probability > 0)
            self.untried += [[*self._taken, other] for other in others]
        self._taken.append(pick)
        self.probability *= probabilities[pick] / math.fsum(probabilities)
        return pick


def _probabilities(distribution: Any, support: torch.Tensor) -> Any:
    # `log_prob` clamps these, which would make an impossible choice possible.
    kinds = torch.distributions
    if isinstance(distribution, kinds.Bernoulli):
        heads = distribution.probs.double()
        return torch.stack([1 - heads, heads])
    if isinstance(distribution, kinds.Categorical | kinds.OneHotCategorical):
        return distribution.probs.movedim(-1, 0)
    return distribution.log_prob(support).double().exp()
