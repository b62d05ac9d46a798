"""New strings and concepts of a `Grammar`: at random for controls, and by θ for checks."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from mentalese.grammar.arrays import Floats
from mentalese.grammar.cfg import Grammar
from mentalese.grammar.cfg.size_forest import size_forest
from mentalese.grammar.cfg.string_forest import string_forest
from mentalese.grammar.cfg.value_forest import value_forest
from mentalese.grammar.errors import DataError
from mentalese.grammar.forest import Ranking, Weights
from mentalese.model.data.literals import from_literal, to_literal
from mentalese.model.data.of_grammars import Concepts

Draw = Callable[[Floats, int, np.random.Generator], list[str]]
"""From log θ and a number of trials to their texts."""

_LARGEST_DRAWN = 200


def random_strings(strings: list[str], grammar: Grammar, rng: np.random.Generator) -> list[str]:
    """For each string, a uniformly random program as large as its smallest parse."""
    distinct, positions = np.unique(np.array(strings, dtype=object), return_inverse=True)
    least = Ranking.by_size(string_forest(grammar.rules, list(distinct))).least.astype(int)
    forest = size_forest(grammar.rules, int(least.max()))
    evenly = Weights(forest, np.zeros(len(grammar.productions)))
    return [str(forest.program(evenly.sample(size, rng))) for size in least[positions]]


def string_draws(grammar: Grammar, strings: list[str]) -> Draw:
    """Draws are capped in size, since some θ give programs that never end."""
    largest = Ranking.by_size(string_forest(grammar.rules, list(set(strings)))).least.max()
    forest = size_forest(grammar.rules, max(_LARGEST_DRAWN, 2 * int(largest)))

    def draw(log_theta: Floats, count: int, rng: np.random.Generator) -> list[str]:
        weights = Weights(forest, log_theta)
        return [str(forest.program(weights.sample(0, rng))) for _ in range(count)]

    return draw


def concept_draws(grammar: Grammar, data: Concepts) -> tuple[list[str], Draw]:
    """Every concept within the cap on size that data could hold, and draws among them."""
    values = value_forest(grammar, data.inputs, data.max_size)
    texts = np.array([_text(value) for value in values.values], dtype=object)
    writable = np.flatnonzero(texts.astype(bool))

    def draw(log_theta: Floats, count: int, rng: np.random.Generator) -> list[str]:
        log_weights = Weights(values.forest, log_theta).log_totals[writable]
        chances = np.exp(log_weights - np.logaddexp.reduce(log_weights))
        return list(texts[rng.choice(writable, count, p=chances / chances.sum())])

    return sorted(set(texts[writable])), draw


def concept_complexity(grammar: Grammar, data: Concepts) -> Callable[[Concepts], float]:
    """The mean size of the smallest programs, for any data like this, from one forest."""
    values = value_forest(grammar, data.inputs, data.max_size)
    least = Ranking.by_size(values.forest).least

    def mean(concepts: Concepts) -> float:
        table = concepts.distinct()
        sizes = [least[values.find(from_literal(text))].min() for text in table["concept"]]
        return float(np.average(sizes, weights=table["count"]))

    return mean


def _text(value: object) -> str:
    try:
        return to_literal(value)
    except DataError:  # an undefined value, which nobody can give as a concept
        return ""
