"""The regression of log probability on complexity, and its figures."""

import dataclasses
import io
import itertools
import math
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy.stats import chisquare, linregress

import mentalese as mt
from mentalese import coding_theorem, plots
from mentalese.grammar.sequences import exhaustive
from mentalese.inference.analysis.coding_theorem import _distinct
from mentalese.inference.analysis.regression import relate

REFERENCE = Path(__file__).parents[1] / "reference"
ADULTS = pd.read_csv(REFERENCE / "adult_posterior.csv", index_col="production")["mean"]
GEO, BINARY = mt.language("geo"), mt.language("binary")
CLOCK = mt.Language(4, {"+0": {"rotate": 0}, "+1": {"rotate": 1}}, name="<clock>")


def weights(language, **changes):
    """The default θ with some weights changed, normalised again."""
    productions = language.productions
    theta = pd.Series({item.name: 1.0 for item in productions} | changes)
    return theta / theta.groupby([item.nonterminal for item in productions]).transform("sum")


@pytest.fixture(scope="module")
def adults():
    return coding_theorem("geo+adhoc", ADULTS)


def test_the_theorem_holds_for_the_adults_at_every_length(adults):
    table = adults.regression
    assert table["sequences"].tolist() == [8**length for length in range(4, 9)]
    assert (table["r2_means"] >= 0.94).all()
    assert (table["slope"] < 0).all()
    assert (table["r2_sequences"] < table["r2_means"]).all()


def test_the_tables_account_for_every_sequence_and_all_probability(adults):
    levels, sequences = adults.by_complexity, adults.regression["sequences"].tolist()
    assert list(levels) == ["length", "complexity", "sequences", "mean_prob"]
    mass = (levels["sequences"] * levels["mean_prob"]).groupby(levels["length"]).sum()
    np.testing.assert_allclose(mass, 1)
    assert levels.groupby("length")["sequences"].sum().tolist() == sequences
    assert adults.by_probability.groupby("length")["sequences"].sum().tolist() == sequences


@pytest.mark.parametrize("start", ["first", "any", 1])
def test_the_regression_is_that_of_sequences_scored_one_by_one(start):
    theta = weights(BINARY, B=3.0, REP1=0.2)
    sequences = list(itertools.product(range(2), repeat=6))
    k = np.array([BINARY.complexity(x, start=start) for x in sequences])
    w = np.exp([BINARY.log_weight(x, theta, start=start) for x in sequences])
    p = pd.Series(w / w.sum())
    means = p.groupby(k).mean()
    line, single = linregress(means.index, np.log2(means)), linregress(k, np.log2(p))
    result = coding_theorem("binary", theta, lengths=6, start=start)
    assert result.regression.iloc[0].to_dict() == pytest.approx(
        {
            "length": 6,
            "sequences": 64,
            "slope": line.slope,
            "intercept": line.intercept,
            "r2_means": line.rvalue**2,
            "r2_sequences": single.rvalue**2,
        }
    )
    np.testing.assert_allclose(result.by_complexity["mean_prob"], means)
    edges = result.at(6).bin_edges
    assert (edges[0], edges[-1]) == pytest.approx(np.log2([p.min(), p.max()]))


def test_relate_is_the_plain_regression_over_many_pieces():
    rng = np.random.default_rng(0)
    k = np.sort(rng.integers(3, 9, 400_000)).astype(float)
    logs = -k + rng.normal(size=len(k)) - 5000
    relation = relate(k, logs)
    assert relation.r2_outputs == pytest.approx(linregress(k, logs).rvalue ** 2)
    p = pd.Series(np.exp(logs + 5000))
    means = (p / p.sum()).groupby(k).mean()
    assert [level.mean_prob for level in relation.levels] == pytest.approx(means.tolist())


@pytest.mark.parametrize("start", ["first", "any", 3])
def test_a_sample_of_everything_equals_the_tables(start):
    options = {"lengths": 4, "start": start}
    every = coding_theorem("geo+adhoc", ADULTS, **options)
    sampled = coding_theorem("geo+adhoc", ADULTS, sample=10_000, **options)
    pd.testing.assert_frame_equal(sampled.regression, every.regression, rtol=1e-9)
    pd.testing.assert_frame_equal(sampled.by_complexity, every.by_complexity, rtol=1e-9, atol=0)


