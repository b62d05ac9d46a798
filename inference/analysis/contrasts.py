"""How groups differ in their use of each production."""

from __future__ import annotations

import itertools
from collections.abc import Mapping

import numpy as np
import pandas as pd

from mentalese.grammar.arrays import Floats
from mentalese.grammar.errors import ModelError
from mentalese.inference.diagnostics import interval_table
from mentalese.inference.result import Result


def differences(fits: Mapping[str, Result]) -> pd.DataFrame:
    """For each pair of named fits, the posterior of the first's weight minus the second's.

    Parameters
    ----------
    fits : dict of Fit
        Two or more fits of one language, to separate data.

    Returns
    -------
    DataFrame
        A row for each pair and production, with the difference's mean and 95% interval.
        `p_greater` is the posterior probability that it is positive.

    Examples
    --------
    >>> trials = {"stay": ["0000"] * 20, "flip": ["0101"] * 20}
    >>> quick = {"draws": 20, "warmup": 10, "progress": False}
    >>> fits = {name: mt.fit(data, "binary", **quick) for name, data in trials.items()}
    >>> bool(mt.differences(fits).loc[("stay", "flip", "B"), "mean"] < 0)
    True
    """
    if not isinstance(fits, Mapping) or len(fits) < 2:
        raise ModelError("differences takes a dict from names to two fits or more")
    names = next(iter(fits.values())).language.productions.names
    for label, fit in fits.items():
        if fit.language.productions.names != names:
            raise ModelError(f"{label} has other productions than the first fit")
    # Fits with one seed share their random numbers, so their draws are paired at random.
    rng = np.random.default_rng(0)
    draws = {label: rng.permutation(_draws(fit)) for label, fit in fits.items()}
    tables = {}
    for one, other in itertools.combinations(draws, 2):
        count = min(len(draws[one]), len(draws[other]))
        gaps = draws[one][:count] - draws[other][:count]
        table = interval_table(gaps, pd.Index(names, name="production"))
        tables[one, other] = table.assign(p_greater=(gaps > 0).mean(axis=0))
    return pd.concat(tables, names=["first", "second"])


def _draws(fit: Result) -> Floats:
    theta = fit.trace.posterior["theta"].values
    return theta.reshape(-1, theta.shape[-1])
