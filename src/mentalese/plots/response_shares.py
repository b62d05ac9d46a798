"""Observed responses beside predicted ones, from the table that `Fit.responses` returns."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from mentalese.grammar.errors import ModelError, unknown
from mentalese.plots.style import COLOURS, SEQUENTIAL, axes, legend

_SHARES = ("observed", "predicted")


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
    if "position" not in table:
        table = table.assign(position=table["prefix"].str.len() + 1)
    if table.duplicated(["position", "response"]).any():
        raise ModelError("several prefixes share a position; give the rows of one pattern")
    cells = table.astype({"position": int}).pivot(index="response", columns="position")[share]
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
    if "position" not in table:
        table = table.assign(position=table["prefix"].str.len() + 1)
    errors = 1 - table.astype({"position": int}).groupby("position")[list(_SHARES)].mean()
    # Positions with no clicks break the line.
    errors = errors.reindex(range(errors.index.min(), errors.index.max() + 1))
    ax = axes(ax, (4.6, 2.6))
    ax.plot(errors["observed"], "o-", color=COLOURS[0], markersize=4, label="observed")
    ax.plot(errors["predicted"], "s--", color=COLOURS[1], markersize=4, label="predicted")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.set(xlabel="Position", ylabel="Error rate", ylim=(0, 1))
    ax.legend(frameon=False, fontsize="small")
    return ax


def calibration(table: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """Each response's observed share against its predicted one.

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
    ax = axes(ax, (4.4, 3.4))
    fading = min(0.7, max(0.03, 300 / len(table)))
    ax.plot([0, 1], [0, 1], color="#777777", linewidth=0.8, label="equal")
    ax.plot(
        table["predicted"], table["observed"], ".", color=COLOURS[0], alpha=fading, rasterized=True
    )
    ax.set(xlabel="Predicted share", ylabel="Observed share", aspect="equal")
    return legend(ax)