def test_a_sample_is_normalised_over_all_sequences():
    every = np.exp(exhaustive.all_log_weights(GEO, 6, GEO.productions.log_theta()))
    rows = _distinct(8, 6, 2000, np.random.default_rng([7, 6]))
    expected = every.reshape((8,) * 6)[tuple(rows.T)].sum() / every.sum()
    levels = coding_theorem(lengths=6, sample=2000, seed=7).by_complexity
    assert levels["sequences"] @ levels["mean_prob"] == pytest.approx(expected)


def test_a_sample_depends_on_its_seed_and_not_on_the_other_lengths():
    one = coding_theorem(lengths=[6], sample=500).at(6)
    assert coding_theorem(lengths=[6, 5, 6], sample=500).at(6) == one
    assert coding_theorem(lengths=[6], sample=500, seed=1).at(6) != one


@pytest.mark.parametrize(("points", "length"), [(2, 12), (8, 20), (8, 21), (2, 62), (16, 64)])
def test_sampled_sequences_are_distinct_and_uniform(points, length):
    rows = _distinct(points, length, 4000, np.random.default_rng(0))
    assert np.unique(rows, axis=0).shape == (4000, length)
    for column in (0, -1):
        assert chisquare(np.bincount(rows[:, column], minlength=points)).pvalue > 1e-3


def test_sampling_reaches_lengths_that_the_tables_refuse():
    table = coding_theorem(lengths=[12, 24], sample=200).regression
    assert table["sequences"].tolist() == [200, 200]
    assert (table["slope"] < 0).all()


def test_a_length_that_does_not_fit_is_refused_before_any_is_computed(monkeypatch):
    monkeypatch.setattr(exhaustive, "_scores", lambda *_: pytest.fail("a table was made"))
    with pytest.raises(mt.LimitError, match=r"length 9.*--sample"):
        coding_theorem(lengths=range(4, 10))


@pytest.mark.parametrize("sample", [None, 10_000])
def test_undescribed_and_weightless_sequences_are_counted(sample):
    # Without repetition, a sequence steps by 0 or 1, and has weight if it never steps.
    plain = CLOCK.without(CLOCK.repetitions)
    with pytest.warns(mt.MentaleseWarning) as caught:
        result = coding_theorem(plain, weights(plain, **{"+1": 0.0}), lengths=5, sample=sample)
    assert result.coverage.to_numpy().tolist() == [[5, 1024, 960, 60]]
    assert result.by_complexity.iloc[0].tolist() == pytest.approx([5, 10, 64, 1 / 64])
    assert result.regression.iloc[0, 2:].isna().all()
    assert [str(warning.message) for warning in caught] == result.cautions
    for text in ("no program describes 960 of 1,024", "60 of 1,024 have zero weight", "undefined"):
        assert text in repr(result)
        assert text in result._repr_html_()


def test_two_complexities_give_a_slope_but_no_r2():
    with pytest.warns(mt.MentaleseWarning, match="R² is undefined.*not 2"):
        row = coding_theorem(lengths=2).regression.iloc[0]
    assert row["slope"] < 0
    assert row[["r2_means", "r2_sequences"]].isna().all()


def test_equal_probabilities_give_no_r2():
    relation = relate(np.array([1.0, 2, 2, 3]), -30 + np.array([0, 1, 0, 2]) * 1e-14)
    assert math.isnan(relation.r2_means)
    assert math.isnan(relation.r2_outputs)
    assert "same at every complexity" in relation.cautions[0]


def test_a_complexity_of_no_weight_is_listed_but_not_regressed():
    relation = relate(np.arange(1.0, 5), np.array([-1, -2, -3, -np.inf]) * math.log(2), 0.0)
    assert [level.mean_prob for level in relation.levels] == pytest.approx([0.5, 0.25, 0.125, 0])
    assert (relation.slope, relation.r2_means, relation.zero_weight) == pytest.approx((-1, 1, 1))


