import math
from dataclasses import replace

import pyro
import pyro.distributions as dist
import pytest
from learning.binding_tasks import LISTS, QUANTIFIERS, RECURSION
from learning.tasks import ARITHMETIC, BOOLEAN, FINITE, QUADRATIC, RECURSIVE, Task, total_variation

import mentalese as mt
from mentalese.inference.learning.merging import combinations

unreliable = pytest.mark.filterwarnings("ignore:the merged posterior is unreliable")

BRANCHES = mt.Grammar(
    'n: "x" -> x | "1" -> one | "(" n "/" n ")" -> divide | "-" n -> dec | "[" n n n "]" -> if'
    ' | "<" n n n n ">" -> mix',
    meanings={
        "x": mt.INPUT,
        "one": lambda: 1,
        "divide": lambda a, b: a / b,
        "dec": lambda a: a - 1,
        "if": mt.IF,
        "mix": lambda a, b, c, d: a * b + c - d,
    },
)
SMALL = [
    FINITE,
    RECURSIVE,
    replace(BOOLEAN, max_size=6),
    replace(QUANTIFIERS, max_size=9),
    replace(LISTS, max_size=8),
    Task(BRANCHES, [0, 1, 2], [1, 1, 0.5], 6, 0.7, 10),
]


@pytest.mark.parametrize("task", SMALL)
def test_a_threshold_below_every_program_gives_the_exact_posterior(task):
    merged, exact = task.learn(method="merge", threshold=1e-15), task.learn()
    assert merged.log_evidence == pytest.approx(exact.log_evidence, abs=1e-10)
    assert total_variation(merged, exact) < 1e-9
    assert list(merged.best(200)["score"]) == pytest.approx(exact.best(200)["score"])
    assert merged.error_bound < 1e-6


@unreliable
@pytest.mark.parametrize("task", SMALL)
@pytest.mark.parametrize("threshold", [1e-3, 3e-5])
def test_the_bound_holds_and_the_programs_reached_sum_to_one(task, threshold):
    merged, exact = task.learn(method="merge", threshold=threshold), task.learn()
    missed = -math.expm1(merged.log_evidence - exact.log_evidence)
    assert -1e-12 <= missed <= merged.error_bound + 1e-12
    assert total_variation(merged, exact) == pytest.approx(missed, abs=1e-9)
    assert merged.top(10_000)["probability"].sum() == pytest.approx(1)
    assert merged.history["log_evidence"].is_monotonic_increasing
    assert merged.history["threshold"].iloc[-1] == merged.threshold == threshold


def test_the_last_change_is_the_distance_from_ten_times_the_threshold():
    task = replace(ARITHMETIC, max_size=5)
    coarse, fine = (task.learn(method="merge", threshold=low) for low in (1e-7, 1e-8))
    assert fine.last_change > 1e-4
    assert fine.last_change == pytest.approx(-math.expm1(coarse.log_evidence - fine.log_evidence))


def test_a_missed_answer_is_warned_of_and_can_still_be_asked_about():
    with pytest.warns(mt.MentaleseWarning, match="could outweigh all those reached"):
        merged = QUADRATIC.learn(method="merge", threshold=1e-5)
    assert merged.last_change < 0.05
    assert merged.probability("(x*(1+x))") == pytest.approx(1)
    assert "exact" not in repr(merged)


def test_the_quadratic_is_found_far_past_the_sizes_that_exact_can_sum():
    merged = QUADRATIC.learn(method="merge", threshold=1e-9)
    assert merged.best(1)["score"][0] == pytest.approx(-14.6929, abs=5e-5)
    assert merged.probability("(x*(1+x))") == pytest.approx(merged.top(1)["probability"][0])
    assert merged.log_evidence > QUADRATIC.learn(max_size=5).log_evidence + 0.4


def test_by_default_it_stops_once_the_error_is_surely_small():
    bounds = BOOLEAN.learn(method="merge").history["error_bound"]
    assert bounds.iloc[-1] <= 0.001 < bounds.iloc[-2]


def test_predictions_on_new_inputs_are_those_of_the_exact_posterior():
    posteriors = RECURSIVE.learn(), RECURSIVE.learn(method="merge", threshold=1e-9)
    for inputs in (None, [7, 2]):
        one, other = (p.predict(inputs).set_index(["input", "output"]) for p in posteriors)
        assert one.sub(other, fill_value=0).abs().sum().item() < 1e-9


def test_a_likelihood_of_unknown_height_has_no_bound_and_concepts_do():
    sets = mt.Grammar(
        's: "a" -> a | "b" -> b | s "|" s -> union',
        meanings={"a": lambda: {1}, "b": lambda: {2}, "union": lambda a, b: a | b},
    )
    options = {"max_size": 9, "method": "merge"}
    merged = mt.learn(sets, log_likelihood=mt.StrongSampling([1]), **options)
    exact = mt.learn(sets, log_likelihood=mt.StrongSampling([1]), max_size=9)
    assert merged.membership([2]).item() == pytest.approx(exact.membership([2]).item())
    assert merged.error_bound < 0.001
    assert mt.learn(sets, log_likelihood=len, **options).error_bound == 1


def test_refusals_name_their_cause(monkeypatch):
    with pytest.raises(mt.ModelError, match="RECURSE"):
        RECURSION.learn(method="merge")
    coin = mt.Grammar('s: "c"', meanings={"s": lambda: pyro.sample("c", dist.Bernoulli(0.5))})
    with pytest.raises(mt.ModelError, match="a meaning is random"):
        mt.learn(coin, log_likelihood=float, method="merge")
    with pytest.raises(mt.ModelError, match="log_prior"):
        RECURSIVE.learn(method="merge", log_prior=lambda program: 0.0)
    for threshold in (0, 1, "low", math.nan):
        with pytest.raises(mt.ModelError, match="threshold must be"):
            RECURSIVE.learn(method="merge", threshold=threshold)
    with pytest.raises(mt.ModelError, match='option of method="merge"'):
        RECURSIVE.learn(threshold=1e-5)
    with pytest.raises(mt.DataError, match="no program reached"):
        Task(RECURSIVE.grammar, [1], [99], 5, 1, 1).learn(method="merge")
    monkeypatch.setattr(combinations, "MAX_COMBINATIONS", 1_000)
    with pytest.raises(mt.LimitError, match="1,000 combinations"):
        QUADRATIC.learn(method="merge", threshold=1e-9)
