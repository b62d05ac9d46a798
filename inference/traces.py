"""ArviZ traces, the same under ArviZ 0.23 and 1.x."""

from __future__ import annotations

import os
import warnings
from collections.abc import Iterable, Mapping
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

import numpy as np
import xarray as xr

from mentalese.grammar.arrays import Ints
from mentalese.grammar.limits import MAX_TRACE_VALUES

with warnings.catch_warnings():
    # ArviZ 0.23 announces its 1.x line on import.
    warnings.simplefilter("ignore", FutureWarning)
    try:
        import arviz as az
    except OSError:
        # It also notes the day in the user's cache, which a cluster's container may not have.
        with TemporaryDirectory() as cache, patch.dict(os.environ, XDG_CACHE_HOME=cache):
            import arviz as az

__all__ = [
    "Trace",
    "az",
    "by_trial",
    "distinct_log_likelihood",
    "draws",
    "groups_of",
    "make_trace",
]

Trace = Any
"""`InferenceData` under ArviZ 0.23, and a `DataTree` under 1.x."""


def draws(variables: Mapping[str, tuple[tuple[str, ...], Any]], **coords: Any) -> xr.Dataset:
    """A group from each variable's extra dimensions and its array, led by chain and draw."""
    # In the layout that a saved trace has, so that means over it round alike before and after.
    group = xr.Dataset(
        {
            name: (("chain", "draw", *dims), np.ascontiguousarray(values))
            for name, (dims, values) in variables.items()
        }
    )
    indices = {name: np.arange(group.sizes[name]) for name in ("chain", "draw")}
    used = {name: _labels(values) for name, values in coords.items() if name in group.dims}
    return group.assign_coords({**indices, **used})


def _labels(values: Iterable[object]) -> np.ndarray:
    exact = list(values)
    typed = np.array(exact)  # NumPy's type for text drops a NUL that ends a label
    return typed if typed.tolist() == exact else np.array(exact, dtype=object)


def make_trace(groups: Mapping[str, xr.Dataset]) -> Trace:
    # `from_dict` takes other arguments in the two lines, and the wrong form fails silently.
    if az.__version__.startswith("0."):
        return az.InferenceData(**groups)
    return xr.DataTree.from_dict(dict(groups))


def groups_of(trace: Trace) -> dict[str, xr.Dataset]:
    if isinstance(trace, xr.DataTree):
        return {name: child.to_dataset() for name, child in trace.children.items()}
    return {name: trace[name] for name in trace.groups()}


def by_trial(trace: Trace, distinct: Ints) -> Trace:
    """The trace, with the log likelihood of each distinct observation repeated for its trials.

    `distinct` says which each trial is. ArviZ knows no counts, so where the trials are too many the
    group takes a name that it does not read.
    """
    groups = groups_of(trace)
    values = groups.pop("log_likelihood")
    if values.sizes["chain"] * values.sizes["draw"] * len(distinct) > MAX_TRACE_VALUES:
        return make_trace(groups | {"distinct_log_likelihood": values})
    trials = {"observation": np.arange(len(distinct))}
    columns = {"count": np.ones_like(distinct), "distinct": distinct}
    groups["constant_data"] = xr.Dataset(
        {n: ("observation", v) for n, v in columns.items()}, trials
    )
    groups["log_likelihood"] = values.isel(observation=distinct).assign_coords(trials)
    return make_trace(groups)


def distinct_log_likelihood(trace: Trace) -> xr.Dataset | None:
    """What `by_trial` was given, if the trace has log likelihoods."""
    groups = groups_of(trace)
    if "log_likelihood" not in groups or "distinct" not in groups["constant_data"]:
        return groups.get("distinct_log_likelihood", groups.get("log_likelihood"))
    _, first = np.unique(groups["constant_data"]["distinct"].values, return_index=True)
    return groups["log_likelihood"].isel(observation=first)
