"""Weights from concepts, and the coding theorem, against listing and running every program."""

import operator
from fractions import Fraction

import numpy as np
import pytest
import torch
from grammar_inference.examples import (
    AMBIGUOUS,
    BOTH,
    LOGIC,
    NOT_P,
    ROWS,
    P,
    Q,
    assert_near,
    log_theta,
    programs_by,
    quick_fit,
    reweighted,
    truth_table,
    weight,
)
from scipy import stats

import mentalese as mt
from mentalese.model.data.literals import from_literal, to_literal

TABLES = programs_by(truth_table, LOGIC, 7)
FRACTIONS = mt.Grammar(
    's: "(" s "/" s ")" -> over | "0" -> zero | "1" -> one | "2" -> two',
    meanings={"over": operator.truediv, "zero": lambda: 0, "one": lambda: 1, "two": lambda: 2},
)


@pytest.mark.parametrize("likelihood", ["joint", "conditional"])
@pytest.mark.parametrize(
    ("grammar", "inputs", "output"),
    [(LOGIC, ROWS, truth_table), (FRACTIONS, None, FRACTIONS.evaluate)],
)
def test_a_concept_weighs_as_much_as_its_programs(grammar, inputs, output, likelihood):
    grammar, found = reweighted(grammar, 1), programs_by(output, grammar, 7)
    values = [value for value in found if value is not mt.UNDEFINED]
    data = mt.Concepts.of(values, inputs=inputs, max_size=7)
    observed = mt.observations(data, grammar, likelihood=likelihood)
    total = 1 if likelihood == "joint" else weight(grammar, grammar.enumerate(max_size=7))
    expected = [weight(grammar, found[from_literal(t)]) / total for t in observed.table["concept"]]
    assert observed.log_prob(log_theta(grammar)).exp().numpy() == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize(
    ("likelihood", "method", "draws"), [("joint", "gibbs", 1000), ("conditional", "nuts", 200)]
)
def test_the_posterior_against_quadrature(likelihood, method, draws):
    signs = mt.Grammar(
        's: "-" s -> neg | "1" -> one', meanings={"neg": operator.neg, "one": lambda: 1}
    )
    neg = np.linspace(0, 1, 2001)[1:-1]
    plus, minus = (1 - neg) * (1 + neg**2), (1 - neg) * neg
    density = plus**90 * minus**15 / (1 if likelihood == "joint" else (plus + minus) ** 105)
    data = mt.Concepts.of([1, -1], count=[90, 15], max_size=3)
    fit = quick_fit(data, signs, likelihood=likelihood, draws=draws)
    assert fit.settings.method == method
    assert_near(fit, {"neg": np.average(neg, weights=density)})


def test_programs_are_the_most_probable_that_compute_the_concept():
    fit = quick_fit(
        mt.Concepts.of([BOTH, NOT_P], inputs=ROWS, max_size=7), LOGIC, likelihood="joint"
    )
    fitted = LOGIC.with_weights(fit.theta)
    for text, rows in fit.programs(3).groupby("concept"):
        programs = TABLES[from_literal(text)]
        shares = sorted(weight(fitted, [one]) / weight(fitted, programs) for one in programs)
        assert rows["probability"].tolist() == pytest.approx(shares[:-4:-1])
        assert {truth_table(one) for one in rows["program"]} == {from_literal(text)}


def test_each_owner_is_scored_under_their_own_weights():
    grammars = {"x": reweighted(LOGIC, 2), "y": reweighted(LOGIC, 3)}
    data = mt.Concepts.of([P, BOTH, P, Q], inputs=ROWS, max_size=7, subject=list("yyxx"))
    observed = mt.observations(data, LOGIC, likelihood="conditional", by="subject")
    expected = [
        weight(grammars[who], TABLES[from_literal(text)])
        / weight(grammars[who], LOGIC.enumerate(max_size=7))
        for who, text, _ in observed.table.to_numpy()
    ]
    both = log_theta(LOGIC).new_tensor([log_theta(one).tolist() for one in grammars.values()])
    assert observed.log_prob(both).exp().numpy() == pytest.approx(expected)


