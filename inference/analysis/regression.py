"""The regression of log probability on complexity, over up to millions of outputs."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from mentalese.grammar.arrays import Floats, Ints
from mentalese.grammar.sequences.exhaustive_bodies import Values

_BIT = math.log(2)
_BINS = 50
_ROUNDING = 1e-9  # log probabilities closer than this are the same
_FEWEST_COMPLEXITIES = 3  # a line through two points always fits
_PIECE = 1 << 17  # outputs handled at a time
_MOMENTS = ["complexity", "size", "weighed", "least", "most", "mean", "scatter", "log_sum"]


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
    groups = _moments(complexities, log_weights)
    weighed = groups[groups["weighed"] > 0]
    if log_total is None:
        log_total = np.logaddexp.reduce(groups["log_sum"].to_numpy())
    shift = float(log_total) if len(weighed) else 0.0
    levels = tuple(_level(k, rows, shift) for k, rows in groups.groupby("complexity"))
    means = {k.complexity: k.log2_mean_prob for k in levels if k.log2_mean_prob > -np.inf}
    slope, intercept, r2_means = _line(list(means), list(means.values()), [1] * len(means), 0.0)
    # A group enters the regression of single outputs only by its count, mean and scatter.
    x, y, sizes = (weighed[name].tolist() for name in ("complexity", "mean", "weighed"))
    *_, r2_outputs = _line(x, y, sizes, weighed["scatter"].sum())
    counts, edges = _histogram(log_weights, weighed["least"].min(), weighed["most"].max())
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


def _moments(complexities: Values | Ints, log_weights: Floats) -> pd.DataFrame:
    """A row for each complexity in each piece: pieces are faster than copying millions at once."""
    rows = []
    for begin in range(0, len(complexities), _PIECE):
        sizes, logs = complexities[begin : begin + _PIECE], log_weights[begin : begin + _PIECE]
        for size in np.unique(sizes):
            if size < np.inf:
                own = logs.compress(sizes == size)
                rows.append((int(size), len(own), *_of_some_weight(own)))
    return pd.DataFrame(rows, columns=_MOMENTS, dtype=float)


def _of_some_weight(logs: Floats) -> tuple[float, ...]:
    if logs.min() == -np.inf:
        logs = logs[logs > -np.inf]
    if not len(logs):
        return 0, np.nan, np.nan, np.nan, 0, -np.inf
    least, most, mean = logs.min(), logs.max(), logs.mean()
    work = logs - mean
    scatter = np.square(work, out=work).sum()
    log_sum = most + math.log(np.exp(np.subtract(logs, most, out=work), out=work).sum())
    return len(logs), least, most, mean, scatter, log_sum


def _level(complexity: float, groups: pd.DataFrame, log_total: float) -> Level:
    size, weighed = int(groups["size"].sum()), int(groups["weighed"].sum())
    log_mean = float(np.logaddexp.reduce(groups["log_sum"].to_numpy())) - math.log(size)
    return Level(int(complexity), size, size - weighed, (log_mean - log_total) / _BIT)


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


def _histogram(log_weights: Floats, least: float, most: float) -> tuple[Ints, Floats]:
    if math.isnan(least):
        return np.zeros(0, dtype=int), np.zeros(0)
    margin = _BIT if most - least < _BINS * _ROUNDING else 0.0
    return np.histogram(log_weights, _BINS, (least - margin, most + margin))
