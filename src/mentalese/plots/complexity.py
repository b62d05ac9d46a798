"""Figures of the coding theorem: probability against complexity, and the histogram of each."""

import math

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator, NullLocator

from mentalese.inference.analysis.coding_theorem import CodingTheorem
from mentalese.inference.analysis.regression import Relation
from mentalese.plots.style import axes, look, page

_PANEL = (3.4, 2.6)
_PAGE_WIDTH = 7.0
_TICK_STEPS = (1, 2, 5, 10)


def probability_by_complexity(
    result: CodingTheorem, length: int | None = None, ax: Axes | None = None
) -> Axes:
    """Mean probability at each complexity, with its regression, for one length or for all.

    Parameters
    ----------
    result : CodingTheorem
        What `coding_theorem` returned.
    length : int, optional
        One of its lengths. By default all.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default a new figure is made.

    Returns
    -------
    matplotlib.axes.Axes
        The axes drawn on.

    Examples
    --------
    >>> result = mt.coding_theorem("geo", lengths=4)
    >>> ax = mt.plots.probability_by_complexity(result)
    """
    if length is None:
        ax, lengths = axes(ax, (_PAGE_WIDTH, 3.6)), result.lengths
        handles = [_draw_means(ax, result, each) for each in lengths]
        labels = [f"{_name(result, n)}, {_fit(result.at(n))}" for n in lengths]
        columns = math.ceil(len(lengths) / 12)
        ax.legend(
            handles, labels, frameon=False, ncols=columns, loc="upper left", bbox_to_anchor=(1, 1)
        )
    else:
        relation, ax = result.at(length), axes(ax, _PANEL)
        _draw_means(ax, result, length)
        slope = "" if math.isnan(relation.slope) else f"\nslope {relation.slope:.2f}"
        text = _fit(relation) + slope.replace("-", "−")
        # The corner that the line leaves empty.
        x, side = (0.04, "left") if relation.slope > 0 else (0.98, "right")
        ax.text(x, 0.98, text, transform=ax.transAxes, ha=side, va="top", fontsize="small")
        _title(ax, result, length, relation.undescribed + relation.zero_weight, "of no weight")
    _complexity_axis(ax)
    ax.set_ylabel("log$_2$ mean probability")
    ax.locator_params("y", steps=_TICK_STEPS)
    return ax


def complexity_histogram(result: CodingTheorem, length: int, ax: Axes | None = None) -> Axes:
    """How many sequences of one length have each complexity.

    Parameters
    ----------
    result : CodingTheorem
        What `coding_theorem` returned.
    length : int
        One of its lengths.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default a new figure is made.

    Returns
    -------
    matplotlib.axes.Axes
        The axes drawn on.

    Examples
    --------
    >>> result = mt.coding_theorem("geo", lengths=4)
    >>> ax = mt.plots.complexity_histogram(result, 4)
    """
    relation = result.at(length)
    ax = axes(ax, _PANEL)
    complexities = [level.complexity for level in relation.levels]
    counts = [level.outputs for level in relation.levels]
    step = np.diff(complexities).min() if len(complexities) > 1 else 1
    ax.bar(complexities, counts, width=0.8 * step, color=_colour(result, length))
    _complexity_axis(ax)
    _count_axis(ax, relation, result.outputs)
    _title(ax, result, length, relation.undescribed, "undescribed")
    return ax


def probability_histogram(result: CodingTheorem, length: int, ax: Axes | None = None) -> Axes:
    """How many sequences of one length fall in each bin of log probability.

    Parameters
    ----------
    result : CodingTheorem
        What `coding_theorem` returned.
    length : int
        One of its lengths.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default a new figure is made.

    Returns
    -------
    matplotlib.axes.Axes
        The axes drawn on.

    Examples
    --------
    >>> result = mt.coding_theorem("geo", lengths=4)
    >>> ax = mt.plots.probability_histogram(result, 4)
    """
    relation = result.at(length)
    ax = axes(ax, _PANEL)
    if relation.bin_counts:
        ax.stairs(relation.bin_counts, relation.bin_edges, fill=True, color=_colour(result, length))
    ax.set_xlabel("log$_2$ probability")
    _count_axis(ax, relation, result.outputs)
    _title(ax, result, length, relation.undescribed + relation.zero_weight, "of no weight")
    return ax


def coding_figures(result: CodingTheorem) -> dict[str, Figure]:
    """The paper's figures 6 and 7.

    Parameters
    ----------
    result : CodingTheorem
        What `coding_theorem` returned.

    Returns
    -------
    dict of Figure
        By name, ready for `savefig`.

    Examples
    --------
    >>> result = mt.coding_theorem("geo", lengths=4)
    >>> list(mt.plots.coding_figures(result))
    ['probability_by_complexity', 'histograms']
    """
    count = len(result.lengths)
    columns = 2 if count == 4 else min(count, 3)
    rows = math.ceil(count / columns)
    means = page(max(2.7 * columns, _PANEL[0]), _PANEL[1] * rows)
    histograms = page(_PAGE_WIDTH, 1.8 * count + 0.3)
    pairs = histograms.subplots(count, 2, squeeze=False)
    for at, (length, (left, right)) in enumerate(zip(result.lengths, pairs, strict=True)):
        probability_by_complexity(result, length, means.add_subplot(rows, columns, at + 1))
        complexity_histogram(result, length, left)
        probability_histogram(result, length, right)
    return {"probability_by_complexity": means, "histograms": histograms}


def _draw_means(ax: Axes, result: CodingTheorem, length: int) -> Line2D:
    relation, colour = result.at(length), _colour(result, length)
    levels = [level for level in relation.levels if level.log2_mean_prob > -math.inf]
    x = np.array([level.complexity for level in levels])
    if not math.isnan(relation.r2_means):
        ax.plot(x, relation.intercept + relation.slope * x, color=colour, linewidth=1)
    y = [level.log2_mean_prob for level in levels]
    return ax.plot(x, y, linestyle="none", markersize=4.5, **look(result.lengths.index(length)))[0]


def _colour(result: CodingTheorem, length: int) -> str:
    return look(result.lengths.index(length))["color"]


def _fit(relation: Relation) -> str:
    r2 = relation.r2_means
    return "$R^2$ undefined" if math.isnan(r2) else f"$R^2$ = {r2:.3f}"


def _name(result: CodingTheorem, length: int) -> str:
    return f"Length {length}" if result.bound == "length" else f"Up to size {length}"


def _title(ax: Axes, result: CodingTheorem, length: int, missing: int, reason: str) -> None:
    count = result.at(length).outputs
    every = result.sample is None or count == getattr(result.language, "points", 0) ** length
    scope = f"all {count:,}" if every else f"{count:,} sampled"
    note = f"\n{missing:,} {reason}" if missing else ""
    ax.set_title(f"{_name(result, length)}, {scope}{note}", loc="left", fontsize="medium")


def _complexity_axis(ax: Axes) -> None:
    ax.set_xlabel("Complexity")
    ax.xaxis.set_major_locator(MaxNLocator("auto", steps=_TICK_STEPS, integer=True, min_n_ticks=1))


def _count_axis(ax: Axes, relation: Relation, outputs: str) -> None:
    """Logarithmic, because the simple sequences are a handful among millions."""
    ax.set_ylim(0.5, max(10, 1.5 * relation.outputs))
    ax.set_yscale("log")
    ax.yaxis.set_minor_locator(NullLocator())
    ax.set_ylabel(outputs.capitalize())
