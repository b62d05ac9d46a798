import numpy as np
import pandas as pd
import pytest
import selection_rates
from fits import BINARY, REFERENCE, quick_fit, unwarned

import mentalese as mt


def test_selection_keeps_the_true_atoms_and_drops_the_decoys():
    shares = selection_rates.one_selection("joint", noise=0.0, seed=0)
    assert shares["true kept"] == shares["decoys dropped"] == 1


def test_the_adults_verdicts_follow_the_design_and_do_not_give_back_geo(adult_fit, tmp_path):
    selection = adult_fit.select()
    table = selection.table
    assert list(table.index) == list(adult_fit.language.atoms)
    below = (adult_fit.trace.posterior["theta"] < 0.5 / 23).mean(("chain", "draw")).to_series()
    assert table["p_below"].equals(below[table.index])
    assert set(selection.dropped) == set(table.index[table["p_below"] >= 0.9])
    assert set(table["verdict"][table["p_below"] <= 0.1]) == {"keep"}
    assert "undecided" in set(table["verdict"])
    ad_hoc = table["family"] == "ad hoc"
    assert (table["mean"][ad_hoc] > table["mean"]["+3"]).sum() == 9
    random = pd.read_csv(REFERENCE / "random_posterior.csv", index_col="production")["mean"]
    assert table["control_mean"][ad_hoc].sum() == pytest.approx(
        random[table.index][ad_hoc].sum(), abs=0.05
    )

    selection.language.save(tmp_path / "pruned.toml")
    refit = quick_fit(adult_fit.data, tmp_path / "pruned.toml")
    assert set(refit.theta.index) == set(adult_fit.theta.index) - set(selection.dropped)


def test_an_atom_that_the_data_needs_stays_and_is_named():
    fit = quick_fit(["0000"] * 200 + ["0001"], BINARY, draws=200)
    with pytest.warns(
        mt.MentaleseWarning, match="B fell below the threshold but had to stay.*0001"
    ):
        selection = fit.select(control=False)
    assert selection.table.loc["B", "p_below"] > 0.9
    assert selection.language == BINARY


def test_of_two_light_atoms_that_stand_in_for_each_other_one_stays():
    twins = BINARY.extend({"flip": {"rotate": 1}})
    with unwarned():
        selection = quick_fit(["0000"] * 200 + ["0001"], twins, draws=200).select(control=False)
    assert len({"B", "flip"} & set(selection.language.atoms)) == 1


def test_a_normalised_likelihood_judges_repetition_and_prices_each_production():
    theta = {"ATOMIC": 0.3, "CONCAT": 0.2, "REP": 0.5, "REP0": 1, "REP2": 0, "+0": 0.5, "B": 0.5}
    language = BINARY.without(["REP1"])
    data = mt.simulate(6, 600, language, theta=theta)
    table = data.table.assign(subject=np.arange(600) % 2)
    fit = quick_fit(
        mt.Sequences(table), language, likelihood="conditional", method="svi", warmup=200
    )
    table = fit.select(control=False, jobs=1).table
    assert table["verdict"].to_dict() == {"REP0": "keep", "REP2": "drop", "+0": "keep", "B": "keep"}
    assert abs(table["drop_cost"]["REP2"]) < 0.01 < table["drop_cost"]["REP0"]
    assert table["drop_cost"]["B"] == np.inf


def test_a_threshold_outside_zero_and_one_is_refused():
    with pytest.raises(mt.ModelError, match="threshold must be above 0 and below 1"):
        quick_fit().select(5)


def test_a_light_weight_that_the_prior_fixed_is_kept():
    twins = BINARY.extend({"flip": {"rotate": 1}})
    table = quick_fit(language=twins, prior=mt.Fixed({"flip": 0.01})).select(control=False).table
    assert table.loc["flip", ["verdict", "note"]].tolist() == ["keep", "fixed by the prior"]


def test_an_atom_that_only_a_few_people_use_is_not_dropped():
    rows = [(f"s{n}", "0101" if n < 1 else "0000", 40) for n in range(16)]
    table = pd.DataFrame(rows, columns=["subject", "sequence", "count"])
    plain = BINARY.without(BINARY.repetitions)
    fit = quick_fit(table, plain, prior=mt.Hierarchical(), method="svi", warmup=300)
    row = fit.select(control=False).table.loc["B"]
    assert row["p_below"] > 0.9 and row["verdict"] == "undecided"
