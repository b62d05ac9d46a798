"""Judgements can infer their noise, as episodes do."""

import numpy as np
import pandas as pd
import pytest
import torch
from episodes.studies import quiet_fit
from grammar_inference.examples import DOMAIN, SETS, log_theta

import mentalese as mt

QUESTIONS = pd.DataFrame(
    [(shown, item) for shown in ([2], [2, 4, 1], [5, 6], [1, 2, 3, 6]) for item in DOMAIN],
    columns=["examples", "item"],
)


def judgements(table, **options):
    return mt.Judgements.of(table, domain=DOMAIN, max_size=3, **options)


@pytest.mark.parametrize("sampling", ["strong", "weak"])
def test_an_inferred_noise_scores_as_a_given_one_and_has_a_gradient(sampling):
    table = QUESTIONS.assign(yes=1, no=1)
    given, inferred = (
        mt.observations(judgements(table, sampling=sampling, noise=noise), SETS)
        for noise in (0.2, mt.Beta(1, 4))
    )
    noise = torch.tensor(0.2, dtype=torch.float64, requires_grad=True)
    assert list(given.likelihood.priors) == ["lapse"]
    assert torch.allclose(
        inferred.log_prob(log_theta(SETS), noise=noise), given.log_prob(log_theta(SETS))
    )
    assert torch.autograd.gradcheck(
        lambda rate: inferred.log_prob(log_theta(SETS), 0.1, noise=rate), noise
    )


def test_the_noise_is_recovered_and_saved(tmp_path):
    truth = mt.observations(judgements(QUESTIONS.assign(yes=1, no=1), noise=0.2), SETS)
    table = truth.table.assign(
        count=(5000 * truth.log_prob(log_theta(SETS), 0.1).exp()).round().numpy()
    )
    data = mt.Judgements(table, max_size=3, inputs=tuple(DOMAIN), noise=mt.Beta(1, 4))
    fixed = mt.Fixed(dict.fromkeys(SETS.productions.names, 0.2))
    fit = quiet_fit(data, SETS, prior=fixed, method="laplace", lapse=0.1)
    assert np.isclose(fit.summary().loc["noise", "mean"], 0.2, atol=0.01)
    fit.save(tmp_path / "fit")
    assert mt.load(tmp_path / "fit", language=SETS).responses().equals(fit.responses())
    by_keyword = mt.likelihoods.YesNo(noise=mt.Beta(1, 4))
    assert (
        "noise"
        in mt.observations(truth.prepared.source, SETS, likelihood=by_keyword).likelihood.priors
    )
