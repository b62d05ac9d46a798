"""The distribution of a function that calls `pyro.sample`, found by trying every choice."""

from __future__ import annotations

import math
import random
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any

import torch
from pyro.poutine.messenger import Messenger
from pyro.poutine.util import site_is_subsample

from mentalese.grammar.cfg.keys import strict_key
from mentalese.grammar.errors import ModelError

MAX_OUTCOMES = 10_000
"""The most runs by which one function's distribution is enumerated."""

_MAX_CHOICES = 200  # in one run of a meaning, which may loop until a coin lands heads


class Enumerated:
    """A finite distribution, from values and their probabilities."""

    def __init__(self, outcomes: Iterable[tuple[Any, float]]) -> None:
        merged: dict[Hashable, tuple[Any, float]] = {}
        for value, probability in outcomes:
            if probability > 0:  # a long run's may underflow
                key = strict_key(value)
                merged[key] = value, probability + (merged[key][1] if key in merged else 0.0)
        self.outcomes = list(merged.values())
        self.probabilities = [probability for _, probability in self.outcomes]
        self._key = frozenset((key, probability) for key, (_, probability) in merged.items())

    def draw(self, rng: random.Random) -> Any:
        return rng.choices(self.outcomes, self.probabilities)[0][0]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Enumerated) and self._key == other._key

    def __hash__(self) -> int:
        return hash(self._key)


def enumerate_runs(run: Callable[[Choices], object]) -> Enumerated:
    """Call `run` once for every way that its choices can go, or raise `NotFinite`."""
    outcomes = []
    scripts: list[list[int]] = [[]]
    while scripts:
        with Choices(scripts.pop()) as choices:
            outcomes.append((run(choices), choices.probability))
        scripts += choices.untried
        if len(outcomes) + len(scripts) > MAX_OUTCOMES:
            raise NotFinite
    return Enumerated(outcomes)


class NotFinite(BaseException):
    """Abandons an enumeration. A meaning's own `except Exception` must not catch it."""


class Choices(Messenger):
    """Makes a meaning's choices by a script, then takes first options; with no script, at random.

    Pyro's own enumeration needs each site to have a name of its own, and a meaning that works on
    batches of tensors. Here a meaning is plain Python, run once a path.
    """

    def __init__(self, script: list[int] | None) -> None:
        super().__init__()
        self.script = script
        self._taken: list[int] = []
        self.untried: list[list[int]] = []
        self.probability = 1.0

    def _pyro_sample(self, site: dict[str, Any]) -> None:
        site["stop"] = True
        if site_is_subsample(site) or site["infer"].get("_deterministic"):
            return
        if site["is_observed"]:
            raise ModelError(f"a meaning observes {site['name']!r}; data belong in log_likelihood")
        if self.script is not None:
            site["value"] = self._pick(site["fn"])

    def _pick(self, distribution: Any) -> torch.Tensor:
        shape = distribution.batch_shape + distribution.event_shape
        while isinstance(distribution, torch.distributions.Independent):
            distribution = distribution.base_dist
        if not getattr(distribution, "has_enumerate_support", False):
            raise NotFinite
        try:
            support = distribution.enumerate_support(expand=True)
        except NotImplementedError:
            raise NotFinite from None
        # The elements of a batch are independent, so each is a choice of its own.
        columns = _probabilities(distribution, support).reshape(len(support), -1).T
        options = support.reshape(len(support), len(columns), -1)
        picks = [self.choose(column) for column in columns.tolist()]
        return torch.stack([options[pick, at] for at, pick in enumerate(picks)]).reshape(shape)

    def choose(self, probabilities: Sequence[float]) -> int:
        """The position of the option that this run takes."""
        script = self.script or []
        if len(self._taken) >= _MAX_CHOICES:
            raise NotFinite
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
