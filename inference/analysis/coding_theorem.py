"""The coding theorem: does log probability fall in a straight line with complexity?"""

from __future__ import annotations

import html
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from mentalese.flags import option
from mentalese.grammar.arrays import Floats, Ints
from mentalese.grammar.errors import DataError, LimitError, unknown, whole_number
from mentalese.grammar.limits import MAX_TRIALS
from mentalese.grammar.productions import Theta
from mentalese.grammar.sequences import exhaustive
from mentalese.grammar.sequences.language import Language
from mentalese.grammar.sequences.points import Start, check_start
from mentalese.inference.analysis.regression import Relation, relate

if TYPE_CHECKING:
    from mentalese.grammar.cfg import Grammar

_PIECE = 1 << 17  # sampled sequences handled at a time


@dataclass(frozen=True, repr=False)
class CodingTheorem:
    """What `coding_theorem` found. Each table is made afresh, so editing one changes nothing.

    For a `Grammar` there is one relation, over values, and `max_size` stands in for `length`.
    """

    language: Language | Grammar
    start: Start
    sample: int | None
    lengths: tuple[int, ...]
    relations: tuple[Relation, ...]
    scope: str  # which outputs were scored, in words
    outputs: str = "sequences"  # or a grammar's "values"
    bound: str = "length"  # what `lengths` holds; a grammar's is "max_size"

    def at(self, length: int) -> Relation:
        """Everything known of one length.

        Parameters
        ----------
        length : int
            One of `lengths`.

        Returns
        -------
        Relation
            Its regression, its complexities and its histogram.

        Examples
        --------
        >>> mt.coding_theorem("geo", lengths=4).at(4).slope < 0
        True
        """
        if length not in self.lengths:
            raise DataError(unknown("length", length, map(str, self.lengths)))
        return self.relations[self.lengths.index(length)]

    @property
    def regression(self) -> pd.DataFrame:
        """The line of log₂ mean probability on complexity, its R², and R² sequence by sequence."""
        return self._table(
            [(n, r.outputs, r.slope, r.intercept, r.r2_means, r.r2_outputs) for n, r in self._each],
            [self.outputs, "slope", "intercept", "r2_means", f"r2_{self.outputs}"],
        )

    @property
    def by_complexity(self) -> pd.DataFrame:
        """How many sequences have each complexity, and their mean probability."""
        return self._table(
            [(n, k.complexity, k.outputs, k.mean_prob) for n, r in self._each for k in r.levels],
            ["complexity", self.outputs, "mean_prob"],
        )

    @property
    def by_probability(self) -> pd.DataFrame:
        """How many sequences fall in each bin of log₂ probability."""
        rows = [
            (length, *row)
            for length, r in self._each
            for row in zip(r.bin_edges[:-1], r.bin_edges[1:], r.bin_counts, strict=True)
        ]
        return self._table(rows, ["log2_prob_from", "log2_prob_to", self.outputs])

    @property
    def coverage(self) -> pd.DataFrame:
        """How many sequences no program describes, and how many others have zero weight."""
        return self._table(
            [(length, r.outputs, r.undescribed, r.zero_weight) for length, r in self._each],
            [self.outputs, "undescribed", "zero_weight"],
        )

    @property
    def cautions(self) -> list[str]:
        """The warnings that the analysis gave."""
        return [
            f"{self.outputs} of {self.bound} {n}: {text}"
            for n, r in self._each
            for text in r.cautions
        ]

    def _table(self, rows: list[Any], columns: list[str]) -> pd.DataFrame:
        return pd.DataFrame(rows, columns=[self.bound, *columns])

    @property
    def _each(self) -> list[tuple[int, Relation]]:
        return list(zip(self.lengths, self.relations, strict=True))

    @property
    def _title(self) -> str:
        return f"log₂ probability against complexity under {self.language.name}: {self.scope}"

    def __repr__(self) -> str:
        table = self.regression.to_string(index=False, float_format="{:.3f}".format)
        return "\n".join([self._title, table, *self.cautions])

    def _repr_html_(self) -> str:
        table = self.regression.to_html(index=False, float_format="{:.3f}".format)
        title, *cautions = (f"<p>{html.escape(text)}</p>" for text in (self._title, *self.cautions))
        return "".join([title, table, *cautions])


