import math

import numpy as np
import pandas as pd
import pytest
from fits import BINARY, REFERENCE, clicks_of, errors_in_mcse, grid_mean, quick_fit
from people import two_kinds_of_people

import mentalese as mt
from mentalese.inference.traces import az

ONE_KIND = BINARY.without(["REP1", "REP2"])
CLICKS = [("0", 0, 9), ("0", 1, 3), ("01", 0, 8), ("01", 1, 2), ("000", 0, 11), ("000", 1, 1)]
CLICKS += [("010", 1, 7), ("010", 0, 2)]


def test_gibbs_and_nuts_agree_on_the_adults(adult_fit):
    options = {"method": "nuts", "chains": 2, "draws": 150, "warmup": 75}
    ours, theirs = adult_fit.summary(), quick_fit(adult_fit.data, "geo+adhoc", **options).summary()
    assert (
        (ours["mean"] - theirs["mean"]).abs() < 4 * np.hypot(ours["mcse"], theirs["mcse"])
    ).all()


def exact_posterior(concentrations):
    """The next-point posterior on a grid, from listed programs, with ATOMIC the larger."""
    axis = (np.arange(36) + 0.5) / 36
    rep, split, stay, lapse = np.meshgrid(axis, axis, axis, axis, sparse=True)
    atomic, concat = (1 - rep) * split, (1 - rep) * (1 - split)
    theta = {"ATOMIC": atomic, "CONCAT": concat, "REP": rep, "REP0": 1, "+0": stay, "B": 1 - stay}

    def weight(prefix):
        programs = ONE_KIND.programs(prefix, length=4)
        return sum(math.prod(theta[n] ** k for n, k in p.counts.items()) for p in programs)

    log_density = np.log(1 - rep) + sum(
        (a - 1) * np.log(theta[n]) for n, a in concentrations.items()
    )
    for prefix, response, count in CLICKS:
        chance = weight(prefix + str(response)) / weight(prefix)
        log_density = log_density + count * np.log((1 - lapse) * chance + lapse / 2)
    values = {"ATOMIC": np.maximum(atomic, concat), "REP": rep, "+0": stay, "lapse": lapse}
    return values, log_density


def exact_means(concentrations):
    values, log_density = exact_posterior(concentrations)
    return {name: grid_mean(value, log_density) for name, value in values.items()}


@pytest.mark.arviz
def test_nuts_agrees_with_quadrature_on_clicks_under_a_prior_that_favours_concat():
    prior = mt.Dirichlet(productions={"CONCAT": 4})
    fit = quick_fit(clicks_of(CLICKS), ONE_KIND, prior=prior, chains=2, draws=200, warmup=60)
    assert fit.settings.method == "nuts"
    assert errors_in_mcse(fit, exact_means({"CONCAT": 4})).max() < 4
    assert fit.trace["sample_stats"]["diverging"].shape == (2, 200)

    # Calibration is about the whole distribution, which means alone would not show.
    values, log_density = exact_posterior({"CONCAT": 4})
    posterior = fit.trace.posterior
    for name in ("REP", "+0", "lapse"):
        drawn = posterior[name] if name == "lapse" else posterior["theta"].sel(production=name)
        for share in (0.1, 0.5, 0.9):
            edge = round(np.quantile(drawn, share) * 36) / 36
            exact, below = grid_mean(values[name] < edge, log_density), (drawn < edge).values
            error = math.sqrt(exact * (1 - exact) / az.ess(below * 1.0, method="mean"))
            assert abs(below.mean() - exact) <= 4 * error, (name, share)


@pytest.mark.arviz
def test_svi_comes_near_the_exact_means():
    fit = quick_fit(clicks_of(CLICKS), ONE_KIND, method="svi", draws=300, warmup=400)
    summary, exact = fit.summary(), pd.Series(exact_means({}))
    assert ((summary["mean"] - exact).abs() / summary["sd"]).max() < 0.5
    assert summary["r_hat"].isna().all()


def test_conditional_finds_no_repetition_where_there_is_none_and_prefers_the_true_language():
    true = BINARY.without(["REP0", "REP1", "REP2"])
    theta = {"ATOMIC": 0.5, "CONCAT": 0.5, "+0": 0.3, "B": 0.7}
    data = mt.simulate(8, 300, true, theta=theta, seed=1)
    options = {"likelihood": "conditional", "method": "svi", "warmup": 300, "draws": 200}
    forced = mt.Fixed({"REP": 0.27})
    fits = {
        "true": quick_fit(data, true, **options),
        "free": quick_fit(data, BINARY, **options),
        "repeating": quick_fit(data, BINARY, prior=forced, **options),
    }
    assert fits["free"].theta["REP"] < 0.02
    assert quick_fit(data, BINARY).theta["REP"] > 0.15
    ranking = mt.compare(fits, method="hold-out", folds=2, jobs=1)
    assert ranking.loc["true", "bits"] < ranking.loc["repeating", "bits"]
    assert ranking.loc["true", "bits_behind"] <= 2 * ranking.loc["true", "se_behind"]


def test_conditional_on_the_adults_finds_the_best_mode_and_warns_of_its_rival():
    options = {"likelihood": "conditional", "chains": 1, "draws": 4, "warmup": 0}
    fit = quick_fit(REFERENCE / "adult_trials.csv", "geo+adhoc", **options)
    assert fit.modes["bits"][0] == pytest.approx(18.9, abs=0.1)
    assert fit.modes["bits"].between(21.6, 21.8).any()
    assert fit.theta["REP"] < 1e-3
    assert any("nearest rival" in warning for warning in fit.warnings)


def test_the_adults_clicks_give_the_reference_figures_and_more_repetition_than_children(click_fit):
    assert click_fit.summary()["mean"][["REP", "lapse"]].tolist() == pytest.approx(
        [0.54, 0.09], abs=0.015
    )
    assert click_fit.modes["bits"][0] == pytest.approx(1.40, abs=0.01)
    options = {"likelihood": "next-point", "chains": 1, "draws": 100, "warmup": 60}
    children = quick_fit("amalric2017:preschoolers", "geo", **options)
    gap = mt.differences({"adults": click_fit, "children": children}).loc[
        "adults", "children", "REP"
    ]
    assert gap["low"] > 0.1


def test_a_hierarchical_fit_tells_people_who_hardly_repeat_from_the_others():
    data, repeats = two_kinds_of_people(people=40, clicks=200, seed=0)
    fit = quick_fit(data, "geo", prior=mt.Hierarchical(), warmup=400, draws=200)
    rep = fit.individuals().xs("REP", level="production")["mean"]
    assert fit.settings.method == "svi"
    assert rep[repeats].min() > rep[~repeats].max()
    assert fit.predict("0101", 8, individual=rep.idxmax())["probability"].sum() == pytest.approx(1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "svi", "chains": 4}, "has no chains"),
        ({"method": "hmc"}, "unknown method 'hmc'"),
        ({"lapse": 0.1}, "joint likelihood has no lapse"),
        ({"draws": 0}, "draws must be a whole number"),
        ({"prior": mt.Fixed({"B": 0})}, "leave no program for sequence 0011"),
        ({"prior": mt.Hierarchical()}, "no column of labels named 'subject'"),
    ],
)
def test_settings_that_cannot_work_are_refused(options, message):
    with pytest.raises(mt.MentaleseError, match=message):
        quick_fit(**options)
