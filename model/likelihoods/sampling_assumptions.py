"""Strong and weak sampling: how the examples of a concept came to be shown.

Counts and sizes may be numbers, or NumPy arrays that broadcast, as for many concepts at once.
"""

from __future__ import annotations

from typing import TypeVar

from scipy.special import xlogy

from mentalese.grammar.arrays import Floats

Counts = TypeVar("Counts", float, Floats)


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
