"""Slips and recall by brute force: every program is run, and every sequence listed."""

import itertools
import math
from collections import Counter

import numpy as np
from grammar.brute_force import every_program, languages, longest_within, random_theta
from hypothesis import strategies as st


def text(sequence):
    return "".join(map(str, sequence))


def confusion(points, uniform, neighbour):
    """By intended point and click."""
    same = np.eye(points)
    beside = (np.roll(same, 1, axis=1) + np.roll(same, -1, axis=1)) / 2
    return (1 - uniform - neighbour) * same + uniform / points + neighbour * beside


class Listing:
    """`weights[z]` is W(z) under a start convention."""

    def __init__(self, language, length, theta, start, slips):
        self.language, self.length, self.theta = language, length, theta
        self.start, self.slips, self.points = start, slips, language.points
        self.weights = Counter()
        for program in every_program(language, length):
            weight = program.weight(theta) / (self.points if start == "any" else 1)
            for origin, emitted in enumerate(program.emits):
                if start in ("any", origin) or (start == "first" and emitted[0] == origin):
                    self.weights[emitted] += weight
        self.confusion = confusion(self.points, *slips)
        self.firsts = sorted({sequence[0] for sequence in self.weights})

    def joint(self, clicks):
        """W(z) times the chance of the later clicks, for each z that begins as they do."""
        return {
            meant: weight
            * math.prod(self.confusion[z, x] for z, x in zip(meant[1:], clicks[1:], strict=False))
            for meant, weight in self.weights.items()
            if meant[0] == clicks[0]
        }

    def probability(self, clicks):
        return sum(self.joint(clicks).values()) / sum(self.joint(clicks[:1]).values())

    def posterior(self, clicks):
        joint = self.joint(clicks)
        total = sum(joint.values())
        return {meant: weight / total for meant, weight in joint.items()}

    def recall(self, stimulus, lapse):
        posterior, guess = self.posterior(stimulus), lapse / self.points**self.length
        every = itertools.product(range(self.points), repeat=self.length)
        return {r: (1 - lapse) * posterior.get(r, 0) + guess for r in every}

    def some_clicks(self, rng, count):
        later = rng.integers(self.points, size=(count, self.length - 1)).tolist()
        return sorted({(int(rng.choice(self.firsts)), *rest) for rest in later})


@st.composite
def listings(draw, programs=1500):
    """A small language under any start convention, with some sequence that it can emit."""
    language, rng = draw(languages()), np.random.default_rng(draw(st.integers(0, 99)))
    longest = min(longest_within(language, programs), 8)
    length = longest - draw(st.integers(0, longest - 1))
    start = draw(st.sampled_from(["first", "any", *range(language.points)]))
    slips = rng.dirichlet([4, 1, 1])[1:] * [1, language.points > 2]
    theta = random_theta(language, rng)
    listing = Listing(language, length, theta, start, tuple(slips.tolist()))
    return listing if listing.firsts else Listing(language, length, theta, "any", listing.slips)
