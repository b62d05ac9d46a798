"""Strong and weak sampling: how the examples of a concept came to be shown.

Counts and sizes may be numbers, or NumPy arrays that broadcast, as for many concepts at once.
"""

from __future__ import annotations

from collections.abc import Sequence, Set
from typing import Any, TypeVar

import numpy as np
from scipy.special import xlogy

from mentalese.grammar.arrays import Floats
from mentalese.grammar.cfg import UNDEFINED
from mentalese.grammar.errors import ModelError

Counts = TypeVar("Counts", float, Floats)


def concept_members(concept: object, domain: Sequence[object] | None) -> Set[Any] | range:
    """The members of a concept, which is a set, or a truth value for each item of `domain`."""
    if concept is UNDEFINED:
        return frozenset()
    if isinstance(concept, Set | range):
        return concept
    truths = concept.tolist() if isinstance(concept, np.ndarray) else concept
    if domain is not None and isinstance(truths, tuple | list) and len(truths) == len(domain):
        known = [truth is not UNDEFINED and truth for truth in truths]
        if all(isinstance(truth, bool | np.bool_) for truth in known):
            return {item for item, truth in zip(domain, known, strict=True) if truth}
    raise ModelError(
        f"a concept must be a set, or True or False for each item of domain, not {concept!r:.60}"
    )


def strong_sampling(
    inside: Counts, outside: Counts, size: Counts, domain_size: float, noise: float
) -> Counts:
    """The log likelihood of examples, of which `inside` are in a concept of `size` members.

    Each was drawn evenly from the concept or, with probability `noise`, from the whole domain.
    """
    stray = noise / domain_size
    members = size + (size == 0)  # an empty concept has no example inside it
    return xlogy(inside, stray + (1 - noise) / members) + xlogy(outside, stray)


def weak_sampling(right: Counts, wrong: Counts, noise: float) -> Counts:
    """The log likelihood of labels, of which `right` agree with a concept and `wrong` do not.

    The items were chosen regardless of the concept, and mislabelled with probability `noise`.
    """
    return xlogy(right, 1 - noise) + xlogy(wrong, noise)
