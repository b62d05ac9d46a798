import numpy as np
import pandas as pd
import pyro
import pyro.distributions as dist
import pytest
import torch
from scipy import stats

import mentalese as mt
from mentalese.model.priors.parameter_space import ParameterSpace

GEO = mt.language("geo")

PRIORS = [
    mt.Dirichlet(0.001),
    mt.Dirichlet(mt.Gamma(3, 2), {"REP": 2}, {"symmetries": 0.1}, {"+0": 5}),
    mt.LogisticNormal(2.0, loc={"+1": -1}),
    mt.Tied([["+1", "-1"], ["H", "V"]], mt.Fixed({"REP0": 0}, mt.Dirichlet(0.5))),
    mt.Hierarchical(mt.LogisticNormal(), by="group", spread=0.5),
]


def draws(prior, count=600):
    pyro.set_rng_seed(0)
    space = ParameterSpace(GEO.productions)
    rows = torch.stack([prior.sample(space) for _ in range(count)]).exp().numpy()
    return pd.DataFrame(rows, columns=GEO.productions.names)


def assert_mean(values, exact):
    assert abs(values.mean() - exact) < 4 * stats.sem(values)


@pytest.mark.parametrize("prior", PRIORS, ids=repr)
def test_a_prior_returns_from_its_printed_form_and_from_its_file(prior, tmp_path):
    prior.save(tmp_path / "prior.toml")
    copies = {mt.prior(repr(prior)), mt.prior(tmp_path / "prior.toml"), prior}
    assert copies == {prior}
    assert prior != mt.Dirichlet()
    with pytest.raises(AttributeError):
        prior.prior = prior


def test_the_most_specific_concentration_applies():
    prior = mt.Dirichlet(1, {"ATOM": 2}, {"symmetries": 0.5}, {"A": 6})
    theta, total = draws(prior), 7 * 2 + 4 * 0.5 + 6
    for name, exact in {"A": 6 / total, "B": 0.5 / total, "+1": 2 / total, "REP": 1 / 3}.items():
        assert_mean(theta[name], exact)


def test_ties_and_fixed_weights_hold_in_every_draw_and_keep_the_means():
    theta = draws(mt.Tied([["+1", "-1"], ["-1", "+2"]], mt.Fixed({"P": 0.45, "REP0": 0})))
    assert (theta["+1"] == theta["-1"]).all() and (theta["+1"] == theta["+2"]).all()
    assert np.allclose(theta["P"], 0.45) and (theta["REP0"] == 0).all()
    assert np.allclose(theta[list(GEO.atoms)].sum(axis=1), 1)
    assert_mean(theta["+1"], 0.05)
    assert_mean(theta["A"], 0.05)


def test_logistic_normal_log_ratios_are_normal():
    theta = draws(mt.LogisticNormal(1.5, loc={"A": 2}))
    ratios = np.log(theta["A"] / theta["B"])
    assert stats.kstest(ratios, stats.norm(2, 1.5 * np.sqrt(2)).cdf).pvalue > 0.001


@pytest.mark.parametrize(
    "source",
    [
        {"REP": dist.Dirichlet(torch.tensor([6.0, 2.0, 2.0]))},
        {"REP": dist.Gamma(torch.tensor([6.0, 2.0, 2.0]), 1.0)},
        lambda _: {"REP": pyro.sample("w", dist.Gamma(torch.tensor([6.0, 2, 2]), 1).to_event(1))},
    ],
)
def test_users_own_pyro_code_is_a_prior(source):
    theta = draws(mt.prior(source), 300)
    assert_mean(theta["REP0"], 0.6)
    assert_mean(theta["A"], 1 / 12)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Dirichlet(1, productions={'REPP': 2})", "did you mean 'REP'.*ATOMIC, CONCAT"),
        ("Dirichlet(1, families={'clockwize': 2})", "unknown family 'clockwize'"),
        ("Dirichlet(0)", "concentration must be above 0"),
        ("Dirichlet(alpha=1)", "unknown key of Dirichlet: 'alpha'"),
        ("Dirichlet(1", "cannot read the prior"),
        ("Dirichlet(len('ab'))", "unknown kind of prior 'len'"),
        ("Gamma(1, 1)", "not a prior over theta"),
        ("Tied([['+1', 'REP']])", "their nonterminals differ"),
        ("Tied(['+1', '-1'])", "lists of two or more names"),
        ("Fixed({'A': 0.7, 'B': 0.4})", "sum to 1.1"),
        ("Tied([['A', 'B']], Fixed({'A': 0.1, 'B': 0.2}))", "two fixed weights"),
        ("missing.toml", "missing.toml"),
    ],
)
def test_a_mistake_in_a_prior_is_named(text, message):
    with pytest.raises(mt.ModelError, match=message):
        mt.prior(text).sample(ParameterSpace(GEO.productions))


def test_a_prior_file_of_a_later_format_is_refused(tmp_path):
    (tmp_path / "prior.toml").write_text('format = 2\nkind = "Dirichlet"')
    with pytest.raises(mt.ModelError, match="newer mentalese"):
        mt.prior(tmp_path / "prior.toml")