def test_tiny_weights_do_not_underflow():
    theta = weights(BINARY, B=1e-200)
    with pytest.warns(mt.MentaleseWarning, match="too small for a float"):
        every, sampled = (coding_theorem(BINARY, theta, lengths=9, sample=n) for n in (None, 999))
    pd.testing.assert_frame_equal(every.regression, sampled.regression)
    assert every.regression.notna().all(axis=None)
    assert every.at(9).zero_weight == 0
    assert every.by_complexity["mean_prob"].isna().any()
    assert (every.by_complexity["mean_prob"] != 0).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"lengths": []}, "one or more"),
        ({"lengths": "4-8"}, "one or more"),
        ({"lengths": 4.5}, "one or more"),
        ({"lengths": [0]}, "at least 1"),
        ({"lengths": [65], "sample": 5}, "limit of 64"),
        ({"sample": 0}, "sample must be"),
        ({"sample": True}, "sample must be"),
        ({"seed": -1}, "seed must be"),
        ({"start": 8}, "start must be"),
        ({"theta": ADULTS}, "unknown production 'DOUBLE'"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(mt.MentaleseError, match=message):
        coding_theorem(**options)


def test_the_result_is_small_and_cannot_be_changed(adults):
    assert len(pickle.dumps(adults)) < 30_000
    table = adults.regression
    table.loc[0, "slope"] = 1.0
    assert adults.regression.loc[0, "slope"] < 0
    with pytest.raises(dataclasses.FrozenInstanceError):
        adults.sample = 3
    with pytest.raises(mt.DataError, match="unknown length 3"):
        adults.at(3)


def test_all_sequences_need_neither_torch_nor_arviz_nor_numba():
    code = (
        "import sys, mentalese; mentalese.coding_theorem(lengths=4);"
        "print(*{'torch', 'arviz', 'numba'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""


def test_plots_draw_the_numbers_of_the_tables(adults):
    one, two, three, four = Figure().subplots(4)
    levels = adults.by_complexity.query("length == 5")
    row = adults.regression.set_index("length").loc[5]
    assert plots.probability_by_complexity(adults, 5, one) is one
    line, points = one.lines
    np.testing.assert_allclose(points.get_ydata(), np.log2(levels["mean_prob"]))
    np.testing.assert_allclose(line.get_ydata(), row.intercept + row.slope * levels["complexity"])
    bars = plots.complexity_histogram(adults, 5, two).patches
    assert [bar.get_height() for bar in bars] == levels["sequences"].tolist()
    assert plots.probability_histogram(adults, 5, three).patches[0].get_data()[0].sum() == 8**5
    legend = plots.probability_by_complexity(adults, ax=four).get_legend()
    assert legend.get_texts()[1].get_text() == f"Length 5, $R^2$ = {row.r2_means:.3f}"


@pytest.mark.filterwarnings("error::UserWarning", "error::RuntimeWarning")
@pytest.mark.parametrize("atoms", [["+1"], []])
def test_figures_own_up_to_what_is_missing(atoms):
    # Without +0 nothing emits the first point, so no sequence is described.
    language = CLOCK.without(atoms or ["+0"], name="<clock>")
    with pytest.warns(mt.MentaleseWarning):
        result = coding_theorem(language, lengths=[1, 3])
    assert "&lt;clock&gt;" in result._repr_html_()
    figures = plots.coding_figures(result)
    for figure in figures.values():
        figure.savefig(io.BytesIO(), format="png", dpi=30)
    assert [len(figure.axes) for figure in figures.values()] == [2, 4]
    panel = figures["probability_by_complexity"].axes[1]
    assert "undefined" in panel.texts[0].get_text()
    assert f"{60 if atoms else 64} of no weight" in panel.get_title("left")


@pytest.mark.parametrize("language", [None, 8, {"points": 8}])
def test_what_is_no_language_is_refused(language):
    with pytest.raises(mt.LanguageError, match="expected a language"):
        coding_theorem(language)
