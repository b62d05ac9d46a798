"""Models and priors written by hand get the same answers as ours, or a refusal."""

import pandas as pd
import pyro
import pyro.distributions as dist
import pytest
import torch
from fits import BINARY, TRIALS, clicks_of, quick_fit, unwarned

import mentalese as mt
from mentalese.inference import settings
from mentalese.inference.traces import groups_of

CLICKS = clicks_of([("0", 0, 9), ("0", 1, 3), ("01", 0, 8), ("01", 1, 2)], subject=list("abab"))
SVI = {"method": "svi", "warmup": 20, "draws": 20}
B = BINARY.productions.index("B")


def test_predictions_use_the_lapse_that_the_model_used():
    def model(data, prior):
        data.observe(prior.sample(data.space), 0.4)

    fits = {
        "own": quick_fit(CLICKS, model=model, **SVI),
        "ours": quick_fit(CLICKS, lapse=0.4, **SVI),
    }
    pd.testing.assert_frame_equal(*(fit.predict("00", 4) for fit in fits.values()))
    assert fits["own"].summary()["mean"]["lapse"] == pytest.approx(0.4)
    bits = mt.compare(fits, method="hold-out", jobs=1)["bits"]
    assert bits["own"] == pytest.approx(bits["ours"])
    with pytest.raises(mt.ModelError, match="leave lapse out"):
        quick_fit(CLICKS, model=model, lapse=0.1)
    with pytest.raises(mt.ModelError, match="joint likelihood has no lapse"):
        quick_fit(TRIALS, model=model)


def test_the_search_for_modes_climbs_sites_in_a_plate():
    def plated(_):
        with pyro.plate("atoms", 2):
            return {"ATOM": pyro.sample("w", dist.Gamma(1.0, 1.0))}

    one, other = (quick_fit(prior=p, **SVI).modes for p in (plated, {"ATOM": dist.Gamma(1.0, 1.0)}))
    assert one["B"][0] == pytest.approx(other["B"][0], abs=1e-3) != 0.5


def test_gibbs_refuses_a_constraint_that_its_probes_would_miss():
    def floored(data, prior):
        log_theta = prior.sample(data.space)
        pyro.factor("floor", torch.where(log_theta[B].exp() < 0.001, -1e6, 0.0))
        mt.pcfg(data, Given(log_theta))

    with pytest.raises(mt.ModelError, match="the site floor adds to the likelihood"):
        quick_fit(model=floored, method="gibbs")


def test_gibbs_notices_a_clamp_once_its_draws_reach_it():
    def clamped(data, prior):
        mt.pcfg(data, Given(prior.sample(data.space).clamp(min=-7)))

    with pytest.raises(mt.ModelError, match="not a fixed multiple"):
        quick_fit(["0000"] * 3000, model=clamped, chains=1, draws=400)


class Given:
    def __init__(self, log_theta):
        self.sample = lambda _: log_theta


def test_a_models_own_sites_reach_the_trace_under_gibbs():
    def model(data, prior):
        log_theta = prior.sample(data.space)
        pyro.deterministic("flips", log_theta[B].exp())
        mt.pcfg(data, Given(log_theta))

    posterior = quick_fit(model=model, chains=1).trace.posterior
    assert posterior["flips"].values == pytest.approx(posterior["theta"].values[..., B])


def test_weights_in_the_wrong_order_are_refused():
    with pytest.raises(mt.ModelError, match=r"end to end: INST \(3\), REP \(3\), ATOM \(2\)"):
        quick_fit(model=lambda data, _: data.observe(torch.tensor([0.5] * 2 + [1 / 3] * 6).log()))


