"""The sum over intended sequences, exact and cut; and slips in score, predict and simulate."""

import itertools
import subprocess
import sys
from collections import Counter

import numpy as np
import pytest
from grammar.brute_force import random_theta
from hypothesis import given, settings
from scipy.stats import chisquare
from slips.listing import Listing, listings, text

import mentalese as mt
from mentalese.grammar.sequences.forests import Demand
from mentalese.grammar.sequences.slips.cut import CutSums
from mentalese.grammar.sequences.slips.exact import ExactSums, Trial
from mentalese.grammar.sequences.slips.intended import most_probable
from mentalese.grammar.sequences.slips.probabilities import log_probabilities, parameters_of
from mentalese.grammar.sequences.slips.rates import SlipRates

SEEDED = settings(max_examples=30, deadline=None, derandomize=True, database=None)
SQUARE = mt.Language(4, {"+0": {"rotate": 0}, "+1": {"rotate": 1}, "F": [0, 0, 3, 1]})

# From an independent listing of every program, with uniform θ.
CHECK_VALUES = [
    ("geo", "01234567", 8, 0.0, 0.0, -3.725973531),
    ("geo", "01234567", 8, 0.1, 0.0, -4.365450215),
    ("geo", "01274567", 8, 0.1, 0.0, -8.635213659),
    ("geo", "01237654", 8, 0.25, 0.0, -10.131685302),
    ("geo", "01244567", 8, 0.05, 0.1, -7.530745592),
    ("geo", "01274", 8, 0.1, 0.0, -7.061963713),
    ("geo", "012745", 8, 0.1, 0.0, -7.683951292),
    ("geo+adhoc", "01274567", 8, 0.1, 0.0, -9.731291376),
    ("geo+adhoc", "31415126", 8, 0.05, 0.1, -16.355544700),
    ("binary", "0011001100110111", 16, 0.1, 0.0, -7.431497414),
]


def sums_of(listing, clicks):
    trials = [Trial(Demand(one, listing.length, listing.start)) for one in clicks]
    log_theta = listing.language.productions.log_theta(listing.theta)
    parameters = parameters_of(listing.language, log_theta, SlipRates(*listing.slips))
    return ExactSums(listing.language, trials), parameters


@pytest.mark.parametrize(
    ("name", "clicks", "length", "uniform", "neighbour", "value"), CHECK_VALUES
)
def test_check_values(name, clicks, length, uniform, neighbour, value):
    language, demand = mt.language(name), Demand(tuple(map(int, clicks)), length)
    rates, log_theta = SlipRates(uniform, neighbour), language.productions.log_theta()
    assert log_probabilities(language, [demand], log_theta, rates)[0] == pytest.approx(
        value, abs=1e-8
    )


def test_a_prefix_with_a_deviant_predicts_the_pattern_that_it_broke():
    chances = mt.predict("01274", 8, slips=(0.1, 0))["probability"]
    assert chances[5] == pytest.approx(0.536876, abs=1e-6)