def test_replicates_follow_the_weights_and_are_never_undefined():
    theta = {"over": 0.4, "zero": 0.3, "one": 0.2, "two": 0.1}
    grammar, found = FRACTIONS.with_weights(theta), programs_by(FRACTIONS.evaluate, FRACTIONS, 5)
    del found[mt.UNDEFINED]
    data = mt.Concepts.of([0, 0.5], count=[1500, 500], max_size=5)
    check = mt.prior_check(data, FRACTIONS, prior=mt.Fixed(theta), draws=2)
    counts = check.replicates[0].distinct().set_index("concept")["count"]
    counts = counts.reindex(map(to_literal, found), fill_value=0)
    weights = np.array([weight(grammar, programs) for programs in found.values()])
    assert stats.chisquare(counts, 2000 * weights / weights.sum()).pvalue > 0.001
    assert check.observed["mean complexity"] == 1.5


def test_rows_of_an_array_reach_the_meanings_as_arrays():
    doubling = mt.Grammar(
        's: "2" s -> twice | "x" -> x', meanings={"twice": lambda a: 2 * a, "x": mt.INPUT}
    )
    inputs = np.array([[1, 2], [3, 4]])
    data = mt.Concepts.of([2 * inputs], inputs=inputs, max_size=3)
    assert (
        mt.observations(data, doubling, likelihood="joint").log_prob(log_theta(doubling)).exp()
        == 0.25
    )


@pytest.mark.parametrize(
    "same",
    [
        ([1, 2.0], (True, 2), np.array([1, 2])),
        ({3, 1, 2}, frozenset({1.0, 2, 3}), range(1, 4)),
        (0.5, Fraction(1, 2), np.float32(0.5)),
        ({"a": (), "b": set()}, {"b": frozenset(), "a": []}),
        (10**400,),
        (("it's",), ["it's"]),
    ],
)
def test_equal_values_have_one_text_which_reads_back(same):
    (text,) = set(map(to_literal, same))
    assert to_literal(from_literal(text)) == text


@pytest.mark.parametrize(
    ("grammar", "inputs", "output"),
    [(LOGIC, ROWS, truth_table), (FRACTIONS, None, FRACTIONS.evaluate), (AMBIGUOUS, None, str)],
)
def test_the_coding_theorem_over_values_and_strings(grammar, inputs, output):
    weighted, found = reweighted(grammar, 4), programs_by(output, grammar, 7)
    sizes = np.array([programs[0].size for programs in found.values()])
    chances = np.array([weight(weighted, programs) for programs in found.values()])
    chances /= chances.sum()
    means = [chances[sizes == size].mean() for size in np.unique(sizes)]
    line = stats.linregress(np.unique(sizes), np.log2(means))
    theta = dict(zip(grammar.productions.names, log_theta(weighted).exp().tolist(), strict=True))
    result = mt.coding_theorem(grammar, theta, inputs=inputs, max_size=7)
    assert result.by_complexity["mean_prob"].tolist() == pytest.approx(means)
    each = stats.linregress(sizes, np.log2(chances)).rvalue ** 2
    expected = [7, len(found), line.slope, line.intercept, line.rvalue**2, each]
    assert result.regression.iloc[0].tolist() == pytest.approx(expected)


SUMS = mt.Grammar(
    's: "(" s "+" s ")" -> add | "1" -> one | "2" -> two',
    meanings={"add": operator.add, "one": lambda: 1, "two": lambda: 2},
)


def test_weights_that_never_end_are_reported_as_their_twin_with_the_same_likelihood():
    observed = mt.observations(mt.Concepts.of([1, 2, 3, 5], max_size=7), SUMS)
    endless, twin = np.log([0.7, 0.2, 0.1]), np.log([0.3, 0.7 * 2 / 3, 0.7 / 3])
    assert observed.space.relabel(np.array([endless, twin])) == pytest.approx(np.array([twin] * 2))
    one, other = (observed.log_prob(torch.from_numpy(logs)) for logs in (endless, twin))
    assert torch.allclose(one, other)
    assert np.array_equal(observed.space.fix({"two": 0.1}).relabel(endless), endless)


def test_the_twins_make_one_mode_at_the_weights_that_made_the_data():
    people, rng = SUMS.with_weights({"add": 0.2, "one": 0.6, "two": 0.2}), np.random.default_rng(0)
    values = [people.evaluate(people.sample(max_size=7, seed=rng)) for _ in range(1000)]
    fit = quick_fit(mt.Concepts.of(values, max_size=7), SUMS, method="svi", warmup=200)
    assert len(fit.modes) == 1
    assert fit.theta.tolist() == pytest.approx([0.2, 0.6, 0.2], abs=0.05)
