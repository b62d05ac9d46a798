"""Checks on a user's likelihood, for mistakes that would otherwise give wrong numbers silently."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import torch
from pyro.poutine.messenger import Messenger
from torch import Tensor

from mentalese.grammar.errors import MentaleseError, ModelError
from mentalese.model.likelihoods.registry import BUILT_IN
from mentalese.model.observations import Observations, Responses
from mentalese.model.priors.weights import Dirichlet
from mentalese.model.programs import to_numpy

_TRIED_WEIGHTS = 6


class _NoSites(Messenger):
    def _pyro_sample(self, site: Mapping[str, object]) -> None:
        raise ModelError(
            f"log_prob has the Pyro statement {site['name']!r}, which predictions would draw or "
            "start afresh; list it in the likelihood's parameters, one number a name"
        )

    _pyro_param = _pyro_sample


def check_likelihood(data: Observations) -> list[str]:
    """Refuse what can be seen to be wrong, and return notes on what could not be checked."""
    if type(data.likelihood) in BUILT_IN:
        return []
    one_theta = replace(data.space, individuals=(), mirror=None)
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(0)
        log_thetas = [Dirichlet(2.0).sample(one_theta) for _ in range(_TRIED_WEIGHTS)]
    for log_theta in log_thetas:
        _check_relabelling(data, log_theta)
    _check_rows_stand_alone(data, log_thetas[0])
    if not data.normalised:
        return []
    try:
        choices = data.likelihood.choices(data.prepared)
    except MentaleseError:  # too many responses to list, or some that no program gives
        return [
            f"That the probabilities of {data.likelihood} sum to 1 could not be checked in full."
        ]
    choices.probabilities(_log_prob(Observations(data.likelihood, choices.data), log_thetas[0]))
    return []


def excess_probability(responses: Responses) -> str | None:
    """Why a fit cannot be scored, if the responses that were seen already pass probability 1."""
    data = responses.data
    if type(data.likelihood) in BUILT_IN or not data.normalised:
        return None
    contexts = data.prepared.source.contexts(data.prepared.table)
    most = np.bincount(contexts, np.exp(to_numpy(responses.pointwise))).max()
    if most < 1 + 1e-4:
        return None
    return (
        f"under {data.likelihood}, the probabilities of a trial's responses sum to {most:.4g} or "
        "more, not 1; mend its log_prob, or give it normalised = False"
    )


def _log_prob(data: Observations, log_theta: Tensor) -> Tensor:
    responses = data.at_any_parameters(log_theta)
    with _NoSites():
        return responses.pointwise


def _check_relabelling(data: Observations, log_theta: Tensor) -> None:
    relabelled = torch.from_numpy(data.space.relabel(to_numpy(log_theta)))
    if not _same(_log_prob(data, log_theta), _log_prob(data, relabelled)):
        raise ModelError(
            f"{data.likelihood} tells apart weights that its parent reports as one, such as ATOMIC "
            "and CONCAT exchanged; have its prepare return dataclasses.replace(data, "
            "space=dataclasses.replace(data.space, mirror=None, canonical=None))"
        )


def _check_rows_stand_alone(data: Observations, log_theta: Tensor) -> None:
    prepared, together = data.prepared, _log_prob(data, log_theta)
    if not prepared.source.independent_trials:
        return
    for row in (0, len(data) - 1):
        one = replace(prepared.source, table=prepared.table.iloc[[row]].assign(count=1))
        alone = data.likelihood.prepared(one, prepared.language, prepared.start, prepared.by)
        if not _same(_log_prob(Observations(data.likelihood, alone), log_theta)[0], together[row]):
            raise ModelError(
                f"under {data.likelihood}, an observation's probability depends on the other rows "
                "or on its count, so new data would be scored by another model; score one trial "
                "of each row from that row alone"
            )


def _same(one: Tensor, other: Tensor) -> bool:
    return torch.allclose(one, other, rtol=1e-3, atol=1e-3, equal_nan=True)
