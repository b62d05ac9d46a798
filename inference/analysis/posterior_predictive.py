"""Replicates of each trial, as the groups of a trace that `az.plot_ppc` reads."""

from __future__ import annotations

import numpy as np
import xarray as xr

from mentalese.grammar.arrays import Ints
from mentalese.grammar.errors import LimitError, whole_number
from mentalese.grammar.limits import MAX_TRACE_VALUES
from mentalese.inference.analysis.checks import replicate_draws
from mentalese.inference.result import Result
from mentalese.inference.traces import Trace, draws, groups_of, make_trace


def posterior_predictive(fit: Result, count: int, seed: int) -> Trace:
    """The fit's trace, with the real responses and some replicates of them."""
    observed, rng = fit.observations, np.random.default_rng(whole_number("seed", seed, 0))
    distinct = observed.prepared.distinct_of_trials()
    if whole_number("draws", count, 1) * len(distinct) > MAX_TRACE_VALUES:
        raise LimitError(
            f"{count:,} replicates of {len(distinct):,} trials are past the limit of "
            f"{MAX_TRACE_VALUES:,} values; lower draws"
        )
    drawn = [draw.responses(observed).draw(rng).numpy() for draw in replicate_draws(fit, count)]
    # Responses numbers the trials observation by observation; the trace has another order.
    values = np.array([observed.value.numpy(), *drawn])[
        :, distinct.argsort(kind="stable").argsort()
    ]
    if not fit.data.multiple_choice:
        values = _by_frequency(values)
    real, replicates = values[0], values[None, 1:]
    sizes = fit.trace.posterior.sizes
    if len(drawn) == sizes["chain"] * sizes["draw"]:
        replicates = replicates.reshape(sizes["chain"], sizes["draw"], -1)
    trials = np.arange(len(real))
    added = {
        "observed_data": xr.Dataset({"trial": ("observation", real)}, {"observation": trials}),
        "posterior_predictive": draws(
            {"trial": (("observation",), replicates)}, observation=trials
        ),
    }
    return make_trace(groups_of(fit.trace) | added)


def _by_frequency(values: Ints) -> Ints:
    """Texts as their rank in the first row, the commonest 0. All that it lacks share the next."""
    counts = np.bincount(values[0], minlength=values.max() + 1)
    ranks = np.argsort(-counts, kind="stable").argsort()
    return np.minimum(ranks, np.count_nonzero(counts))[values]
