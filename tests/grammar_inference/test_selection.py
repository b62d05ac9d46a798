"""Pruning a grammar, and the random controls."""

import math

import pandas as pd
import pytest
from grammar_inference.examples import (
    BOTH,
    DOMAIN,
    LOGIC,
    NOT_P,
    ROWS,
    SETS,
    WORDS,
    P,
    Q,
    programs_by,
    questions,
    quick_fit,
    truth_table,
)
from scipy import stats

import mentalese as mt
from mentalese.model.data.literals import to_literal

pytestmark = pytest.mark.filterwarnings("ignore:Random control")


def test_a_decoy_goes_and_a_rare_but_needed_production_stays(tmp_path):
    fit = quick_fit(mt.Strings.of(["ab", "a", "c"], count=[60, 40, 1]), WORDS)
    with pytest.warns(mt.MentaleseWarning, match="nothing else describes string c"):
        selection = fit.select(jobs=1)
    assert selection.dropped == ["d"]
    assert selection.language == WORDS.without("d")
    table = selection.table
    assert table.loc["d", "control_mean"] == pytest.approx(0.25, abs=0.1)
    assert table.loc["a", "drop_cost"] == math.inf
    mt.report(selection, tmp_path / "report.html")
    assert "Drop: d." in (tmp_path / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("grammar", [LOGIC, LOGIC.with_weights({"no": 0})])
def test_decoys_among_concepts_go_whatever_the_grammar_s_own_weights(grammar):
    data = mt.Concepts.of([P, Q, NOT_P, BOTH], count=[40, 40, 40, 40], inputs=ROWS, max_size=5)
    selection = quick_fit(data, grammar, likelihood="joint").select()
    assert selection.dropped == ["xor"]
    assert selection.table.loc["xor", "control_mean"] > 3 * selection.table.loc["xor", "mean"]


def test_one_of_two_rare_synonyms_stays():
    grammar = mt.Grammar('s: "a" -> a | "b" -> b | other -> also_b\nother: "b"')
    fit = quick_fit(mt.Strings.of(["a", "b"], count=[200, 1]), grammar)
    with pytest.warns(mt.MentaleseWarning, match="had to stay"):
        selection = fit.select(control=False, costs=False)
    assert selection.language.programs("b").count == 1


def test_a_production_stays_if_no_other_concept_fits_the_examples():
    table = pd.concat([questions([[]], [5]).assign(yes=0, no=500), questions([[5]], [5])])
    data = mt.Judgements.of(table, domain=DOMAIN, max_size=1)
    fit = quick_fit(data, SETS.without(["union", "every"]), method="svi", lapse=0.01)
    with pytest.warns(mt.MentaleseWarning, match="high fell below the threshold but had to stay"):
        assert not fit.select(control=False, costs=False).dropped


def test_random_strings_keep_their_sizes_and_labels():
    data = mt.Strings.of(["a", "aa"], count=[10, 800], subject=["x", "y"])
    table = mt.observations(data, WORDS).random_control(0).table
    assert (table["string"].str.len() == table["subject"].map({"x": 1, "y": 2})).all()
    counts = table["string"][10:].value_counts()
    assert len(counts) == 16
    assert stats.chisquare(counts).pvalue > 0.001


def test_random_concepts_are_even_over_those_within_the_cap():
    data = mt.Concepts.of([P], count=[800], inputs=ROWS, max_size=5)
    table = mt.observations(data, LOGIC).random_control(0).distinct()
    assert set(table["concept"]) == set(map(to_literal, programs_by(truth_table, LOGIC, 5)))
    assert stats.chisquare(table["count"]).pvalue > 0.001


def test_random_judgements_are_coin_flips():
    data = mt.Judgements.of(questions([[2]]).assign(yes=0, no=200), domain=DOMAIN, max_size=3)
    table = mt.observations(data, SETS).random_control(0).table
    assert table.groupby("item").size().tolist() == [200] * 6
    assert stats.binomtest(table["response"].sum(), 1200).pvalue > 0.001
