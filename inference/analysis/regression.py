"""The regression of log probability on complexity, over up to millions of outputs."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from mentalese.grammar.arrays import Floats, Ints
from mentalese.grammar.sequences.exhaustive_bodies import Values

_BIT = math.log(2)
_BINS = 50
_ROUNDING = 1e-9  # log probabilities closer than this are the same
_FEWEST_COMPLEXITIES = 3  # a line through two points always fits
_PIECE = 1 << 17  # outputs handled at a time


class Level(NamedTuple):
    """The outputs of one complexity. Their mean probability takes in those of zero weight."""

    complexity: int
    outputs: int
    zero_weight: int
    log2_mean_prob: float

    @property
    def mean_prob(self) -> float:
        """NaN if it is positive but too small for a float."""
        too_small = -math.inf < self.log2_mean_prob < np.finfo(float).minexp
        return math.nan if too_small else math.exp2(self.log2_mean_prob)


@dataclass(frozen=True)
class Relation:
    """How log₂ probability falls with complexity over some outputs, sequences or values.

    The line is that of the means. Whatever is undefined is NaN, and `cautions` says why.
    `bin_counts` and `bin_edges` are the histogram of log₂ probability.
    """

    outputs: int
    undescribed: int
    zero_weight: int
    levels: tuple[Level, ...]
    slope: float
    intercept: float
    r2_means: float
    r2_outputs: float
    bin_counts: tuple[int, ...]
    bin_edges: tuple[float, ...]

    @property
    def cautions(self) -> list[str]:
        """What a reader must be told before trusting the figures."""
        found = []
        if self.undescribed:
            found.append(f"no program describes {self.undescribed:,} of {self.outputs:,}")
        if self.zero_weight:
            found.append(f"{self.zero_weight:,} of {self.outputs:,} have zero weight")
        complexities = sum(level.outputs > level.zero_weight for level in self.levels)
        if complexities < _FEWEST_COMPLEXITIES:
            found.append(
                f"R² is undefined: it needs {_FEWEST_COMPLEXITIES} complexities with some weight, "
                f"not {complexities}"
            )
        elif math.isnan(self.r2_means):
            found.append("R² is undefined: the mean probability is the same at every complexity")
        if any(math.isnan(level.mean_prob) for level in self.levels):
            found.append("a mean_prob too small for a float is NaN; the regression has its log")
        return found


def relate(
    complexities: Values | Ints, log_weights: Floats, log_total: float | None = None
) -> Relation:
    """Regress log₂ probability on complexity, over the means and output by output.

    An output that no program describes has an infinite complexity. Probability is weight over
    the total, which by default is that of these outputs. The logs given are natural.
    """
    groups = list(_groups(complexities, log_weights))
    weighed = [group for group in groups if group.weighed]
    if log_total is None:
        log_total = np.logaddexp.reduce([group.log_sum for group in groups])
    shift = float(log_total) if weighed else 0.0
    ordered = sorted(groups, key=attrgetter("complexity"))
    levels = tuple(_level(list(g), shift) for _, g in groupby(ordered, attrgetter("complexity")))
    means = {k.complexity: k.log2_mean_prob for k in levels if k.log2_mean_prob > -np.inf}
    slope, intercept, r2_means = _line(list(means), list(means.values()), [1] * len(means), 0.0)
    # A group enters the regression of single outputs only by its count, mean and scatter.
    *_, r2_outputs = _line(
        [group.complexity for group in weighed],
        [group.mean_log for group in weighed],
        [group.weighed for group in weighed],
        sum(group.scatter for group in weighed),
    )
    counts, edges = _histogram(log_weights, weighed)
    return Relation(
        outputs=len(complexities),
        undescribed=len(complexities) - sum(level.outputs for level in levels),
        zero_weight=sum(level.zero_weight for level in levels),
        levels=levels,
        slope=slope,
        intercept=intercept,
        r2_means=r2_means,
        r2_outputs=r2_outputs,
        bin_counts=tuple(counts.tolist()),
        bin_edges=tuple(((edges - shift) / _BIT).tolist()),
    )


class _Group(NamedTuple):
    """What the statistics need of the log weights of some outputs of one complexity."""

    complexity: int
    size: int
    weighed: int = 0
    least: float = -math.inf
    most: float = -math.inf
    mean_log: float = -math.inf
    scatter: float = 0.0
    log_sum: float = -math.inf

    @classmethod
    def of(cls, complexity: int, logs: Floats) -> _Group:
        size = len(logs)
        if logs.min() == -np.inf:
            logs = logs[logs > -np.inf]
        if not len(logs):
            return cls(complexity, size)
        least, most, mean = float(logs.min()), float(logs.max()), float(logs.mean())
        work = logs - mean
        scatter = float(np.square(work, out=work).sum())
        log_sum = most + math.log(np.exp(np.subtract(logs, most, out=work), out=work).sum())
        return cls(complexity, size, len(logs), least, most, mean, scatter, log_sum)


def _groups(complexities: Values | Ints, log_weights: Floats) -> Iterator[_Group]:
    """A piece at a time, which is faster than copying millions of numbers at once."""
    for begin in range(0, len(complexities), _PIECE):
        sizes, logs = complexities[begin : begin + _PIECE], log_weights[begin : begin + _PIECE]
        for complexity in np.unique(sizes):
            if complexity < np.inf:
                yield _Group.of(int(complexity), logs.compress(sizes == complexity))


def _level(groups: list[_Group], log_total: float) -> Level:
    size, weighed = sum(group.size for group in groups), sum(group.weighed for group in groups)
    log_mean = float(np.logaddexp.reduce([group.log_sum for group in groups])) - math.log(size)
    return Level(groups[0].complexity, size, size - weighed, (log_mean - log_total) / _BIT)


def _line(
    x: list[int], y: list[float], counts: list[int], scatter: float
) -> tuple[float, float, float]:
    """Slope, intercept and R² of `counts` points at each x, with mean y and this much scatter."""
    if len(set(x)) < 2:
        return math.nan, math.nan, math.nan
    slope, intercept = np.polyfit(x, y, 1, w=np.sqrt(counts))
    total = np.dot(counts, np.subtract(y, np.average(y, weights=counts)) ** 2) + scatter
    residual = np.dot(counts, (y - np.polyval([slope, intercept], x)) ** 2) + scatter
    defined = len(set(x)) >= _FEWEST_COMPLEXITIES and total > sum(counts) * _ROUNDING**2
    return float(slope), float(intercept), float(1 - residual / total) if defined else math.nan


def _histogram(log_weights: Floats, groups: list[_Group]) -> tuple[Ints, Floats]:
    if not groups:
        return np.zeros(0, dtype=int), np.zeros(0)
    least, most = min(group.least for group in groups), max(group.most for group in groups)
    margin = _BIT if most - least < _BINS * _ROUNDING else 0.0
    return np.histogram(log_weights, _BINS, (least - margin, most + margin))
