"""Complexity, number of programs, weight and a shortest program for many sequences at once."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from mentalese.grammar.forest import Numbering, Ranking, Weights
from mentalese.grammar.productions import Theta
from mentalese.grammar.sequences.definition import Definition
from mentalese.grammar.sequences.forests import Demand, forests_in_batches, no_program


class Score(NamedTuple):
    complexity: int | None
    programs: int
    log_weight: float
    shortest: str


def scores(
    language: Definition,
    demands: Sequence[Demand],
    theta: Theta = None,
    *,
    all_described: bool = True,
) -> Iterator[Score]:
    """A score for each demand. Memory does not grow with their number.

    A demand that no program meets is an error if they must be `all_described`.
    """
    log_theta = language.productions.log_theta(theta)
    pending = iter(demands)
    for forest in forests_in_batches(language, demands):
        by_size = Ranking.by_size(forest)
        for size, count, log_weight, shortest, demand in zip(
            by_size.least.tolist(),
            Numbering(forest).counts,
            Weights(forest, log_theta).log_totals.tolist(),
            by_size.winners(forest.labels.spellers),
            pending,
            strict=False,
        ):
            if shortest is not None:
                yield Score(int(size), count, log_weight, f"[{shortest}]")
            elif all_described:
                raise no_program(language, demand)
            else:
                yield Score(None, count, log_weight, "")