def test_a_model_may_draw_each_persons_theta_itself(tmp_path):
    def apart(data, _):
        with pyro.plate("people", len(data.space.owners)):
            sites = [
                pyro.sample(f"_{n}", mt.LogDirichlet(torch.ones(3 - n // 2))) for n in range(3)
            ]
        data.observe(torch.cat(sites, -1), 0.1)

    fit = quick_fit(CLICKS, model=apart, prior=mt.Hierarchical(), **SVI)
    stays = fit.individuals().xs("+0", level="production")["mean"]
    assert fit.theta["+0"] == pytest.approx(stays.mean())
    mt.report(fit, tmp_path / "report.html")


def test_torchs_dirichlet_is_right_at_tiny_concentrations_and_its_gamma_is_refused():
    space = mt.observations(mt.Sequences.of(TRIALS), BINARY).space
    pyro.set_rng_seed(0)
    prior = mt.prior({"ATOM": dist.Dirichlet(torch.full((2,), 0.001))})
    assert sum(0.4 < prior.sample(space)[B].exp() < 0.6 for _ in range(100)) <= 1
    with pytest.raises(mt.ModelError, match="cannot draw a Gamma"):
        mt.prior(dist.Gamma(0.001, 1.0)).sample(space)


REVERSALS = clicks_of([("000", 1, 95), ("000", 0, 5), ("011", 0, 95), ("011", 1, 5)])


def mixed_by_a_factor(data, prior):
    log_theta = prior.sample(data.space)
    data.observe(log_theta)
    rate = pyro.sample("rate", dist.Beta(1.0, 1.0))
    language = data.log_prob(log_theta)
    last = data.table["prefix"].str[-1].astype(int)
    reverses = torch.tensor((data.table["response"] != last).to_numpy())
    mixed = ((1 - rate) * language.exp() + rate * reverses).log()
    pyro.factor("mixture", data.counts @ (mixed - language))


def test_a_model_that_adds_to_the_likelihood_is_fitted_but_never_scored_as_ours(tmp_path):
    fit = quick_fit(REVERSALS, model=mixed_by_a_factor, **SVI)
    assert "log_likelihood" not in groups_of(fit.trace)
    mt.report(fit, tmp_path / "report.html")
    assert "shows no predictions" in (tmp_path / "report.html").read_text("utf-8")
    fit.save(tmp_path / "fit")
    for use in (
        lambda: fit.predict("000", 4),
        lambda: fit.surprise("0001"),
        lambda: fit.select(control=False),
        lambda: mt.compare({"own": fit}),
        lambda: mt.compare({"own": fit}, method="hold-out"),
        lambda: mt.prior_check(REVERSALS, BINARY, model=mixed_by_a_factor),
        lambda: mt.load(tmp_path / "fit").predict("000", 4),
        fit.responses,
        fit.check,
        fit.loo,
    ):
        with pytest.raises(mt.ModelError, match=r"mixture adds to the likelihood.*mt\.Likelihood"):
            use()


def test_a_model_that_observes_other_data_is_not_scored():
    other = mt.observations(CLICKS, BINARY)
    fit = quick_fit(CLICKS, model=lambda _, prior: mt.pcfg(other, prior), **SVI)
    with pytest.raises(mt.ModelError, match="observes other data"):
        mt.compare({"own": fit}, method="hold-out")


def test_a_factor_that_ignores_the_data_is_part_of_the_prior():
    def sparing(data, prior):
        log_theta = prior.sample(data.space)
        data.observe(log_theta, 0.1)
        pyro.factor("few flips", -2.5 * data.counts.sum() * log_theta[B].exp())

    fit = quick_fit(CLICKS, model=sparing, **SVI)
    assert fit.predict("0", 4)["probability"][1] < 0.3
    assert any("few flips is taken as a part of the prior" in text for text in fit.warnings)
    with pytest.warns(mt.MentaleseWarning, match="cannot heed the factor few flips"):
        mt.prior_check(CLICKS, BINARY, model=sparing, draws=2)


def test_a_tempered_likelihood_has_no_loo():
    fit = quick_fit(CLICKS, model=pyro.poutine.scale(mt.pcfg, 0.5), **SVI)
    with pytest.raises(mt.LimitError, match="rescales"), unwarned():
        fit.loo()


@pytest.mark.parametrize("name", ["lapse", "_lapse", "shared_log_theta", "spread"])
def test_an_unrelated_site_changes_no_prediction_whatever_its_name(name):
    def model(data, prior):
        pyro.deterministic(name, torch.tensor(0.5))
        mt.pcfg(data, prior)

    own, ours = quick_fit(model=model, chains=1), quick_fit(chains=1)
    assert own.summary().equals(ours.summary())
    assert own.predict("000", 4).equals(ours.predict("000", 4))
    assert (name in own.trace.posterior) == (name != "_lapse")


def test_a_hierarchical_model_that_shifts_theta_predicts_with_the_shift():
    def shifted(data, prior):
        log_theta = prior.sample(data.space)
        atoms = (log_theta[..., -2:] + torch.tensor([0.0, 4.0])).log_softmax(-1)
        data.observe(torch.cat([log_theta[..., :-2], atoms], -1), 0.1)

    fit = quick_fit(CLICKS, model=shifted, prior=mt.Hierarchical(), **SVI)
    assert fit.theta["B"] == pytest.approx(fit.individuals().xs("B", level=1)["mean"].mean())


def test_svi_learns_a_param_and_leaves_the_users_store_alone(monkeypatch):
    def biased(data, prior):
        bias = pyro.param("bias", torch.zeros(2, dtype=torch.float64))
        data.observe((prior.sample(data.space) + bias).log_softmax(-1))

    strings = mt.Strings.of(["a", "b"], count=[900, 100])
    options = {"model": biased, "prior": 1000.0, "language": mt.Grammar('s: "a" -> a | "b" -> b')}
    fit = quick_fit(strings, warmup=300, **options)
    assert fit.settings.method == "svi"
    assert fit.theta["a"] == pytest.approx(0.9, abs=0.01)
    assert "bias" not in pyro.get_param_store()
    monkeypatch.setitem(settings._DEFAULTS, "svi", (20, 150))
    bits = mt.compare({"own": fit}, method="hold-out", folds=2, jobs=1)["bits"]["own"]
    assert bits == pytest.approx(0.469, abs=0.01)
    unlearnt = quick_fit(strings, method="nuts", chains=1, draws=5, warmup=5, **options)
    assert any("bias kept its initial value" in text for text in unlearnt.warnings)


@pytest.mark.parametrize("name", ["chain", "draw", "production", "theta", "atoms/w", "w_dim_0"])
def test_a_site_that_the_trace_could_not_keep_is_refused_before_sampling(name):
    def model(data, prior):
        pyro.sample(name, dist.Beta(1.0, 1.0))
        pyro.deterministic("w", torch.zeros(2))
        data.observe(prior.sample(data.space), 0.1)

    with pytest.raises(mt.ModelError, match=f"the name '?{name}"):
        quick_fit(CLICKS, model=model, draws=10**9)


def test_a_lapse_that_the_model_changes_is_kept_beside_the_one_that_it_passed():
    def halved(data, prior):
        data.observe(prior.sample(data.space), 0.5 * pyro.sample("lapse", dist.Beta(1.0, 1.0)))

    posterior = quick_fit(CLICKS, model=halved, **SVI).trace.posterior
    assert posterior["lapse"].values == pytest.approx(posterior["lapse_site"].values / 2)


def test_a_model_that_masks_the_data_and_observes_its_own_is_not_scored():
    def replaced(data, prior):
        with pyro.poutine.mask(mask=False):
            data.observe(prior.sample(data.space))
        rate = pyro.sample("rate", dist.Beta(1.0, 1.0))
        pyro.sample("reversals", dist.Binomial(200, rate), obs=torch.tensor(190.0))

    with pytest.raises(mt.ModelError, match="reversals adds to the likelihood"):
        quick_fit(REVERSALS, model=replaced, **SVI).predict("000", 4)