def over_sequences(
    chosen: Language, theta: Theta, lengths: list[int], sample: int | None, start: Start, seed: int
) -> CodingTheorem:
    start = check_start(start, chosen.points)
    seed = whole_number("seed", seed, 0)
    log_theta = chosen.productions.log_theta(theta)
    if sample is None:
        relations, scope = _all(chosen, log_theta, lengths, start), "all sequences"
    else:
        sample = whole_number("sample", sample, 1, MAX_TRIALS, past=LimitError)
        relations = [_sampled(chosen, log_theta, n, start, sample, seed) for n in lengths]
        scope = f"up to {sample:,} sequences"
    scope += f" of each length, start {start}"
    return CodingTheorem(chosen, start, sample, tuple(lengths), tuple(relations), scope)


def over_values(
    grammar: Grammar, theta: Theta, inputs: Iterable[Any] | None, max_size: int | None
) -> CodingTheorem:
    from mentalese.grammar.cfg.size_forest import check_max_size
    from mentalese.grammar.cfg.value_forest import value_forest
    from mentalese.grammar.forest import Ranking, Weights

    log_theta, cap = grammar.productions.log_theta(theta), check_max_size(grammar.rules, max_size)
    values = value_forest(grammar, inputs, cap)
    forest = values.grouped(sorted({tuple(values.find(value)) for value in values.values}))
    relation = relate(Ranking.by_size(forest).least, Weights(forest, log_theta).log_totals)
    words = {"scope": "all values", "outputs": "values", "bound": "max_size"}
    return CodingTheorem(grammar, "first", None, (cap,), (relation,), **words)


def _all(language: Language, log_theta: Floats, lengths: list[int], start: Start) -> list[Relation]:
    try:
        for length in reversed(lengths):
            exhaustive.require_room(language, length)
    except LimitError as error:
        raise LimitError(f"{error}; use {option('sample', 10000)}") from None
    return [
        relate(
            exhaustive.all_complexities(language, length, start=start),
            exhaustive.all_log_weights(language, length, log_theta, start=start),
        )
        for length in lengths
    ]


def _sampled(
    language: Language, log_theta: Floats, length: int, start: Start, count: int, seed: int
) -> Relation:
    # Imported here because the tables of all sequences need no Numba.
    from mentalese.grammar.forest import Ranking, Weights
    from mentalese.grammar.sequences.forests import Demand, build_forest, forests_in_batches

    openings = [Demand((point,), length, start) for point in range(language.points)]
    log_total = np.logaddexp.reduce(Weights(build_forest(language, openings), log_theta).log_totals)
    rows = _distinct(language.points, length, count, np.random.default_rng([seed, length]))
    complexities, log_weights = [], []
    for some in np.split(rows, range(_PIECE, len(rows), _PIECE)):
        demands = [Demand(tuple(row), length, start) for row in some.tolist()]
        for forest in forests_in_batches(language, demands):
            complexities.append(Ranking.by_size(forest).least)
            log_weights.append(Weights(forest, log_theta).log_totals)
    return relate(np.concatenate(complexities), np.concatenate(log_weights), log_total)


def _distinct(points: int, length: int, count: int, rng: np.random.Generator) -> Ints:
    """A row for each of `count` distinct random sequences, or of all if there are fewer."""
    if points**length < 2**63:
        codes = rng.choice(points**length, min(count, points**length), replace=False)
        return np.column_stack(np.unravel_index(np.sort(codes), (points,) * length))
    rows = np.empty((0, length), dtype=np.uint8)
    while len(rows) < count:
        more = rng.integers(points, size=(count - len(rows), length), dtype=np.uint8)
        rows = np.unique(np.concatenate([rows, more]), axis=0)
    return rows