@SEEDED
@given(listings())
def test_score_and_predict_match_brute_force_under_every_start(listing):
    clicks = listing.some_clicks(np.random.default_rng(0), 12)
    options = {"theta": listing.theta, "start": listing.start, "slips": listing.slips}
    table = mt.score(mt.Sequences.of(clicks), listing.language, **options)
    assert np.allclose(
        np.exp(table["log_probability"]), [listing.probability(x) for x in clicks], 1e-10, 0
    )
    assert table["complexity"].isna().tolist() == [x not in listing.weights for x in clicks]
    if listing.length > 1:
        prefix = clicks[0][: listing.length // 2]
        chances = mt.predict(prefix, listing.length, listing.language, **options)["probability"]
        expected = [listing.probability((*prefix, point)) for point in range(listing.points)]
        assert np.allclose(chances, np.divide(expected, listing.probability(prefix)), 1e-10, 0)


@SEEDED
@given(listings(programs=300))
def test_gradients_match_differences_and_the_cut_is_exact_at_its_anchor(listing):
    rng = np.random.default_rng(1)
    exact, anchor = sums_of(listing, listing.some_clicks(rng, 40))
    counts = rng.integers(1, 4, len(exact.trials)).astype(float)
    cut = CutSums(exact, counts, anchor, 0.3, corrected=True)
    assert np.allclose(cut.log_sums(anchor), exact.log_sums(anchor), 0, 1e-10)
    assert np.allclose(cut.gradient(anchor, counts), exact.gradient(anchor, counts), 1e-8)
    elsewhere, direction = anchor * rng.uniform(0.7, 1.3, (2, len(anchor)))
    for sums in (exact, cut):
        up, down = (sums.log_sums(elsewhere + step * direction) for step in (1e-6, -1e-6))
        slope = sums.gradient(elsewhere, counts[::-1].copy()) @ direction
        assert slope == pytest.approx(counts[::-1] @ (up - down) / 2e-6, rel=1e-6)


def test_a_tighter_cut_is_larger_and_closer_away_from_its_anchor():
    rng = np.random.default_rng(0)
    clicks = [Trial(Demand(tuple(row), 6)) for row in rng.integers(4, size=(60, 6)).tolist()]
    exact, counts = ExactSums(SQUARE, clicks), np.ones(60)
    anchor = parameters_of(SQUARE, SQUARE.productions.log_theta(), SlipRates(0.2, 0.1))
    elsewhere = anchor * rng.uniform(0.5, 1.5, len(anchor))
    cuts = [CutSums(exact, counts, anchor, threshold, True) for threshold in (0.1, 1e-3, 1e-12)]
    errors = [np.std(cut.log_sums(elsewhere) - exact.log_sums(elsewhere)) for cut in cuts]
    assert cuts[0].n_edges < cuts[1].n_edges < cuts[2].n_edges
    assert errors[0] > 5 * errors[1]
    assert errors[2] < 1e-9


@settings(SEEDED, max_examples=10)
@given(listings(programs=100))
def test_the_most_probable_intended_sequences_match_brute_force(listing):
    clicks = [*listing.some_clicks(np.random.default_rng(2), 2), max(listing.weights)]
    for errors_only in (False, True):
        found = most_probable(*sums_of(listing, clicks), 2, errors_only=errors_only)
        for one, best in zip(clicks, found, strict=True):
            posterior = listing.posterior(one)
            if errors_only:
                posterior.pop(one, None)
            ranked = [chance for chance in sorted(posterior.values())[::-1][:2] if chance > 1e-3]
            assert [chance for _, chance in best][: len(ranked)] == pytest.approx(ranked)
            assert all(posterior[meant] == pytest.approx(chance) for meant, chance in best)


def test_nested_repetitions_with_no_slips_give_the_weights_of_the_forest():
    """Longer than programs can be listed, so that blocks nest three deep."""
    theta = random_theta(SQUARE, np.random.default_rng(0))
    data = mt.simulate(12, 20, SQUARE, theta=theta, first=0)
    table = mt.score(data, SQUARE, theta=theta, slips=(0, 0))
    total = SQUARE.programs("0", length=12).log_weight(theta)
    assert np.allclose(table["log_probability"], table["log_weight"] - total, 0, 1e-10)


def test_simulate_makes_both_kinds_of_slip_at_their_rates():
    listing = Listing(
        SQUARE, 3, random_theta(SQUARE, np.random.default_rng(3)), "first", (0.1, 0.3)
    )
    seen = Counter(mt.simulate(3, 3000, SQUARE, theta=listing.theta, first=2, slips=listing.slips))
    every = [(2, *rest) for rest in itertools.product(range(4), repeat=2)]
    expected = [3000 * listing.probability(clicks) for clicks in every]
    assert chisquare([seen[text(clicks)] for clicks in every], expected).pvalue > 0.01
    assert list(mt.simulate(4, 9, noise=0.4)) == list(mt.simulate(4, 9, slips=(0.4, 0)))


def test_the_rates_may_stand_beside_the_weights():
    theta = random_theta(SQUARE, np.random.default_rng(0))
    both = {**theta, "slip_uniform": 0.1, "slip_neighbour": 0.2}
    given = {"language": SQUARE, "theta": theta, "slips": (0.1, 0.2)}
    assert mt.score(["0120"], SQUARE, theta=both).equals(mt.score(["0120"], **given))
    assert mt.surprise("0120", SQUARE, theta=both).equals(mt.surprise("0120", **given))
    assert list(mt.simulate(4, 9, SQUARE, theta=both)) == list(mt.simulate(4, 9, **given))


@pytest.mark.parametrize(
    ("language", "slips", "message"),
    [
        ("geo", 0.1, "two rates"),
        ("geo", (0.1, "0.2"), "two rates"),
        ("geo", (0.7, 0.4), "sum to at most 1"),
        ("geo", (-0.1, 0), "0 or more"),
        ("geo", (float("nan"), 0), "0 or more"),
        ("binary", (0.1, 0.1), "on two points"),
    ],
)
def test_bad_rates_are_refused(language, slips, message):
    with pytest.raises(mt.ModelError, match=message):
        mt.score(["0101"], language, slips=slips)


def test_noise_and_slips_are_not_both_given():
    with pytest.raises(mt.ModelError, match="one or the other"):
        mt.simulate(4, 1, noise=0.1, slips=(0.1, 0))


@pytest.mark.parametrize("language", ["geo", "geo+adhoc"])
def test_a_length_that_cannot_fit_is_refused_with_what_to_do(language):
    with pytest.raises(mt.LimitError, match=r"16 points.*shorter sequences.*next-point"):
        mt.fit(["0123456701234567"], language, likelihood="slips")


def test_slips_need_no_torch():
    code = "import sys, mentalese as mt; mt.predict('01', 3, slips=(0.1, 0))"
    code += "; print('torch' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"
