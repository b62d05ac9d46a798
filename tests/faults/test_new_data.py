"""New data is scored with the fit's settings, and a column is not taken at face value."""

from dataclasses import replace

import pandas as pd
import pytest
from fits import BINARY, TRIALS, clicks_of, quick_fit
from grammar_inference.examples import DOMAIN, SETS, questions

import mentalese as mt

SHORT = {"method": "svi", "warmup": 10, "draws": 10}
GUESSES = pd.DataFrame({"prefix": ["OB", "BBO", "O"], "response": ["O", "B", "B"], "count": 5})


@pytest.fixture(scope="module")
def judged():
    data = mt.Judgements.of(questions([[2]]), domain=DOMAIN, max_size=3, sampling="weak", noise=0.4)
    return quick_fit(data, SETS, **SHORT)


@pytest.fixture(scope="module")
def guessed():
    return quick_fit(GUESSES, alphabet="OB", horizon=6, **SHORT)


def test_judgements_take_the_fits_sampling_noise_and_cap(judged):
    for other in (mt.Judgements.of(questions([[2]]), domain=DOMAIN), questions([[2]])):
        pd.testing.assert_frame_equal(judged.responses(other), judged.responses())


@pytest.mark.parametrize(
    "change", [{"noise": 0.1}, {"max_size": 1}, {"inputs": (1, 2, 3, 4, 5, 6, 7)}]
)
def test_a_setting_that_differs_is_refused_by_name(judged, change):
    with pytest.raises(mt.DataError, match=f"the fit has {next(iter(change))}="):
        judged.responses(replace(judged.data, **change))


def test_clicks_take_the_fits_horizon_and_symbols(guessed):
    for other in (GUESSES, mt.read(GUESSES, BINARY, alphabet="OB")):
        table = guessed.responses(other)
        pd.testing.assert_frame_equal(table, guessed.responses(), check_like=True)
    with pytest.raises(mt.DataError, match="the fit has alphabet="):
        guessed.responses(mt.read(GUESSES, BINARY, alphabet="BO"))
    with pytest.raises(mt.DataError, match="the fit is to Clicks"):
        guessed.responses(mt.Sequences.of(TRIALS))


def test_clicks_are_pooled_as_the_fits_were():
    language = mt.Language(4, {"+0": {"rotate": 0}, "up": [1, 1, 3, 3]}, repetitions=[])
    clicks = clicks_of([("0", 1, 5), ("0", 0, 1)], 3)
    fit = quick_fit(replace(clicks, pooled=True), language, **SHORT)
    assert fit.responses(clicks).equals(fit.responses())


def test_surprise_has_the_fits_horizon_unless_the_sequence_is_longer(guessed):
    assert guessed.surprise("OBOB").equals(guessed.surprise("OBOB", length=6))
    assert not guessed.surprise("OBOB").equals(guessed.surprise("OBOB", length=4))
    assert guessed.surprise("OBOBOBO").equals(guessed.surprise("OBOBOBO", length=7))


def test_several_horizons_or_starts_are_not_guessed_at():
    rows = [("0", 1, 5), ("01", 0, 5)]
    fit = quick_fit(clicks_of(rows, [4, 6], start=0), **SHORT)
    with pytest.raises(mt.ModelError, match=r"horizons \[4, 6\]; give one as length"):
        fit.surprise("010", start=0)
    assert fit.surprise("0101", start=0).equals(fit.surprise("0101", start=0, length=4))
    with pytest.raises(mt.DataError, match="needs that column"):
        fit.responses(clicks_of(rows))
    with pytest.raises(mt.DataError, match="needs a length column"):
        fit.responses(pd.DataFrame({"prefix": ["0"], "response": 1, "start": 0}))


def test_a_prediction_from_the_weights_alone_says_that_it_lacks_the_lapse(guessed):
    assert list(guessed.theta.index) == list(BINARY.productions.names)
    for use in (
        mt.surprise,
        lambda *given, **options: mt.predict(given[0], 6, given[1], **options),
    ):
        with pytest.warns(mt.MentaleseWarning, match="leaves out the fit's lapse"):
            without = use("0101", BINARY, theta=guessed.theta)
        assert without.equals(use("0101", BINARY, theta=guessed.theta, lapse=0))
        assert not without.equals(use("0101", BINARY, theta=guessed.summary()))
    mt.surprise("0101", BINARY, theta=quick_fit().theta)


def test_a_prefix_can_be_held_out(guessed):
    labelled = replace(
        guessed.data, table=guessed.data.table.assign(pattern=guessed.data.table["prefix"])
    )
    options = {"method": "hold-out", "folds": 2, "jobs": 1}
    by_prefix = mt.compare({"one": guessed}, by="prefix", **options)
    assert by_prefix.equals(mt.compare({"one": replace(guessed, data=labelled)}, **options))


def test_a_prior_check_takes_the_options_of_fit_and_names_any_other():
    assert (
        len(mt.prior_check(TRIALS, BINARY, draws=2, progress=False, jobs=1, chains=2).replicates)
        == 2
    )
    with pytest.raises(mt.ModelError, match="did you mean 'prior'"):
        mt.prior_check(TRIALS, BINARY, priors=1.0)


NEAR_MISSES = {
    "counterexamples": lambda: mt.Judgements.of(
        questions([[2]]).assign(counter_examples=[[1]] * 6), domain=DOMAIN, sampling="weak"
    ),
    "count": lambda: mt.Strings.of(["a"], Counts=[3]),
    "length": lambda: mt.Clicks(pd.DataFrame({"prefix": ["0"], "response": 1, "lenght": 8})),
    "start": lambda: mt.Sequences(pd.DataFrame({"sequence": ["0"], "Start": 1})),
}


@pytest.mark.parametrize("meant", NEAR_MISSES)
def test_a_column_that_nearly_has_a_meaning_is_warned_of_once(meant):
    with pytest.warns(mt.MentaleseWarning, match=f"did you mean '{meant}'"):
        data = NEAR_MISSES[meant]()
    assert replace(data).notes == data.notes != ()


def test_an_ordinary_label_is_not():
    assert mt.Strings.of(["a"], country=["fr"], account=["x1"], stars=["3"]).notes == ()


def test_digits_that_could_be_symbols_or_points_are_not_guessed_at():
    table = pd.DataFrame({"prefix": ["01"], "response": ["1"]})
    fit = quick_fit(table, alphabet="10", **SHORT)
    assert fit.responses(table)["predicted"].equals(fit.responses()["predicted"])
    with pytest.raises(mt.DataError, match="could be symbols or points"):
        fit.responses(mt.read(table, BINARY))
