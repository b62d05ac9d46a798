"""Learning over trials: accuracy, and the programs that lead."""

from __future__ import annotations

import textwrap

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from mentalese.grammar.errors import ModelError, check_known
from mentalese.model.data.episodes import label_values
from mentalese.plots.style import COLOURS, axes, legend, literal, look

_MOST_PROGRAMS = 8
_LEGEND_WIDTH = 44


def learning_curve(table: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """The learner's accuracy at each trial, beside people's if the table has their counts.

    Parameters
    ----------
    table : DataFrame
        Rows of `mentalese.learning_curve`, or of `Fit.responses`. Several episodes are averaged.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default a new figure is made.

    Returns
    -------
    matplotlib.axes.Axes
        The axes drawn on.

    Examples
    --------
    >>> import pandas as pd
    >>> table = pd.DataFrame({"trial": [1, 2], "label": True, "predicted": [0.5, 0.9]})
    >>> ax = mt.plots.learning_curve(table.assign(yes=[4, 8], no=[6, 2]))
    """
    _check(table, "trial", "label", "predicted")
    if "response" in table:
        asked = table["count"].groupby(table["row"]).transform("sum")
        table = table.assign(yes=table["count"], no=asked - table["count"])[table["response"] == 1]
    labels, trials = label_values(table["label"]).to_numpy() == 1, pd.to_numeric(table["trial"])
    yes, no = (pd.to_numeric(table[n]) if n in table else 0 * trials for n in ("yes", "no"))
    answers = yes + no
    # Both lines weigh an object by how many people answered it.
    weights = answers if answers.any() else answers + 1
    expected = weights * np.where(labels, table["predicted"], 1 - table["predicted"])
    right = np.where(labels, yes, no)
    sums = pd.DataFrame(
        {"right": right, "expected": expected.to_numpy(), "all": weights.to_numpy()}
    )
    sums = sums.groupby(trials.to_numpy()).sum()
    ax = axes(ax, (6.0, 2.8))
    if answers.any():
        ax.plot(sums["right"] / sums["all"], "o-", color=COLOURS[0], markersize=4, label="people")
    ax.plot(sums["expected"] / sums["all"], "s--", color=COLOURS[1], markersize=4, label="learner")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.set(xlabel="Trial", ylabel="Accuracy", ylim=(0, 1.03))
    return legend(ax)


def leading_programs(table: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """The posterior of the leading programs before each trial: the eight that rise highest.

    Parameters
    ----------
    table : DataFrame
        One episode's rows of `mentalese.leading_programs`.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default a new figure is made.

    Returns
    -------
    matplotlib.axes.Axes
        The axes drawn on.

    Examples
    --------
    >>> import pandas as pd
    >>> table = pd.DataFrame({"trial": [1, 2], "program": "even", "probability": [0.5, 0.9]})
    >>> ax = mt.plots.leading_programs(table)
    """
    _check(table, "trial", "program", "probability")
    if table.duplicated(["trial", "program"]).any() or len(set(table.get("episode", ()))) > 1:
        raise ModelError("these are the programs of several episodes; give the rows of one")
    lines = table.pivot(index="trial", columns="program", values="probability")
    highest = lines[lines.max().nlargest(_MOST_PROGRAMS).index]
    ax = axes(ax, (7.5, 2.8))
    for series, program in enumerate(highest.idxmax().sort_values(kind="stable").index):
        name = literal(textwrap.fill(program, _LEGEND_WIDTH))
        ax.plot(lines[program], markersize=3, label=name, **look(series))
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.set(xlabel="Trial", ylabel="Posterior before the trial")
    ax.set_ylim(bottom=0)
    return legend(ax)


def _check(table: pd.DataFrame, *columns: str) -> None:
    check_known("column", columns, map(str, table), ModelError)
    if table.empty:
        raise ModelError("the table has no rows to draw")
