"""Observed responses beside predicted ones, from the table that `Fit.responses` returns."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from mentalese.grammar.errors import ModelError, unknown
from mentalese.plots.style import COLOURS, SEQUENTIAL, axes, legend

_SHARES = ("observed", "predicted")
_BINS = 10
_FEW_TRIALS = 10


def clicks(table: pd.DataFrame, share: str = "observed", ax: Axes | None = None) -> Axes:
    """A heat map of one pattern's clicks, by position and point, on a scale from 0 to 1.

    Parameters
    ----------
    table : DataFrame
        One pattern's rows of `Fit.responses`.
    share : "observed" or "predicted"
        Which shares to show.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default a new figure is made.

    Returns
    -------
    matplotlib.axes.Axes
        The axes drawn on.

    Examples
    --------
    >>> import pandas as pd
    >>> table = pd.DataFrame({"prefix": "01", "response": [0, 1], "count": [9, 1]})
    >>> table = table.assign(observed=[0.9, 0.1], predicted=[0.8, 0.2])
    >>> ax = mt.plots.clicks(table)
    """
    if share not in _SHARES:
        raise ModelError(unknown("share", share, _SHARES))
    table = _with_positions(table)
    if "prefix" in table and table.groupby("position")["prefix"].nunique().max() > 1:
        raise ModelError("several prefixes share a position; give the rows of one pattern")
    cells = _pooled(table, ["response", "position"])[share].unstack()
    ax = axes(ax, (2.6, 2.6))
    ax.imshow(cells.astype(float), SEQUENTIAL, vmin=0, vmax=1, origin="lower", aspect="auto")
    for gap in np.flatnonzero(np.diff(cells.columns) > 1):
        ax.axvline(gap + 0.5, color="white", linewidth=1.5)
    ax.set_xticks(range(cells.shape[1]), cells.columns, fontsize="xx-small")
    ax.set_yticks(range(len(cells)), cells.index, fontsize="xx-small")
    ax.set(xlabel="Position", ylabel="Point")
    return ax


def error_rates(table: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """The share of errors at each position.

    Parameters
    ----------
    table : DataFrame
        The rows of `Fit.responses` whose response is the correct one.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default a new figure is made.

    Returns
    -------
    matplotlib.axes.Axes
        The axes drawn on.

    Examples
    --------
    >>> import pandas as pd
    >>> table = pd.DataFrame({"prefix": "01", "response": [0, 1], "count": [9, 1]})
    >>> table = table.assign(observed=[0.9, 0.1], predicted=[0.8, 0.2])
    >>> ax = mt.plots.error_rates(table[table["response"] == 0])
    """
    table = _with_positions(table)
    if "response" in table and table.duplicated(_context(table)).any():
        raise ModelError(
            "the table has several responses to one prefix, and does not say which is correct; "
            'give only the rows of the correct ones, as in table[table["response"] == correct]'
        )
    errors = 1 - table.groupby("position")[list(_SHARES)].mean()
    # Positions with no clicks break the line.
    errors = errors.reindex(range(errors.index.min(), errors.index.max() + 1))
    ax = axes(ax, (4.6, 2.6))
    ax.plot(errors["observed"], "o-", color=COLOURS[0], markersize=4, label="observed")
    ax.plot(errors["predicted"], "s--", color=COLOURS[1], markersize=4, label="predicted")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    ax.set(xlabel="Position", ylabel="Error rate", ylim=(0, 1))
    ax.legend(frameon=False, fontsize="small")
    return ax


def calibration(table: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """Observed shares against predicted ones, pooled in ten bins of the prediction.

    A response also gets a dot of its own if it could have been given on ten trials or more.

    Parameters
    ----------
    table : DataFrame
        What `Fit.responses` returned.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default a new figure is made.

    Returns
    -------
    matplotlib.axes.Axes
        The axes drawn on.

    Examples
    --------
    >>> import pandas as pd
    >>> table = pd.DataFrame({"prefix": "01", "response": [0, 1], "count": [9, 1]})
    >>> table = table.assign(observed=[0.9, 0.1], predicted=[0.8, 0.2])
    >>> ax = mt.plots.calibration(table)
    """
    ax = axes(ax, (4.8, 3.4))
    ax.plot([0, 1], [0, 1], color="#777777", linewidth=0.8, label="equal")
    # One person's share of one trial is 0 or 1, so responses that are predicted alike are pooled.
    alike = _pooled(table, table["predicted"].round(9).to_numpy()).query(f"trials >= {_FEW_TRIALS}")
    if len(alike):
        dots: Any = {"color": COLOURS[5], "alpha": min(0.7, max(0.03, 300 / len(alike)))}
        ax.plot("predicted", "observed", ".", data=alike, label="response", rasterized=True, **dots)
    bins = _pooled(table, np.minimum(table["predicted"] * _BINS // 1, _BINS - 1).to_numpy())
    bins = bins[bins["trials"] > 0]
    error = np.sqrt(bins["observed"] * (1 - bins["observed"]) / bins["trials"])
    label = "bin, ± 2 s.e."
    ax.errorbar(bins["predicted"], bins["observed"], 2 * error, fmt="o", ms=4, c="k", label=label)
    ax.set(xlabel="Predicted share", ylabel="Observed share", aspect="equal")
    ax.set(xlim=(-0.03, 1.03), ylim=(-0.03, 1.03))
    return legend(ax)


def _with_positions(table: pd.DataFrame) -> pd.DataFrame:
    if "position" in table:
        return table.astype({"position": int})
    if "prefix" not in table:
        raise ModelError("this plot is of guesses at positions, and the table has no prefixes")
    return table.assign(position=table["prefix"].str.len() + 1)


def _context(table: pd.DataFrame) -> list[str]:
    """The columns that say what was shown, and to whom."""
    others = table.select_dtypes(exclude=[float, bool]).columns
    return others.difference(["response", "count"]).tolist()


def _pooled(table: pd.DataFrame, by: Any) -> pd.DataFrame:
    """Both shares and the number of trials in each group of rows; a row weighs as its trials."""
    trials = pd.Series(1, table.index)
    if "count" in table and _context(table):
        # A row's count over its share is its trials, even where the other responses are left out.
        own = table.assign(trials=table["count"] / table["observed"])
        trials = own.groupby(_context(table), dropna=False)["trials"].transform("max").fillna(1)
        trials = trials.where(table["observed"].notna(), 0)
    weighted = table.assign(trials=trials, **{share: table[share] * trials for share in _SHARES})
    sums = weighted.groupby(by)[["trials", *_SHARES]].sum()
    return sums.assign(**{share: sums[share] / sums["trials"] for share in _SHARES})
